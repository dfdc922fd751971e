//! The scripts in `lua/feed/`.

use crate::{reply, script::FlatList, scripts};

scripts! {
    /// Registers a consumer of every tenant's feed.
    global "feed/add_consumer": pub struct AddConsumer {
        pub consumer: String,
        /// The id of the entry after which the consumer starts.
        pub start_id: String,
    } -> ();

    /// Unregisters a consumer.
    global "feed/remove_consumer": pub struct RemoveConsumer {
        pub consumer: String,
    } -> ();

    /// Records the last feed entry that a consumer has processed.
    tenant "feed/commit_offset": pub struct CommitOffset {
        pub consumer: String,
        pub entry_id: String,
    } -> ();

    /// Returns the id of the feed's last entry, after adding a sentinel if it is empty.
    tenant "feed/ensure_entry": pub struct EnsureFeedEntry {} -> String;

    /// Reads the feed entries after a consumer's offset.
    tenant "feed/read_entries": pub struct ReadFeedEntries {
        /// Empty to read from the start.
        pub after_id: String,
        pub count: usize,
    } -> FeedEntries;
}

reply! {
    "feed_entries": pub struct FeedEntries {
        /// Whether the entry `after_id` is missing, so that `entries` start at the oldest one.
        pub is_reset: bool,
        pub entries: FlatList<RawFeedEntry>,
    }
}

reply! {
    /// A `RawStreamEntry` whose value is not decoded.
    "feed_entry": pub struct RawFeedEntry {
        pub id: String,
        /// An `EventPointer`, which a `RoundChange` may follow.
        pub value: Vec<u8>,
        pub actor: Option<String>,
    }
}
