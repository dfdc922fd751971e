//! The erasure of a user.

use crate::layout;

layout! {
    /// A value of `keys::ERASURES`. Once the erasure is done, only `digest` and the count are set.
    stored "erasure": pub struct ErasureRecord {
        /// Of the erasure's id and the user's id. It distinguishes a retry from a reuse of the id.
        pub digest: [u8; 8],
        pub user_id: String,
        /// The admin who requested the erasure.
        pub actor: String,
        pub requested_at: u64,
        /// The id of the sentinel entry that marks the request's position in the feed.
        pub feed_entry: String,
        /// False in a record of format 2.
        pub has_conversation_count: bool,
        /// The conversations that the erasure has erased or has yet to process.
        pub conversation_count: u32,
    }
}

impl ErasureRecord {
    /// Returns the admin whom the erasure's events name: none if they are the erased user.
    pub fn get_actor(&self) -> Option<&str> {
        (!self.actor.is_empty() && self.actor != self.user_id).then_some(&self.actor)
    }
}
