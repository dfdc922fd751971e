//! Copies each tenant's feed into the archive, exactly once.
//!
//! # Data structures
//!
//! - The table `positions` holds one [`Checkpoint`] for each tenant: the last feed entry that has
//!   been copied. A page's rows and the checkpoint after them commit in one transaction.
//! - The table `gaps` lists the conversations that may have events which the feed does not deliver,
//!   each with the first `seq` that may be missing.
//! - Redis holds the archive's consumer offset, which retention never passes. It is committed after
//!   the transaction, and is reset to the start while there are gaps.
//!
//! # Recovery
//!
//! - After a crash, the next run continues from the checkpoint.
//! - The checkpoint is advanced by compare-and-swap. If a concurrent sweep has moved it, the
//!   transaction rolls back and the sweep reloads the checkpoint.
//! - Each commit also stores the tenant's version and policy, by which `service::recovery` detects and
//!   repairs a loss in Redis. Nothing is copied from a tenant that may lack archived data.
//! - If the checkpoint's entry is not in the feed, the archive is new, or the feed was trimmed, wiped
//!   or restored. The writer then scans Redis, records every conversation as a gap, and copies the
//!   feed from its start. That closes most gaps, and the rest are backfilled from the
//!   conversations' own keys. Every statement is idempotent, so copying an event twice is harmless.

mod batch;
mod checkpoint;
mod erase_user;
mod event_columns;
mod progress;
mod rows;
mod statement;

pub(crate) use self::rows::Rows;
pub use self::{
    batch::{BatchResult, write_batch},
    checkpoint::{Checkpoint, load_checkpoints},
    erase_user::erase_user_batch,
    progress::{Page, Progress},
};
