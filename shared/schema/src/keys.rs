//! The name of every Redis key.
//!
//! The tenant is the hash tag, so all of a script's keys share a cluster slot. A tenant's name has
//! no braces, and user-supplied text comes last, after a fixed prefix, so it can neither move the
//! tag nor collide with another kind of key.

/// Returns the key of a socket's `SocketSession`. API Gateway reports only the socket's id, so the
/// key cannot contain the tenant.
pub fn format_socket_session_key(socket_id: &str) -> String {
    format!("cr:socket:{socket_id}")
}

/// Which id of a [`KeyScope`] ends a key.
#[derive(Debug, Clone, Copy, PartialEq)]
enum KeyOwner {
    /// The key belongs to no tenant, and its prefix is its whole name.
    Global,
    Tenant,
    Conversation,
    User,
    Peer,
    Subject,
}

/// A kind of key, of which each owner has one.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct KeyKind {
    prefix: &'static str,
    owner: KeyOwner,
}

/// Declares each kind's constant, with its stored prefix and its owner. Lua uses the constant's
/// name in lower case.
macro_rules! key_kinds {
    ($($(#[$meta:meta])* $constant:ident: $prefix:literal, $owner:ident;)*) => {
        $(
            $(#[$meta])*
            pub const $constant: KeyKind = KeyKind { prefix: $prefix, owner: KeyOwner::$owner };
        )*
        const KEY_KINDS: &[(&str, KeyKind)] = &[$((stringify!($constant), $constant)),*];
    };
}

key_kinds! {
    /// Sorted set of every tenant's name, which the sweep iterates.
    TENANTS: "cr:tenants", Global;
    /// Hash of the feed's consumers, each with the id of the entry after which it starts.
    CONSUMERS: "cr:consumers", Global;
    /// Sorted set of the tenants that may have webhooks to deliver, by the version of their latest
    /// activation. The empty member has the highest version so far.
    ACTIVE_TENANTS: "cr:active", Global;
    /// Sorted set of the permits of the requests that are using the archive, by their expiry.
    ARCHIVE_PERMITS: "cr:archive:permits", Global;
    /// Read by the health check and never written.
    HEALTH_CHECK: "cr:ping", Global;

    /// The `TenantRecord`: the format version and the policy.
    TENANT: "tenant", Tenant;
    /// Stream with a pointer to each of the tenant's events.
    FEED: "feed", Tenant;
    /// Hash of each consumer's committed offset in the feed.
    OFFSETS: "places", Tenant;
    /// Sorted set of `RetentionMember`s.
    RETENTION_INDEX: "due", Tenant;
    /// Sorted set of `Timer`s.
    TIMERS: "timers", Tenant;
    /// Sorted set of `IndexMember`s, in lexicographic order.
    INDEXES: "listings", Tenant;
    /// The offset through which webhooks have claimed the feed.
    OUTBOX: "outbox", Tenant;
    /// Sorted set of the claimed, unacknowledged webhook deliveries, by their next attempt.
    OUTBOX_SCHEDULE: "outbox:tries", Tenant;
    /// Sorted set of the same deliveries, in feed order.
    OUTBOX_PENDING: "outbox:unsettled", Tenant;
    /// Sorted set of the deliveries that are deferred instead of scheduled, by their rank.
    OUTBOX_DEFERRED: "outbox:deferred", Tenant;
    /// Sorted set with each pending delivery's conversation id and entry id, in lexicographic order.
    OUTBOX_CONVERSATIONS: "outbox:conversations", Tenant;
    /// Set of `DeletionMember`s: what the sweep has yet to delete from the bucket.
    DELETION_QUEUE: "trash", Tenant;
    /// Hash of `DeletionRecord`s, by `DeletionMember`: whose data each deletion removes.
    DELETION_RECORDS: "deletions", Tenant;
    /// Sorted set of the same members, each after an owner's id and a NUL, in lexicographic order.
    DELETIONS_BY_OWNER: "deletions:owners", Tenant;
    /// Hash of the `SocketSession`s of unused tickets.
    TICKETS: "tickets", Tenant;
    /// Hash of the erasures of users, by the digest of the erasure's id.
    ERASURES: "erasures", Tenant;
    /// Sorted set of the erasures that wait for the archive or the bucket.
    UNFINISHED_ERASURES: "erasures:unfinished", Tenant;
    /// Hash of the `ClaimRecord`s of recent claims from queues, by the digest of the claim's id.
    CLAIMS: "claims", Tenant;
    /// Set of the keys in `ERASURES` of the erasures that are not done.
    ACTIVE_ERASURES: "erasures:active", Tenant;
    /// Sorted set of a `TombstoneRecord` for each tombstone in the feed, by its entry's milliseconds.
    TOMBSTONES: "tombstones", Tenant;
    /// The `RepairRecord`, while the tenant is being restored from the archive.
    REPAIR: "repair", Tenant;
    /// Hash of the `StalePointers` of that repair, by conversation id.
    STALE_POINTERS: "repair:stale", Tenant;
    /// Temporary storage within one script. It never exists between scripts.
    SCRATCH: "spare", Tenant;

    /// The `ConversationState`.
    STATE: "s:", Conversation;
    /// List of the conversation's events, oldest first.
    EVENTS: "e:", Conversation;
    /// Hash of the digests of the conversation's message and request ids.
    IDEMPOTENCY_KEYS: "m:", Conversation;
    /// Sorted set of the seqs of the conversation's retracted messages.
    RETRACTED_SEQS: "r:", Conversation;
    /// Hash of the conversation's `FileRecord`s, by file id.
    FILES: "f:", Conversation;
    /// Sorted set of `ObjectMember`s. One outlives its record until it is queued for deletion.
    OBJECTS: "o:", Conversation;

    /// The `Account`: the latest login, the quota counters and the sockets.
    ACCOUNT: "a:", User;
    /// The `Presence`, followed by the `WaitingPoll`s.
    PRESENCE: "p:", User;
    /// Stream with a pointer to each of the user's events.
    INBOX: "i:", User;
    /// Sorted set of the user's conversation ids, by latest activity.
    CONVERSATION_LIST: "l:", User;
    /// The part of the user's conversation list that their erasure has yet to process.
    ERASURE_BACKLOG: "d:", User;
    /// The field in `ERASURES` of the user's latest erasure, while it has a backlog.
    LATEST_ERASURE: "x:", User;
}

impl KeyKind {
    /// Finds a kind by its name in Lua. The prefix `peer_` or `subject_` on a user's key selects
    /// that user of the [`KeyScope`].
    pub const fn from_lua_name(name: &str) -> Option<Self> {
        let (owner, name) = if let Some(name) = strip_prefix(name, "peer_") {
            (KeyOwner::Peer, name)
        } else if let Some(name) = strip_prefix(name, "subject_") {
            (KeyOwner::Subject, name)
        } else {
            return Self::find(name);
        };
        match Self::find(name) {
            Some(Self { prefix, owner: KeyOwner::User }) => Some(Self { prefix, owner }),
            _ => None,
        }
    }

    const fn find(name: &str) -> Option<Self> {
        let mut remaining = KEY_KINDS;
        while let [(constant, kind), others @ ..] = remaining {
            if constant.eq_ignore_ascii_case(name) {
                return Some(*kind);
            }
            remaining = others;
        }
        None
    }

    /// `owner_id` is a conversation's or a user's id, and otherwise empty. A global key ignores
    /// both arguments.
    pub fn build_key<'a>(self, tenant: &'a str, owner_id: &'a str) -> Key<'a> {
        match self.owner {
            KeyOwner::Global => Key([self.prefix, "", "", "", ""]),
            _ => Key(["cr:{", tenant, "}:", self.prefix, owner_id]),
        }
    }

    /// As [`Self::build_key`], with the owner's id taken from `scope`.
    pub fn build_scoped_key<'a>(self, tenant: &'a str, scope: &KeyScope<'a>) -> Key<'a> {
        let owner_id = match self.owner {
            KeyOwner::Global | KeyOwner::Tenant => "",
            KeyOwner::Conversation => scope.conversation_id,
            KeyOwner::User => scope.user_id,
            KeyOwner::Peer => scope.peer_id,
            KeyOwner::Subject => scope.subject_id,
        };
        self.build_key(tenant, owner_id)
    }
}

/// `str::strip_prefix` for a `const fn`.
const fn strip_prefix<'a>(text: &'a str, prefix: &str) -> Option<&'a str> {
    match text.split_at_checked(prefix.len()) {
        Some((start, remainder)) if start.eq_ignore_ascii_case(prefix) => Some(remainder),
        _ => None,
    }
}

/// The ids that complete the keys of one script call.
#[derive(Clone, Copy, Default)]
pub struct KeyScope<'a> {
    pub conversation_id: &'a str,
    pub user_id: &'a str,
    /// The conversation's other participant.
    pub peer_id: &'a str,
    /// A further user whom the operation is about, such as the new responder or an erased user.
    pub subject_id: &'a str,
    /// The conversation ids for which the script's `@each` keys are repeated.
    pub each: &'a [&'a str],
}

