//! The scripts in `lua/recovery/`, and the records that only they use.

use super::tenants::PolicyChange;
use crate::{
    layout,
    records::{ConversationState, TenantRecord},
    reply,
    script::Packed,
    scripts,
};

scripts! {
    /// Raises the tenant's `archive_version`. Call it before each commit to the archive.
    tenant "recovery/advance_version": pub struct AdvanceArchiveVersion {
        /// The version that the archive has.
        pub version: u64,
    } -> TenantRecord;

    /// Compares the tenant with the archive. Returns true, and marks the tenant as verified, if Redis
    /// has everything that the archive has.
    tenant "recovery/verify": pub struct VerifyTenant {
        pub version: u64,
        /// For an archive that has no version yet, the feed entry through which it has copied.
        pub legacy_entry: Option<String>,
        /// The archive's name among the feed's consumers.
        pub consumer: String,
    } -> bool;

    /// Starts a repair and restores the policy. Returns false if none is needed or one has started.
    tenant "recovery/begin": pub struct BeginRepair {
        pub version: u64,
        /// Every field of the archived policy.
        pub policy: Vec<PolicyChange>,
        pub policy_changed_at: u64,
    } -> bool;

    /// Returns `None` if no repair is in progress.
    tenant "recovery/get_progress": pub struct GetRepairProgress {} -> Option<RepairProgress>;

    /// Moves the repair past conversations that need none.
    tenant "recovery/skip": pub struct SkipConversations {
        pub step: u64,
        pub through_id: String,
    } -> ();

    /// Appends events to the staged conversation, and returns its state.
    tenant "recovery/stage": pub struct StageEvents {
        pub step: u64,
        /// Whether to discard what is staged.
        pub is_first: bool,
        /// Whether the staged conversation then still has nothing but restored events.
        pub is_resumable: bool,
        /// The state before `events`.
        pub state: Packed<ConversationState>,
        pub events: Vec<ReplayedEvent>,
        pub files: Vec<RestoredFile>,
    } -> ConversationState;

    /// Replaces the target with the staged conversation. The target's user and peer are the staged
    /// asker and responder, or the erased users who had those roles. The subject is a former responder.
    /// Returns false if the target has changed.
    transaction "recovery/commit": pub struct CommitConversation {
        pub step: u64,
        pub erasure_count: u64,
        /// What the target must still have, or 0 if it must not exist.
        pub live_incarnation: u64,
        pub live_last_seq: u32,
        /// Whether the target's idempotency keys and files belong to the staged conversation.
        pub retains_live_keys: bool,
        /// The last event that the target and the staged conversation have in common.
        pub common_seq: u32,
        /// The last event from the archive. Later ones were written after the loss.
        pub restored_seq: u32,
        /// The first event that the responder's inbox may get.
        pub responder_first_seq: u32,
        pub subject_id: String,
        /// The target's idempotency keys of voids whose answers have a new seq.
        pub stale_void_keys: Vec<Vec<u8>>,
        pub state: Packed<ConversationState>,
    } -> bool;

    /// Deletes one batch of stale pointers from the feed. Once there are no more, ends the repair and
    /// returns true.
    tenant "recovery/finish": pub struct FinishRepair {
        pub step: u64,
    } -> bool;
}

layout! {
    /// The value of `keys::REPAIR`.
    stored "repair": pub struct RepairRecord {
        /// The archive's version. Stream entries with a later time were written after the loss.
        pub version: u64,
        pub started_at: u64,
        /// Increases with each script. A script names the step that it expects, so that each one takes
        /// effect once, even with retries and concurrent sweeps.
        pub step: u64,
        /// Whether a sweep may continue from the staged conversation.
        pub is_resumable: bool,
        /// The deadline for which the staged conversation has an `expiring` event.
        pub reminded_deadline: u64,
        /// The repair is complete through the conversation with this id.
        pub through_id: String,
        /// The feed has no stale pointer through this entry.
        pub checked_entry: String,
    }
}

layout! {
    /// An event to append to the staged conversation.
    #[derive(Debug)]
    passed "replayed_event": pub struct ReplayedEvent {
        /// The event's `kind` in the API.
        pub kind: String,
        /// True for an event from before the loss, whose seq, budget and deadline are final.
        pub is_restored: bool,
        pub seq: u32,
        pub created_at: u64,
        pub rounds_left: i32,
        pub expires_at: u64,
        pub role: u8,
        pub is_free: bool,
        pub invites_reply: bool,
        /// The `up_to` of a read mark, or the `target` of a retraction.
        pub target_seq: u32,
        pub voids_round: bool,
        pub rounds: u32,
        pub extend_seconds: u32,
        pub is_responder_grant: bool,
        pub responder: String,
        pub queue: String,
        /// Empty if there is none.
        pub idempotency_key: Vec<u8>,
        /// Whether `idempotency_value` is the digest for a `StoredReceipt`, or else the whole value.
        pub has_receipt: bool,
        pub idempotency_value: Vec<u8>,
        pub content: Vec<u8>,
        /// The content to store if the event cannot have its effect: a message as a free one, a
        /// retraction with no void, `closed` with no actor.
        pub fallback_content: Vec<u8>,
    }
}

layout! {
    #[derive(Debug)]
    passed "restored_file": pub struct RestoredFile {
        pub file_id: String,
        /// A packed `FileRecord`.
        pub record: Vec<u8>,
    }
}

reply! {
    "repair_progress": pub struct RepairProgress {
        pub repair: RepairRecord,
        /// Data written at or before this time was past retention when the repair started.
        pub retention_cutoff: i64,
        /// Changes whenever an erase or the erasure of a user is requested.
        pub erasure_count: u64,
        /// If the repair is resumable.
        pub staged_state: Option<ConversationState>,
    }
}
