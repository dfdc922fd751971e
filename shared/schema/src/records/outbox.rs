//! The position of a tenant's webhooks in its feed.

use crate::layout;

layout! {
    /// The value of `keys::OUTBOX`.
    stored "outbox": pub struct OutboxRecord {
        /// When webhooks were enabled.
        pub enabled_at: u64,
        /// The id of the last feed entry that has been claimed.
        pub claimed_through: String,
        /// A packed `ConcurrencyLimit`, or empty.
        pub concurrency_limit: Vec<u8>,
    }
}
