//! Keeps a Redis that has an archive from filling up.
//!
//! Eviction is retention with a cutoff that all of a shard's tenants share. The cutoff starts at the
//! oldest data and rises in steps, until the shard is below the threshold or the cutoff is 24 hours
//! old. Like retention, it waits for the archive and for webhooks.

use std::sync::Once;

use chat_rounds_shared::service::{
    feed::Consumers,
    retention::{MemoryUsage, get_memory_usage, list_evictable_times},
};

use super::retention::purge_tenants;
use crate::run::{SweepRun, TenantWork, filter_map_tenants};

const THRESHOLD_PERCENT: u64 = 70;
/// Each run checks the shards of this many tenants. The tenants are in random order, so consecutive
/// runs cover every shard.
const SAMPLE_SIZE: usize = 16;
/// A step raises the cutoff past this many conversations and users, or one for each tenant if that
/// is more, since a step reads from every tenant.
const MIN_STEP_SIZE: usize = 100;

/// Returns the names of `tenants` if one of their shards seems to be above the threshold.
pub async fn select_tenants(run: &SweepRun<'_>, tenants: &[TenantWork]) -> Vec<String> {
    let sample = &tenants[..tenants.len().min(SAMPLE_SIZE)];
    let check = |tenant| check_tenant(run, tenant);
    match filter_map_tenants(sample, check).await.contains(&true) {
        true => tenants.iter().map(|tenant| tenant.name.clone()).collect(),
        false => Vec::new(),
    }
}

async fn check_tenant(run: &SweepRun<'_>, tenant: &TenantWork) -> Option<bool> {
    Some(is_above_threshold(run, &tenant.name).await)
}

pub async fn evict_oldest_data(run: &SweepRun<'_>, mut names: Vec<String>, consumers: &Consumers) {
    let mut min_time = 0;
    loop {
        let candidates =
            filter_map_tenants(names, |name| read_candidates(run, name, min_time)).await;
        let mut times: Vec<_> = candidates.iter().flat_map(|(_, times)| times).copied().collect();
        times.sort_unstable();
        let Some(&cutoff) = times.iter().take(MIN_STEP_SIZE.max(candidates.len())).next_back()
        else {
            return;
        };
        let due_tenants = candidates.iter().filter(|(_, times)| times[0] <= cutoff);
        let due_names = due_tenants.map(|(name, _)| name.clone()).collect();
        let deleted_before = run.lock_report().deleted;
        purge_tenants(run, due_names, consumers, Some(cutoff)).await;
        let evicted_count = run.lock_report().deleted - deleted_before;
        run.lock_report().evicted += evicted_count;
        names = candidates.into_iter().map(|(name, _)| name).collect();
        min_time = cutoff + 1;
    }
}

/// Returns `None` if the tenant's shard has enough memory, or the tenant has nothing to evict.
async fn read_candidates(
    run: &SweepRun<'_>,
    name: String,
    min_time: u64,
) -> Option<(String, Vec<u64>)> {
    if !is_above_threshold(run, &name).await {
        return None;
    }
    let result = list_evictable_times(run.backend.system_context(&name), min_time).await;
    let times = run.check_result(&name, result)?;
    (!times.is_empty()).then_some((name, times))
}

/// A failure does not fail the run, because some managed engines and older ACLs forbid `INFO`. An
/// outage is reported by the other stages.
async fn is_above_threshold(run: &SweepRun<'_>, tenant: &str) -> bool {
    static WARNING: Once = Once::new();
    match get_memory_usage(run.backend.system_context(tenant)).await {
        Ok(MemoryUsage { used_bytes, max_bytes }) => {
            max_bytes > 0 && used_bytes * 100 > max_bytes * THRESHOLD_PERCENT
        }
        Err(error) => {
            let cause = error.describe_for_log();
            WARNING.call_once(|| {
                tracing::warn!(cause, "cannot read the memory usage, so nothing is evicted")
            });
            false
        }
    }
}
