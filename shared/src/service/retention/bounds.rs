//! What retention may purge from a tenant.

use chat_rounds_schema::scripts::retention::WebhookHold;

use crate::{
    model::EntryId,
    service::feed::{ARCHIVE_CONSUMER, Consumers, Offsets, WEBHOOKS_CONSUMER},
};

#[derive(Clone, Copy)]
pub struct PurgeBounds {
    /// Data written at or before this time is past retention.
    pub(super) cutoff: i64,
    /// Set if `cutoff` comes from eviction, so that the scripts do not apply the policy alone.
    pub(super) eviction_cutoff: Option<u64>,
    /// The last feed entry that every consumer has processed.
    pub(super) consumed_through: EntryId,
    /// With an archive, the files' objects stay in the bucket.
    pub(super) has_archive: bool,
    pub(super) webhook_hold: WebhookHold,
}

impl PurgeBounds {
    /// `is_batch_full` says that more members may be past retention than the caller has read, so
    /// those that wait for a webhook must make room for them.
    pub fn new(cutoff: i64, consumers: &Consumers, offsets: &Offsets, is_batch_full: bool) -> Self {
        let is_enabled = consumers.contains(WEBHOOKS_CONSUMER);
        Self {
            cutoff,
            eviction_cutoff: None,
            consumed_through: consumers.get_min_offset(offsets),
            has_archive: consumers.contains(ARCHIVE_CONSUMER),
            webhook_hold: WebhookHold { is_enabled, should_postpone: is_batch_full },
        }
    }

    /// Has no effect without an archive, since Redis then has the only copy.
    #[must_use]
    pub fn with_eviction_cutoff(self, eviction_cutoff: Option<u64>) -> Self {
        Self { eviction_cutoff: eviction_cutoff.filter(|_| self.has_archive), ..self }
    }
}
