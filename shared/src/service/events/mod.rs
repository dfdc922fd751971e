//! Reading the streams of events: a user's inbox and the tenant's feed.
//!
//! An event is stored once, in its conversation's list. Inboxes and the feed are streams of
//! pointers, so every reader of a stream takes two steps: a script returns `StreamEntry`s, and
//! `fetch_events` resolves them.

mod conversation_events;
mod fetch_events;
mod poll;
mod stream_entry;

pub use self::{
    conversation_events::ConversationEvents,
    poll::{poll_feed, poll_inbox},
};
pub(super) use self::{
    fetch_events::{MAX_CONVERSATIONS_PER_SCRIPT, fetch_events, truncate_to_size},
    poll::read_inbox_page,
    stream_entry::{StreamEntry, encode_cursor, format_after_id, parse_entry_id},
};
