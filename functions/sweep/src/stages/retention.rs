//! Purges the conversations, users and feed entries that are past retention from Redis.

use chat_rounds_shared::service::{
    feed::Consumers,
    retention::{PurgeBounds, RetentionMember, purge_member, trim_feed},
    tenants::get_pending_work,
};

use crate::run::{SweepRun, TenantWork, filter_map_tenants};

struct TenantPurge {
    name: String,
    /// The members that the previous step tried to purge.
    previous_members: Vec<RetentionMember>,
}

pub async fn purge_expired_data(
    run: &SweepRun<'_>,
    tenants: Vec<TenantWork>,
    consumers: &Consumers,
) {
    let has_expired_data = |TenantWork { pending, .. }: &TenantWork| {
        pending.has_expired_feed_entries || !pending.expired_members.is_empty()
    };
    let names = tenants.into_iter().filter(has_expired_data).map(|tenant| tenant.name).collect();
    purge_tenants(run, names, consumers, None).await;
}

/// Purges what is past retention, and with `eviction_cutoff` also what was written by that time.
pub async fn purge_tenants(
    run: &SweepRun<'_>,
    names: Vec<String>,
    consumers: &Consumers,
    eviction_cutoff: Option<u64>,
) {
    let start_purge = |name| TenantPurge { name, previous_members: Vec::new() };
    let mut queue: Vec<_> = names.into_iter().map(start_purge).collect();
    while !queue.is_empty() {
        let purge = |tenant| purge_batch(run, tenant, consumers, eviction_cutoff);
        queue = filter_map_tenants(queue, purge).await;
    }
}

/// Returns the tenant if it needs another step.
async fn purge_batch(
    run: &SweepRun<'_>,
    TenantPurge { name, previous_members }: TenantPurge,
    consumers: &Consumers,
    eviction_cutoff: Option<u64>,
) -> Option<TenantPurge> {
    let create_context = || run.backend.system_context(&name);
    // Read again, because `retention_seconds` may have been raised during the earlier stages.
    let pending =
        run.check_result(&name, get_pending_work(create_context(), eviction_cutoff).await)?;
    let is_batch_full = pending.may_have_more_expired_members();
    let bounds =
        PurgeBounds::new(pending.retention_cutoff, consumers, &pending.offsets, is_batch_full)
            .with_eviction_cutoff(eviction_cutoff);
    let purge = |member| purge_member(create_context(), member, bounds);
    let purged_count =
        run.run_steps(&name, &pending.expired_members, purge, |report| &mut report.deleted).await;
    let mut trimmed_count = 0;
    if pending.has_expired_feed_entries {
        let result = trim_feed(create_context(), bounds).await;
        trimmed_count = run.check_result(&name, result)?;
        run.lock_report().deleted += trimmed_count;
    }
    // A step that only reschedules members is progress too. Members that come up twice in a row are
    // waiting for a consumer.
    let made_progress =
        purged_count? + trimmed_count > 0 || pending.expired_members != previous_members;
    made_progress.then_some(TenantPurge { name, previous_members: pending.expired_members })
}
