//! The scripts in `lua/erasure/`.

use super::conversations::ErasureContents;
use crate::{reply, scripts};

scripts! {
    /// Starts the erasure of the subject user.
    tenant "erasure/request": pub struct RequestErasure {
        pub erasure_key: String,
        /// See `ErasureRecord::digest`.
        pub digest: [u8; 8],
        pub user_id: String,
    } -> ErasureProgress;

    /// Returns one batch of the conversation ids in the acting user's erasure backlog.
    tenant "erasure/read_backlog": pub struct ReadErasureBacklog {
        pub erasure_key: String,
        pub batch_size: usize,
    } -> Vec<String>;

    /// Erases one conversation of the subject user's erasure backlog.
    transaction "erasure/erase_backlog_conversation": pub struct EraseBacklogConversation {
        pub user_id: String,
        pub contents: ErasureContents,
    } -> bool;

    /// Raises an erasure's `conversation_count` to this value.
    tenant "erasure/raise_count": pub struct RaiseErasureCount {
        pub erasure_key: String,
        pub conversation_count: u32,
    } -> ();

    /// Moves an unfinished erasure behind the others.
    tenant "erasure/postpone": pub struct PostponeErasure {
        pub erasure_key: String,
    } -> ();

    /// Marks the acting user's erasure as done.
    tenant "erasure/finish": pub struct FinishErasure {
        pub erasure_key: String,
    } -> ();
}

reply! {
    "erasure_progress": pub struct ErasureProgress {
        pub is_done: bool,
        pub conversation_count: Option<u32>,
    }
}
