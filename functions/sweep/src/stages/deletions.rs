//! Processes the deletion queues. This is the only stage that waits for the bucket.

use chat_rounds_shared::service::files::process_deletion_queue;

use crate::{
    error::SweepError,
    run::{SweepRun, TenantWork, filter_map_tenants},
};

/// Returns the tenants that have queued deletions, or may have some after erasure and retention.
pub fn select_tenants(tenants: &[TenantWork]) -> Vec<String> {
    let may_have_deletions = |TenantWork { pending, .. }: &&TenantWork| {
        pending.has_queued_deletions
            || !pending.unfinished_erasure_keys.is_empty()
            || !pending.expired_members.is_empty()
    };
    tenants.iter().filter(may_have_deletions).map(|tenant| tenant.name.clone()).collect()
}

pub async fn delete_queued_objects(run: &SweepRun<'_>, mut tenants: Vec<String>) {
    while !tenants.is_empty() {
        tenants = filter_map_tenants(tenants, |tenant| delete_batch(run, tenant)).await;
    }
}

/// Returns the tenant for another step, unless its queue is empty or every deletion failed.
async fn delete_batch(run: &SweepRun<'_>, tenant: String) -> Option<String> {
    let results = process_deletion_queue(run.backend.system_context(&tenant)).await;
    let mut made_progress = false;
    for result in results.unwrap_or_else(|error| vec![Err(error)]) {
        made_progress |= result.is_ok();
        match result {
            Ok(object_count) => run.lock_report().files_deleted += object_count,
            Err(error) => run.record_tenant_error(&tenant, SweepError::FileDeletion(error)),
        }
    }
    made_progress.then_some(tenant)
}
