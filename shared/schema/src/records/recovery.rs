//! What a repair from the archive stores for the feed's consumers.

use crate::layout;

layout! {
    /// A value of `keys::STALE_POINTERS`: a conversation's feed entries that a repair has replaced.
    stored "stale_pointers": pub struct StalePointers {
        pub incarnation: u64,
        pub after_seq: u32,
        /// The feed's last entry before the replacements.
        pub through_entry: String,
    }
}
