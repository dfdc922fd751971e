//! Erases a user from Redis, the archive and the bucket.
//!
//! # Data structures
//!
//! - `keys::ERASURES` has a record for each request, under the digest of its id (the erasure key).
//!   The record names the user until the erasure is done.
//! - The user's `keys::ERASURE_BACKLOG` is a snapshot of their conversation list at the request. A
//!   sentinel entry marks the same moment in the feed, for the archive. Until the backlog is empty,
//!   the user's `keys::LATEST_ERASURE` names the record.
//! - An erasure in progress has either a `Timer::Erasure` or a member in `keys::UNFINISHED_ERASURES`.
//!
//! # Steps
//!
//! 1. [`request_erasure`] stores the record and the backlog, and sets the timer.
//! 2. Each firing of the timer erases one batch of the backlog. A send by the user first erases its
//!    conversation, so that the new message is retained. With the backlog empty, the erasure moves
//!    to the unfinished set.
//! 3. Once the archive has copied the feed, the sweep erases the conversations that only it holds.
//! 4. Once the user's objects are deleted and no upload URL can recreate them, [`finish_erasure`]
//!    deletes the user's own keys.
//!
//! # Recovery
//!
//! Every step is idempotent, and one script both completes a step and schedules the next. A sweep
//! that crashes or times out therefore leaves the erasure where the next sweep finds it.

mod count_conversations;
mod erase_backlog;
mod finish_erasure;
mod get_erasure;
mod request_erasure;

pub(super) use self::erase_backlog::run_erasure_batch;
pub use self::{
    count_conversations::count_archived_conversations,
    finish_erasure::finish_erasure,
    get_erasure::{Erasure, get_erasure},
    request_erasure::request_erasure,
};