/// A key's name, in parts, so that building it allocates nothing.
#[derive(Clone, Copy)]
pub struct Key<'a>([&'a str; 5]);

impl<'a> Key<'a> {
    pub fn to_parts(self) -> [&'a [u8]; 5] {
        self.0.map(str::as_bytes)
    }
}

#[cfg(feature = "redis")]
impl redis::ToRedisArgs for Key<'_> {
    fn write_redis_args<W: redis::RedisWrite + ?Sized>(&self, command: &mut W) {
        use std::io::Write;

        let mut argument = command.writer_for_next_arg();
        for part in self.to_parts() {
            argument.write_all(part).expect("writing to a command's buffer cannot fail");
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn resolve_key(lua_name: &str) -> Option<String> {
        let scope = KeyScope {
            conversation_id: "order-1",
            user_id: "patient",
            peer_id: "doctor",
            subject_id: "nurse",
            each: &[],
        };
        Some(KeyKind::from_lua_name(lua_name)?.build_scoped_key("clinic", &scope).0.concat())
    }

    #[test]
    fn lua_name_selects_prefix_and_owner() {
        let expected_keys = [
            ("tenants", "cr:tenants"),
            ("retention_index", "cr:{clinic}:due"),
            ("state", "cr:{clinic}:s:order-1"),
            ("inbox", "cr:{clinic}:i:patient"),
            ("peer_inbox", "cr:{clinic}:i:doctor"),
            ("subject_conversation_list", "cr:{clinic}:l:nurse"),
        ];
        for (lua_name, expected) in expected_keys {
            assert_eq!(resolve_key(lua_name).as_deref(), Some(expected));
        }
    }

    #[test]
    fn unknown_lua_name_is_rejected() {
        assert_eq!(resolve_key("inboxes"), None);
        assert_eq!(resolve_key("peer_state"), None);
    }

    #[test]
    fn id_cannot_turn_one_kind_of_key_into_another() {
        let with_ids = KEY_KINDS
            .iter()
            .filter(|(_, kind)| matches!(kind.owner, KeyOwner::Conversation | KeyOwner::User));
        for (name, kind) in with_ids {
            let matching =
                KEY_KINDS.iter().filter(|(_, other)| other.prefix.starts_with(kind.prefix));
            assert_eq!(matching.count(), 1, "{name} is a prefix of another kind");
        }
    }
}
