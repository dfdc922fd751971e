//! Compares each tenant with the archive, and repairs those whose data Redis has lost.
//! `service::recovery` describes the protocol.

use std::{
    collections::{HashMap, HashSet},
    sync::atomic::{AtomicU64, Ordering::Relaxed},
};

use chat_rounds_archive::{
    Archive, ArchiveError, ArchivePool,
    writer::{Checkpoint, load_checkpoints},
};
use chat_rounds_shared::{
    concurrency::map_concurrently,
    service::{
        recovery::{ArchiveVersion, abandon_repair, repair_tenant, verify_tenant},
        tenants::get_pending_work,
    },
};
use futures_util::StreamExt;

use super::timers::fire_held_timers;
use crate::run::{SweepRun, TenantWork, filter_map_tenants};

/// Together with the service's prefetching, this bounds the repairs' memory.
const REPAIR_CONCURRENCY: usize = 2;

/// Verifies or repairs every tenant, adds those that Redis has lost entirely, and fires the timers
/// that were held. Returns whether the archive is reachable.
pub async fn recover_tenants(
    run: &SweepRun<'_>,
    tenants: &mut Vec<TenantWork>,
    archive: &Archive,
    reader: &ArchivePool,
) -> bool {
    let result = run.run_stage(verify_tenants(run, tenants, archive)).await;
    // Before the repairs, so that one tenant's loss delays no other tenant's deadlines.
    fire_held_timers(run, tenants).await;
    let result = result.and_then(|result| result.map_err(|error| run.record_error(error)).ok());
    let Some(damaged_tenants) = result else { return false };
    if damaged_tenants.is_empty() {
        return true;
    }

    let restored_count = AtomicU64::new(0);
    let mut jobs = Vec::new();
    for tenant in tenants.iter_mut() {
        jobs.extend(damaged_tenants.get(&tenant.name).map(|version| (tenant, *version)));
    }
    let repair =
        |(tenant, version)| repair_and_verify(run, tenant, version, reader, &restored_count);
    run.run_stage(map_concurrently(jobs, REPAIR_CONCURRENCY, repair).count()).await;
    reader.close_idle_connections();
    run.lock_report().restored += restored_count.load(Relaxed);
    fire_held_timers(run, tenants).await;
    true
}

/// For a Redis that has no archive: ends any repair, and releases the timers and webhooks that wait
/// for an archive which it had earlier.
pub async fn release_tenants(run: &SweepRun<'_>, tenants: &mut [TenantWork]) {
    let is_waiting = |TenantWork { pending, .. }: &&mut TenantWork| {
        pending.is_repairing || (pending.archive_version > 0 && !pending.is_verified)
    };
    let waiting_tenants: Vec<_> = tenants.iter_mut().filter(is_waiting).collect();
    run.run_stage(filter_map_tenants(waiting_tenants, |tenant| release_tenant(run, tenant))).await;
    fire_held_timers(run, tenants).await;
}

async fn release_tenant(run: &SweepRun<'_>, tenant: &mut TenantWork) -> Option<()> {
    let (name, create_context) = (&tenant.name, || run.backend.system_context(&tenant.name));
    run.check_result(name, abandon_repair(create_context()).await)?;
    run.check_result(name, verify_tenant(create_context(), ArchiveVersion::default()).await)?;
    *tenant = read_tenant(run, name).await?;
    Some(())
}

/// Returns the tenants that need a repair, with the archive's version of each.
async fn verify_tenants(
    run: &SweepRun<'_>,
    tenants: &mut Vec<TenantWork>,
    archive: &Archive,
) -> Result<HashMap<String, ArchiveVersion>, ArchiveError> {
    let connection = archive.acquire_connection().await?;
    let checkpoints = load_checkpoints(&connection).await?;
    archive.release_connection(connection).await;

    // Reading a tenant registers it, so a wipe does not hide a tenant that gets no requests.
    let known_names: HashSet<_> = tenants.iter().map(|tenant| &tenant.name).collect();
    let missing_names: Vec<_> =
        checkpoints.keys().filter(|name| !known_names.contains(name)).collect();
    tenants.extend(filter_map_tenants(missing_names, |name| read_tenant(run, name)).await);

    let damaged_tenants =
        filter_map_tenants(tenants, |tenant| find_damage(run, tenant, &checkpoints)).await;
    Ok(damaged_tenants.into_iter().collect())
}

async fn read_tenant(run: &SweepRun<'_>, name: &str) -> Option<TenantWork> {
    let pending =
        run.check_result(name, get_pending_work(run.backend.system_context(name), None).await)?;
    Some(TenantWork { name: name.into(), pending, has_held_timers: true })
}

/// Returns the tenant's name and the archive's version if it needs a repair.
async fn find_damage(
    run: &SweepRun<'_>,
    TenantWork { name, pending, .. }: &mut TenantWork,
    checkpoints: &HashMap<String, Checkpoint>,
) -> Option<(String, ArchiveVersion)> {
    let version = checkpoints.get(name).copied().unwrap_or_default().get_version();
    if pending.is_verified && pending.archive_version >= version.get_required_version() {
        return None;
    }
    pending.is_verified = false;
    pending.is_verified =
        run.check_result(name, verify_tenant(run.backend.system_context(name), version).await)?;
    pending.is_repairing = !pending.is_verified;
    pending.is_repairing.then(|| (name.clone(), version))
}

async fn repair_and_verify(
    run: &SweepRun<'_>,
    tenant: &mut TenantWork,
    version: ArchiveVersion,
    reader: &ArchivePool,
    restored_count: &AtomicU64,
) -> Option<()> {
    let (name, create_context) = (&tenant.name, || run.backend.system_context(&tenant.name));
    run.check_result(name, repair_tenant(create_context(), reader, version, restored_count).await)?;
    run.check_result(name, verify_tenant(create_context(), version).await)?;
    *tenant = read_tenant(run, name).await?;
    Some(())
}
