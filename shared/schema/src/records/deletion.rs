//! The users whose erasure waits for a deletion from the bucket.

use crate::layout;

layout! {
    /// A value of `keys::DELETION_RECORDS`.
    stored "deletion": pub struct DeletionRecord {
        /// Until this time an upload can recreate the object, so only a later deletion is final.
        pub final_at: u64,
        /// User ids, each followed by a NUL.
        pub owners: Vec<u8>,
    }
}
