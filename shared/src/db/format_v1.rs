//! Reads data that was stored in format 1. `lua/lib/format_v1.lua` is the Lua counterpart.
//!
//! Each format 1 record is a prefix of the current layout, so it unpacks as it is. A tenant is
//! upgraded when it is registered, and a conversation when it is first written to or described.

use chat_rounds_schema::{
    constants::{ASKER, FORMAT_V1_HEADER_SIZE},
    records::{ConversationState, EventHeader},
};

use crate::{Error, Result, digest::compute_digest, model::EntryId};

/// Whether `state` lacks the fields that `lua/conversations/upgrade.lua` fills in.
pub fn needs_upgrade(state: &ConversationState) -> bool {
    state.format == 0
}

/// Returns the header and the content of an event that has no marker and no header size.
pub fn split_event(encoded: &[u8]) -> Option<(&[u8], &[u8])> {
    encoded.split_at_checked(FORMAT_V1_HEADER_SIZE)
}

/// A format 1 header has no `spent_round`. There, an answer spent a round if the previous billable
/// message, which has this header, was the asker's. In later formats that still implies a round,
/// unless the message was an invited reply.
pub fn is_round_due_after(previous_header: &EventHeader) -> bool {
    previous_header.role == ASKER && !previous_header.reply_invited
}

/// Parses `state.last_feed_entry`. Version 0.2.0 stored it with the prefix `@`, on which a format 1
/// binary failed instead of misreading the events.
pub fn parse_last_feed_entry(state: &ConversationState) -> Result<EntryId> {
    state.last_feed_entry.trim_start_matches('@').parse().map_err(Error::decode)
}

/// Computes the digest that a format 1 receipt has for a message. `message_type` is empty for
/// `text`, and `canonical_data` is empty without `data`.
pub fn compute_message_digest(
    message_type: &str,
    body: &str,
    canonical_data: &str,
    is_free: bool,
) -> [u8; 8] {
    let [message_type, body, data] = [message_type, body, canonical_data].map(str::as_bytes);
    compute_digest(&[message_type, body, data, &[is_free.into()]])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn last_feed_entry_parses_with_and_without_the_prefix() {
        for stored in ["1700-2", "@1700-2"] {
            let state = ConversationState { last_feed_entry: stored.into(), ..Default::default() };
            assert_eq!(parse_last_feed_entry(&state).unwrap(), EntryId(1700, 2));
        }
    }
}
