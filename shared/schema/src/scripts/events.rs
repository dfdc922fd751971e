//! The scripts in `lua/events`.

use crate::{
    layout,
    records::{ConversationState, EventPointer, WaitingPoll},
    reply,
    script::{FlatList, ReplyReader},
    scripts,
};

scripts! {
    /// Reads a conversation's events between two seqs, both exclusive.
    tenant "history/get_history": pub struct GetHistory {
        pub after_seq: u64,
        pub before_seq: u64,
        pub count: usize,
        /// Reads from the end of the range, and returns the events in that order.
        pub is_newest_first: bool,
        /// Whether the read quota applies. It does not to a read that only prepares a write.
        pub is_metered: bool,
    } -> HistoryReply;

    /// Reads entries from the acting user's inbox or from the feed.
    tenant "events/poll": pub struct PollStream {
        /// Selects the stream and the position. It is stored if the poll is going to wait.
        pub poll: WaitingPoll,
        pub count: usize,
        /// The most event bytes that the caller will fetch, which caps the read quota's charge.
        pub max_bytes: usize,
    } -> PollReply;

    /// Reads a range of events from each conversation in `KeyScope::each`.
    tenant "events/fetch": pub struct FetchEvents {
        pub ranges: Vec<SeqRange>,
    } -> ReplyReader;
}

layout! {
    /// Consecutive events of one conversation. Both bounds are inclusive.
    passed "seq_range": pub struct SeqRange {
        pub incarnation: u64,
        pub first_seq: u32,
        pub last_seq: u32,
    }
}

reply! {
    "history_reply": pub struct HistoryReply {
        pub state: ConversationState,
        pub events: Vec<Vec<u8>>,
        /// Whether the range has further events.
        pub has_more: bool,
        /// In a direct conversation, the seq of the oldest event that Redis holds.
        pub first_stored_seq: u32,
        /// Whether any erasure of a user is under way in the tenant.
        pub has_active_erasures: bool,
    }
}

reply! {
    "poll_reply": pub struct PollReply {
        /// The cursor's entry is missing, so `entries` begin at the start of the stream.
        pub is_reset: bool,
        /// The id of the entry that `entries` follow, or empty for the start of the stream.
        pub after_entry: String,
        pub entries: FlatList<RawStreamEntry>,
        /// Whether the tenant has an erasure of a user that is not done. False if there are no entries.
        pub has_active_erasures: bool,
    }
}

reply! {
    /// An entry of an inbox or the feed.
    "stream_entry": pub struct RawStreamEntry {
        pub id: String,
        pub pointer: EventPointer,
        /// Only a tombstone has one.
        pub actor: Option<String>,
    }
}
