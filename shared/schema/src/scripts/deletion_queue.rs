//! The scripts in `lua/files/` that delete files.

use crate::scripts;

scripts! {
    /// Queues objects for deletion that only the archive referred to.
    tenant "files/enqueue_deletions": pub struct EnqueueDeletions {
        pub object_keys: Vec<String>,
        /// As in `DeletionRecord::owners`.
        pub owners: String,
    } -> ();

    /// Queues one batch of a conversation's objects that have no file record.
    tenant "files/enqueue_orphaned_objects": pub struct EnqueueOrphanedObjects {
        pub conversation_id: String,
        pub batch_size: usize,
    } -> ();

    /// Removes an object from the queue after the bucket has deleted it. Returns 1 if it was queued.
    tenant "files/confirm_deletion": pub struct ConfirmDeletion {
        pub object_key: String,
        /// When the request to the bucket began.
        pub started_at: u64,
    } -> u64;

    /// Returns whether an object of the acting user may be in the bucket, now or after a late upload.
    tenant "files/has_pending_deletions": pub struct HasPendingDeletions {} -> bool;

    /// Fires a `Timer::Redelete`.
    tenant "files/requeue_deletion": pub struct RequeueDeletion {
        pub attempt: String,
        pub object_key: String,
    } -> ();

    /// Fires a `Timer::Upload`.
    tenant "files/expire_upload": pub struct ExpireUpload {
        pub conversation_id: String,
        pub file_id: String,
        pub object_key: String,
    } -> ();
}
