//! The members of the sets and sorted sets that hold more than one kind of item.
//!
//! Lua builds these strings and Rust parses them, so each format is declared once, here. The
//! literals are stored bytes and cannot change.

use std::fmt;

/// Declares an enum for each collection. A variant has the name of its builder function in Lua,
/// and then its format: literals that alternate with fields. A field ends at the next literal, so
/// only the last field may contain arbitrary text.
macro_rules! members {
    ($(
        $(#[$enum_meta:meta])*
        pub enum $name:ident {
            $($(#[$meta:meta])* $variant:ident as $builder:ident { $($literal:literal $field:ident)+ })+
        }
    )+) => {
        $(
            $(#[$enum_meta])*
            #[derive(Debug, Clone, PartialEq, Eq)]
            pub enum $name {
                $($(#[$meta])* $variant { $($field: String),+ }),+
            }

            impl $name {
                /// Returns `None` for a member of a kind that this version does not know.
                pub fn parse(member: &str) -> Option<Self> {
                    $(if let Some([$($field),+]) = split_fields(member, [$($literal),+]) {
                        return Some(Self::$variant { $($field: $field.into()),+ });
                    })+
                    None
                }
            }

            impl fmt::Display for $name {
                fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                    match self {
                        $(Self::$variant { $($field),+ } => {
                            $(write!(formatter, "{}{}", $literal, $field)?;)+
                        })+
                    }
                    Ok(())
                }
            }
        )+

        /// Returns the Lua source of every builder function.
        pub fn generate_lua() -> String {
            [$($(
                generate_builder(stringify!($builder), &[$(($literal, stringify!($field))),+]),
            )+)+]
            .concat()
        }
    };
}

members! {
    /// A member of `keys::TIMERS`, scored by the time at which it is due.
    pub enum Timer {
        /// Closes a consultation.
        Deadline as format_deadline_timer { "deadline:" conversation_id }
        /// Writes a consultation's `expiring` event.
        Reminder as format_reminder_timer { "reminder:" conversation_id }
        /// Expires an upload that no message has attached.
        Upload as format_upload_timer { "upload:" object_key ":" file_id ":" conversation_id }
        /// Deletes an object again, in case an upload finished after its deletion.
        Redelete as format_redelete_timer { "recheck:" attempt ":" object_key }
        /// Expires an unused socket ticket.
        Ticket as format_ticket_timer { "ticket:" ticket_hash }
        /// Ends a socket's session, even if no disconnect was reported.
        Socket as format_socket_timer { "socket:" socket_id " " user_id }
        /// Sends `behind` to the sockets of a user who may have missed a frame.
        Resync as format_resync_timer { "behind:" user_id }
        /// Runs the next batch of a user's erasure.
        Erasure as format_erasure_timer { "erasure:" erasure_key }
        /// Expires the record by which the retry of a claim is recognized.
        Claim as format_claim_timer { "claim:" claim_key }
        /// Upgrades the next batch of waiting consultations from format 2. `after_entry` is the
        /// packed `IndexEntry` that ended the previous batch, in hex, or empty.
        Upgrade as format_upgrade_timer { "upgrade:" after_entry }
    }

    /// A member of `keys::RETENTION_INDEX`, scored by the time from which its retention counts.
    pub enum RetentionMember {
        Conversation as format_conversation_retention { "c" conversation_id }
        User as format_user_retention { "u" user_id }
    }

    /// A member of `keys::DELETION_QUEUE`.
    pub enum DeletionMember {
        /// One object to delete from the bucket.
        Object as format_object_deletion { "object:" object_key }
        /// A conversation whose objects have lost their file records.
        Conversation as format_conversation_deletion { "conversation:" conversation_id }
    }

    /// A member of `keys::INDEXES`. `entry` is a packed `IndexEntry`; with an empty `entry`, the
    /// member is the prefix of its whole index.
    pub enum IndexMember {
        /// Every open consultation, by its opening time.
        Open as format_open_member { "open:" entry }
        /// The consultations that wait for an answer, by the start of the wait.
        Waiting as format_waiting_member { "waiting:" entry }
        /// Those of one responder. A user id has no control characters, so a tab ends it.
        Responder as format_responder_member { "responder:" user_id "\t" entry }
        /// A queue's consultations that have no responder, by the start of the wait.
        Queue as format_queue_member { "queue:" queue ":" entry }
    }

    /// A field of `keys::IDEMPOTENCY_KEYS` that is not a digest.
    pub enum IdempotencyField {
        /// Marks a file id of a direct conversation as used, even after an erasure.
        Upload as format_upload_marker { "upload:" file_id }
    }

    /// A member of `keys::OBJECTS`, scored in order of creation.
    pub enum ObjectMember {
        Object as format_object_member { "" object_key ":" file_id }
    }
}

/// Returns the text after each of `literals`, or `None` if `member` has another format.
fn split_fields<'a, const COUNT: usize>(
    member: &'a str,
    literals: [&str; COUNT],
) -> Option<[&'a str; COUNT]> {
    let mut fields = [""; COUNT];
    let mut remainder = member.strip_prefix(literals[0])?;
    for (field, separator) in fields.iter_mut().zip(&literals[1..]) {
        (*field, remainder) = remainder.split_once(separator)?;
    }
    fields[COUNT - 1] = remainder;
    Some(fields)
}

/// Returns a Lua function that concatenates `parts`, which are pairs of a literal and a parameter.
fn generate_builder(name: &str, parts: &[(&str, &str)]) -> String {
    let parameters: Vec<_> = parts.iter().map(|&(_, parameter)| parameter).collect();
    let operands: Vec<_> = parts
        .iter()
        .map(|&(literal, parameter)| match literal {
            "" => parameter.to_owned(),
            _ => format!("'{}' .. {parameter}", literal.escape_default()),
        })
        .collect();
    let (parameters, expression) = (parameters.join(", "), operands.join(" .. "));
    format!("local function {name}({parameters})\n  return {expression}\nend\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stored_timers_round_trip() {
        let members = [
            "deadline:order-1",
            "reminder:order-1",
            "upload:clinic/0a1b:9f8e:order-1",
            "recheck:2:clinic/0a1b",
            "ticket:hash",
            "socket:abc= patient",
            "behind:patient",
            "erasure:key",
        ];
        for member in members {
            assert_eq!(Timer::parse(member).unwrap().to_string(), member);
        }
    }

    #[test]
    fn last_field_may_contain_separators() {
        let expected = Timer::Socket { socket_id: "abc=".into(), user_id: "dr: a b".into() };
        assert_eq!(Timer::parse("socket:abc= dr: a b"), Some(expected));

        let expected = RetentionMember::User { user_id: "c:u".into() };
        assert_eq!(RetentionMember::parse("uc:u"), Some(expected));
    }

    #[test]
    fn unknown_or_incomplete_member_is_none() {
        assert_eq!(Timer::parse("future:order-1"), None);
        assert_eq!(Timer::parse("upload:key-only"), None);
        assert_eq!(DeletionMember::parse(""), None);
    }

    #[test]
    fn lua_builders_concatenate_the_same_literals() {
        let lua = generate_lua();
        assert!(lua.contains(
            "local function format_socket_timer(socket_id, user_id)\n  \
             return 'socket:' .. socket_id .. ' ' .. user_id\nend\n"
        ));
        assert!(lua.contains("  return object_key .. ':' .. file_id\n"));
    }
}
