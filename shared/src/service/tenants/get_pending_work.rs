//! Reads what the sweep has to do in one tenant, in one script.

use chat_rounds_schema::{members::RetentionMember, scripts::pending_work::GetPendingWork};

use crate::{
    Result,
    model::EntryId,
    service::{RequestContext, events::parse_entry_id, feed::Offsets, timers::DueTimer},
};

/// The maximum number of items of each kind.
const BATCH_SIZE: usize = 100;

/// The first batch of each kind of work.
#[derive(Debug, Clone)]
pub struct PendingWork {
    pub due_timers: Vec<DueTimer>,
    /// Data written at or before this time is past retention. -1 without a retention.
    pub retention_cutoff: i64,
    /// The conversations and users that are past retention.
    pub expired_members: Vec<RetentionMember>,
    /// The feed's last entry. `None` if the feed is empty.
    pub feed_end: Option<EntryId>,
    pub has_expired_feed_entries: bool,
    pub offsets: Offsets,
    pub has_pending_deliveries: bool,
    pub has_queued_deletions: bool,
    /// The erasures that wait for the archive or the bucket.
    pub unfinished_erasure_keys: Vec<String>,
    /// See `service::recovery` for this field and the following ones.
    pub archive_version: u64,
    pub has_policy_changes: bool,
    pub is_verified: bool,
    /// If not, `is_verified` stays true after a restore.
    pub has_run_id: bool,
    pub is_repairing: bool,
}

impl PendingWork {
    pub fn may_have_more_expired_members(&self) -> bool {
        self.expired_members.len() >= BATCH_SIZE
    }

    /// Whether more timers may be due once `due_timers` have fired, apart from those that requests
    /// set in the meantime.
    pub fn may_have_more_timers(&self) -> bool {
        self.due_timers.len() >= BATCH_SIZE || self.due_timers.iter().any(DueTimer::has_follow_up)
    }
}

/// Data written at or before `eviction_cutoff` counts as past retention, whatever the policy.
pub async fn get_pending_work(
    context: RequestContext<'_>,
    eviction_cutoff: Option<u64>,
) -> Result<PendingWork> {
    let reply =
        context.run_script(&GetPendingWork { batch_size: BATCH_SIZE, eviction_cutoff }).await?;
    let mut due_timers: Vec<_> = reply.due_timers.into_iter().map(DueTimer::parse).collect();
    for member in parse_members(&reply.format_v1_deadlines) {
        if let RetentionMember::Conversation { conversation_id } = member {
            due_timers.push(DueTimer::FormatV1Deadline { conversation_id });
        }
    }
    Ok(PendingWork {
        due_timers,
        retention_cutoff: reply.retention_cutoff,
        expired_members: parse_members(&reply.expired_members),
        feed_end: reply.feed_end.as_deref().map(parse_entry_id).transpose()?,
        has_expired_feed_entries: reply.has_expired_feed_entries,
        offsets: Offsets::parse(reply.offsets)?,
        has_pending_deliveries: reply.has_pending_deliveries,
        has_queued_deletions: reply.has_queued_deletions,
        unfinished_erasure_keys: reply.unfinished_erasure_keys,
        archive_version: reply.archive_version,
        has_policy_changes: reply.has_policy_changes,
        is_verified: reply.is_verified,
        has_run_id: reply.has_run_id,
        is_repairing: reply.is_repairing,
    })
}

/// Skips the members of a kind that only a later version knows.
fn parse_members(members: &[String]) -> Vec<RetentionMember> {
    members.iter().filter_map(|member| RetentionMember::parse(member)).collect()
}
