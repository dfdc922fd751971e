//! The interface through which the service reads the archive. `chat-rounds-archive` implements it,
//! so a function that never reads the archive links no PostgreSQL client.
//!
//! Rows are converted to the forms that Redis stores, so one piece of code renders and masks both.

use std::any::Any;

use chat_rounds_schema::records::ConversationState;
use futures_util::future::BoxFuture;

use crate::{
    Result,
    model::{ArchiveListCursor, EntryId},
};

/// The feed's consumer that retains a conversation, and its files, after retention has purged it.
pub const ARCHIVE_CONSUMER: &str = "archive";

/// Every method fails with 503 if the database is unreachable or slow.
pub trait ArchiveReader: Any + Send + Sync {
    /// Returns how many requests may use the archive at once across all processes, or `None` if
    /// this process's connection pool is the only limit.
    fn get_shared_limit(&self) -> Option<usize>;

    /// Returns every incarnation of each of `ids`, the most recently opened first.
    fn load_conversations<'a>(
        &'a self,
        tenant: &'a str,
        ids: &'a [&'a str],
    ) -> BoxFuture<'a, Result<Vec<ArchivedConversation>>>;

    /// Returns the positions of up to `count` of the user's conversations that follow `after`.
    fn list_conversations<'a>(
        &'a self,
        tenant: &'a str,
        user_id: &'a str,
        after: &'a ArchiveListCursor,
        count: usize,
    ) -> BoxFuture<'a, Result<Vec<ArchiveListCursor>>>;

    /// Returns the events in `range`, or with `file_id`, only those that have this file attached.
    fn read_events<'a>(
        &'a self,
        conversation: ConversationKey<'a>,
        range: EventRange,
        file_id: Option<&'a str>,
    ) -> BoxFuture<'a, Result<EventSlice>>;

    /// Returns the latest incarnation of each of the first `count` conversation ids after `after_id`.
    fn list_outlines<'a>(
        &'a self,
        tenant: &'a str,
        after_id: &'a str,
        count: usize,
    ) -> BoxFuture<'a, Result<Vec<ConversationOutline>>>;

    /// Returns the policy that was stored with the tenant's last commit.
    fn load_policy<'a>(
        &'a self,
        tenant: &'a str,
    ) -> BoxFuture<'a, Result<Option<serde_json::Value>>>;
}

/// The primary key of an archived conversation.
#[derive(Clone, Copy)]
pub struct ConversationKey<'a> {
    pub tenant: &'a str,
    pub id: &'a str,
    pub incarnation: u64,
}

pub struct ArchivedConversation {
    pub id: String,
    pub state: ConversationState,
    /// JSON text.
    pub metadata: Option<String>,
    /// An encoded `StoredEvent`.
    pub last_message: Option<Vec<u8>>,
    /// The feed entry from which the archive first learned of the conversation.
    pub first_entry_id: EntryId,
    /// The encoded `erased` event that an acknowledged erasure will add. Its seq is `state.last_seq`.
    pub pending_erased_event: Option<Vec<u8>>,
}

/// What a repair needs to decide whether to load a conversation.
pub struct ConversationOutline {
    pub id: String,
    pub incarnation: u64,
    /// The seq of the last archived event. The archived state can be further on.
    pub last_event_seq: u32,
    pub updated_at: u64,
    pub is_direct: bool,
    pub is_open_consultation: bool,
}

/// The events between two seqs, both exclusive.
#[derive(Clone, Copy)]
pub struct EventRange {
    pub after_seq: u64,
    pub before_seq: u64,
    /// A read also ends with the event that takes it past `MAX_PAGE_BYTES`.
    pub count: usize,
    /// Reads from the end of the range, and returns the events in that order.
    pub is_newest_first: bool,
}

impl EventRange {
    /// Greater than any seq, and small enough for exact arithmetic in Lua.
    pub const SEQ_UPPER_BOUND: u64 = 1 << 32;

    pub fn contains(self, seq: u32) -> bool {
        self.after_seq < seq.into() && u64::from(seq) < self.before_seq
    }

    /// Narrows the range to the seqs in `first_seq..=last_seq`.
    #[must_use]
    pub fn restrict(self, first_seq: u32, last_seq: u32) -> Self {
        Self {
            after_seq: self.after_seq.max(first_seq.saturating_sub(1).into()),
            before_seq: self.before_seq.min(u64::from(last_seq) + 1),
            ..self
        }
    }

    pub fn is_empty(self) -> bool {
        self.after_seq + 1 >= self.before_seq
    }
}

/// The first part of an [`EventRange`], in its direction.
#[derive(Default)]
pub struct EventSlice {
    /// Encoded `StoredEvent`s.
    pub events: Vec<Vec<u8>>,
    /// Whether the range has further events.
    pub has_more: bool,
}

impl EventSlice {
    /// Joins the slices of two adjacent parts of `range`, of which `self` has the lower seqs.
    #[must_use]
    pub fn join(self, newer: Self, range: EventRange) -> Self {
        let (mut first, second) = if range.is_newest_first { (newer, self) } else { (self, newer) };
        if !first.has_more {
            let free_count = range.count.saturating_sub(first.events.len());
            first.has_more = second.has_more || second.events.len() > free_count;
            first.events.extend(second.events.into_iter().take(free_count));
        }
        first
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn join_seqs(
        older: (&[u8], bool),
        newer: (&[u8], bool),
        is_newest_first: bool,
    ) -> (Vec<u8>, bool) {
        let [older, newer] = [older, newer].map(|(seqs, has_more)| EventSlice {
            events: seqs.iter().map(|&seq| vec![seq]).collect(),
            has_more,
        });
        let range = EventRange { after_seq: 0, before_seq: 99, count: 3, is_newest_first };
        let joined = older.join(newer, range);
        (joined.events.concat(), joined.has_more)
    }

    #[test]
    fn joined_slice_has_no_gap_and_at_most_count_events() {
        assert_eq!(join_seqs((&[1, 2], false), (&[3], false), false), (vec![1, 2, 3], false));
        assert_eq!(join_seqs((&[1, 2], false), (&[3, 4], false), false), (vec![1, 2, 3], true));
        assert_eq!(join_seqs((&[1], true), (&[7, 8], false), false), (vec![1], true));
        assert_eq!(join_seqs((&[2, 1], false), (&[4, 3], false), true), (vec![4, 3, 2], true));
    }
}
