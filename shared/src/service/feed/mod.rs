//! The feed as its named consumers, the archive and webhooks, read it.
//!
//! `keys::CONSUMERS` registers the consumers for all tenants, and each tenant's `keys::OFFSETS` has
//! the last entry that each consumer has processed. Retention deletes nothing beyond the lowest
//! offset, even in a sweep that is not configured for that consumer.

mod backfill;
mod consumers;
mod offsets;
mod read_feed;
mod scan_conversations;

pub use self::{
    backfill::{Backfill, Gap, read_erased_events, read_gaps},
    consumers::{Consumers, WEBHOOKS_CONSUMER, add_consumer, get_consumers, remove_consumer},
    offsets::{Offsets, commit_offset, ensure_feed_entry},
    read_feed::{ErasedAnswer, FeedPage, Tombstone, VoidedRound, get_consumer_lag, read_feed_page},
    scan_conversations::{ScanCursor, scan_conversation_ids},
};
pub use crate::db::archive::ARCHIVE_CONSUMER;
