//! Restores from the archive what Redis has lost in a snapshot restore, a failover or a wipe.
//!
//! # Detection
//!
//! Before each commit to the archive, [`advance_archive_version`] raises a version in the tenant's
//! record, and the commit stores it. Redis loses only its most recent writes, so it lacks archived
//! data only if its version is below the archive's. [`verify_tenant`] compares the two, and records
//! the server's `run_id` if nothing is lost. Until then the tenant's timers and webhooks wait, and the
//! archive accepts nothing from it, so the archive does not change during a repair.
//!
//! # Repair
//!
//! [`repair_tenant`] visits the archive's conversations in order of id, while the API stays available.
//! A conversation's events fall into three parts: *common* ones that both stores have, *lost* ones that
//! only the archive has, and *new* ones that were written after the loss and reuse the lost seqs.
//!
//! 1. `divergence` finds where the common events end.
//! 2. `staging` replays the common and the lost events into a staged conversation, which no request
//!    can reach. `rebase` then renumbers the new events, and they are replayed after the others.
//! 3. One script replaces the live conversation with the staged one, and the inboxes' pointers to the
//!    new events. If the live one has changed meanwhile, its further events are rebased first.
//!
//! The feed's stale pointers are deleted at the end, so the feed cannot be read during a repair.
//!
//! # Recovery
//!
//! The repair's progress is in `keys::REPAIR`, and each script advances it together with its own
//! effect. So any sweep continues a repair that was interrupted, and a further loss takes the progress
//! back together with the data.

mod candidates;
mod divergence;
mod rebase;
mod repair;
mod replayed_event;
mod restore_conversation;
mod staging;
mod verification;

pub use self::{
    repair::{abandon_repair, repair_tenant},
    verification::{ArchiveVersion, ArchivedPolicy, advance_archive_version, verify_tenant},
};
