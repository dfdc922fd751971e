//! A tenant's record, which also defines the policy's defaults.

use crate::layout;

/// The version of the stored format. A binary rejects a tenant whose format is higher.
pub const FORMAT_VERSION: u8 = 3;

layout! {
    /// The value of `keys::TENANT`. A policy field has the same name as in the API; a boolean one
    /// is 0 or 1.
    stored "tenant": pub struct TenantRecord {
        pub format: u8 = FORMAT_VERSION,
        /// When the tenant was last added to `keys::TENANTS`.
        pub registered_at: u64,
        pub single_login: u64,
        pub messages_per_minute: u64 = 600,
        pub bytes_per_day: u64 = 10 << 20,
        pub rounds: u64 = 6,
        pub ttl_seconds: u64 = 48 * 3600,
        pub answer_within_seconds: u64,
        pub messages_per_turn: u64,
        pub responder_grant_limit: u64,
        pub retention_seconds: u64,
        pub share_presence: u64,
        // Format 1 ends here.
        /// An attempt whose `fencing_token` is at most this is rejected; see `lua/lib/fencing.lua`.
        pub fenced_through: u64,
        pub policy_changed_at: u64,
        pub remind_before_seconds: u64,
        pub read_bytes_per_minute: u64 = 64 << 20,
        pub file_bytes_per_day: u64 = 200 << 20,
        /// Odd while the tenant is in `keys::ACTIVE_TENANTS`, and even while it is idle. Each change
        /// increments it. It is one field because every write unpacks it.
        pub activity_epoch: u32,
        /// Whether a repair from the archive is in progress; see `service::recovery`.
        pub is_repairing: bool,
        /// Raised before each commit to the archive, which stores it too.
        pub archive_version: u64,
        /// The start of the server's `run_id` when the tenant last had everything that the archive has.
        pub verified_run_id: [u8; 8],
        /// The `PolicyChange::mask`s of the fields that have changed since `archive_version` did.
        pub changed_policy_fields: u32,
    }
}
