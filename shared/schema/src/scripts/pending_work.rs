//! The script `lua/tenants/get_pending_work.lua`.

use crate::{reply, scripts};

scripts! {
    /// Reads what the sweep has to do in one tenant.
    tenant "tenants/get_pending_work": pub struct GetPendingWork {
        /// The maximum length of each list in the reply.
        pub batch_size: usize,
        /// Data written at or before this time counts as past retention, whatever the policy.
        pub eviction_cutoff: Option<u64>,
    } -> PendingWorkReply;
}

reply! {
    "pending_work": pub struct PendingWorkReply {
        /// Data written at or before this time is past retention. -1 without a retention.
        pub retention_cutoff: i64,
        /// `Timer`s.
        pub due_timers: Vec<String>,
        /// The `RetentionMember`s of the open consultations that are still in format 1.
        pub format_v1_deadlines: Vec<String>,
        /// The `RetentionMember`s that are past retention.
        pub expired_members: Vec<String>,
        /// The id of the feed's last entry.
        pub feed_end: Option<String>,
        pub has_expired_feed_entries: bool,
        /// Each consumer's name and entry id.
        pub offsets: Vec<(String, String)>,
        pub has_pending_deliveries: bool,
        pub has_queued_deletions: bool,
        pub unfinished_erasure_keys: Vec<String>,
        /// See `service::recovery` for this field and the following ones.
        pub archive_version: u64,
        pub has_policy_changes: bool,
        pub is_verified: bool,
        /// If not, `is_verified` stays true after a restore.
        pub has_run_id: bool,
        pub is_repairing: bool,
    }
}
