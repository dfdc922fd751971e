//! The scripts in `lua/retention/`. A number in a reply counts the items deleted. Data written
//! at or before an `eviction_cutoff` counts as past retention, whatever the policy.

use crate::{layout, reply, scripts};

scripts! {
    /// Deletes a conversation that is past retention.
    transaction "retention/purge_conversation": pub struct PurgeConversation {
        /// The conversation's `last_seq` when the sweep found that every consumer had processed it.
        pub consumed_seq: u32,
        /// Whether the files' objects must stay in the bucket.
        pub has_archive: bool,
        pub webhook_hold: WebhookHold,
        pub eviction_cutoff: Option<u64>,
        /// The `next_object_index` of the previous call, or 0.
        pub object_index: usize,
    } -> PurgeProgress;

    /// Deletes the oldest events of a direct conversation.
    transaction "retention/trim_events": pub struct TrimEvents {
        /// The last event to delete, or 0 for none.
        pub through_seq: u32,
        /// Whether the files' objects must stay in the bucket.
        pub has_archive: bool,
        pub webhook_hold: WebhookHold,
        pub eviction_cutoff: Option<u64>,
        /// The `ObjectMember`s of those events' files, separated by spaces.
        pub object_members: String,
        /// The idempotency keys of those events.
        pub idempotency_keys: Vec<[u8; 14]>,
    } -> u64;

    /// Trims the acting user's inbox, and deletes the user if nothing of theirs is left.
    tenant "retention/purge_user": pub struct PurgeUser {
        pub eviction_cutoff: Option<u64>,
    } -> u64;

    /// Deletes one batch of the feed entries that are past retention.
    tenant "retention/trim_feed": pub struct TrimFeed {
        /// The last entry that every consumer has processed.
        pub consumed_through_id: String,
        pub eviction_cutoff: Option<u64>,
    } -> u64;

    /// Returns the memory usage of the tenant's shard.
    tenant "retention/get_memory_usage": pub struct GetMemoryUsage {} -> MemoryUsage;
}

reply! {
    "purge_progress": pub struct PurgeProgress {
        pub is_purged: bool,
        /// Set if more of the conversation's files must be checked first, by another call.
        pub next_object_index: Option<usize>,
    }
}

layout! {
    /// How retention treats a conversation that has a pending webhook delivery.
    #[derive(Copy)]
    passed "webhook_hold": pub struct WebhookHold {
        /// Whether webhooks are enabled, so that the conversation must be kept.
        pub is_enabled: bool,
        /// Whether to take it out of the expired members for a while, to make room for others.
        pub should_postpone: bool,
    }
}

reply! {
    #[derive(Clone, Copy)]
    "memory_usage": pub struct MemoryUsage {
        /// As Redis counts it against `maxmemory`.
        pub used_bytes: u64,
        /// `maxmemory`, or 0 without a limit.
        pub max_bytes: u64,
    }
}
