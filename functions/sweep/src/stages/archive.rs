//! Copies the tenants' feeds to the archive. Tenants with little to copy share a transaction.
//! `chat_rounds_archive::writer` describes the checkpoint protocol.

use std::collections::{HashMap, VecDeque};

use chat_rounds_archive::{
    Archive, ArchiveError, Connection,
    import::discard_expired_staging,
    writer::{BatchResult, Checkpoint, Page, Progress, load_checkpoints, write_batch},
};
use chat_rounds_shared::service::feed::{
    ARCHIVE_CONSUMER, Consumers, commit_offset, get_consumer_lag,
};

use crate::run::{SweepRun, TENANT_CONCURRENCY, TenantWork, filter_map_tenants};

/// No further tenant joins a batch whose rows have reached this size.
const TARGET_BATCH_BYTES: usize = 200_000;
/// The stored size of the events that are read at once. The tenants that are read share it equally.
const MAX_READ_BYTES: usize = 1024 * 1024;

/// A tenant that is being copied.
struct CopyJob<'t> {
    tenant: &'t mut TenantWork,
    progress: Progress,
}

/// The pages of one transaction.
type Batch<'t> = Vec<(&'t mut TenantWork, Page)>;

impl<'t> CopyJob<'t> {
    fn new(tenant: &'t mut TenantWork, checkpoints: &HashMap<String, Checkpoint>) -> Self {
        let checkpoint = checkpoints.get(&tenant.name).copied().unwrap_or_default();
        Self { progress: Progress::for_tenant(checkpoint, &tenant.pending), tenant }
    }
}

/// Fails only on an outage. Any other error is recorded, and the other tenants continue.
pub async fn copy_feeds(
    run: &SweepRun<'_>,
    tenants: &mut [TenantWork],
    archive: &Archive,
) -> Result<(), ArchiveError> {
    let mut connection = archive.acquire_connection().await?;
    let checkpoints = load_checkpoints(&connection).await?;
    let start_job = |tenant| commit_progress(run, CopyJob::new(tenant, &checkpoints));
    let tenants: Vec<_> = tenants.iter_mut().filter(|tenant| tenant.pending.is_verified).collect();
    let mut queue = VecDeque::from(filter_map_tenants(tenants, start_job).await);
    while !queue.is_empty() {
        let mut batches = vec![read_batch(run, &mut queue).await];
        while let Some(batch) = batches.pop() {
            let jobs = store_batch(run, &mut connection, batch, &mut batches).await?;
            queue.extend(filter_map_tenants(jobs, |job| commit_progress(run, job)).await);
        }
    }
    discard_expired_staging(&mut connection, run.backend).await?;
    archive.release_connection(connection).await;
    Ok(())
}

/// Reads the next page of as many queued tenants as fit in one batch.
async fn read_batch<'t>(run: &SweepRun<'_>, queue: &mut VecDeque<CopyJob<'t>>) -> Batch<'t> {
    let (mut batch, mut byte_count) = (Batch::new(), 0);
    while byte_count < TARGET_BATCH_BYTES && !queue.is_empty() {
        // Estimated from the pages so far, so that a tenant with a backlog gets full pages.
        let page_capacity = (TARGET_BATCH_BYTES - byte_count) * batch.len() / byte_count.max(1);
        let jobs = queue.drain(..queue.len().min(page_capacity.clamp(1, TENANT_CONCURRENCY)));
        let max_bytes = MAX_READ_BYTES / jobs.len();
        for (tenant, page) in filter_map_tenants(jobs, |job| read_page(run, job, max_bytes)).await {
            byte_count += page.get_byte_count();
            batch.push((tenant, page));
        }
    }
    batch
}

async fn read_page<'t>(
    run: &SweepRun<'_>,
    job: CopyJob<'t>,
    max_bytes: usize,
) -> Option<(&'t mut TenantWork, Page)> {
    let name = &job.tenant.name;
    let result = job.progress.read_next_page(run.backend.system_context(name), max_bytes).await;
    let page = run.check_result(name, result)?;
    Some((job.tenant, page))
}

/// Returns the jobs with their new progress. A batch that PostgreSQL rejects is split into one
/// batch for each tenant, and those are added to `retries`.
async fn store_batch<'t>(
    run: &SweepRun<'_>,
    connection: &mut Connection,
    batch: Batch<'t>,
    retries: &mut Vec<Batch<'t>>,
) -> Result<Vec<CopyJob<'t>>, ArchiveError> {
    if batch.is_empty() {
        return Ok(Vec::new());
    }
    let pages: Vec<_> = batch.iter().map(|(_, page)| page).collect();
    match write_batch(connection, run.backend, &pages).await {
        Ok(Some(result)) => {
            run.lock_report().archived += result.inserted_event_count;
            return Ok(advance_jobs(batch, result));
        }
        // A concurrent sweep has moved a checkpoint.
        Ok(None) => {
            let checkpoints = load_checkpoints(connection).await?;
            let jobs = batch.into_iter().map(|(tenant, _)| CopyJob::new(tenant, &checkpoints));
            return Ok(jobs.collect());
        }
        Err(error) if error.is_outage() => return Err(error),
        Err(error) if let [(tenant, _)] = &batch[..] => {
            run.record_tenant_error(&tenant.name, error)
        }
        Err(_) => retries.extend(batch.into_iter().map(|page| vec![page])),
    }
    Ok(Vec::new())
}

fn advance_jobs(batch: Batch<'_>, mut result: BatchResult) -> Vec<CopyJob<'_>> {
    let jobs = batch.into_iter().map(|(tenant, page)| {
        let next_gaps = result.next_gaps.remove(&tenant.name).unwrap_or_default();
        tenant.pending.has_queued_deletions |= result.tenants_with_deletions.contains(&tenant.name);
        CopyJob { tenant, progress: page.into_progress(next_gaps) }
    });
    jobs.collect()
}

/// Commits the archive's offset to Redis, which lets retention purge what is copied. Returns the
/// job if it has more to copy.
async fn commit_progress<'t>(run: &SweepRun<'_>, job: CopyJob<'t>) -> Option<CopyJob<'t>> {
    let TenantWork { name, pending, .. } = &mut *job.tenant;
    if let Some(offset) = job.progress.get_committable_offset()
        && pending.offsets.get(ARCHIVE_CONSUMER) != offset
    {
        pending.offsets.set(ARCHIVE_CONSUMER, offset);
        let result =
            commit_offset(run.backend.system_context(name), ARCHIVE_CONSUMER, offset).await;
        run.check_result(name, result)?;
    }
    (!job.progress.is_done()).then_some(job)
}

/// Sets the report's `unarchived_seconds`. Reads only Redis, so it works while the archive is down.
pub async fn measure_lag(run: &SweepRun<'_>, tenants: &[TenantWork], consumers: &Consumers) {
    filter_map_tenants(tenants, |tenant| measure_tenant_lag(run, tenant, consumers)).await;
}

async fn measure_tenant_lag(
    run: &SweepRun<'_>,
    TenantWork { name, pending, .. }: &TenantWork,
    consumers: &Consumers,
) -> Option<()> {
    let offset =
        consumers.find_lagging_offset(ARCHIVE_CONSUMER, &pending.offsets, pending.feed_end)?;
    let lag =
        run.check_result(name, get_consumer_lag(run.backend.system_context(name), offset).await)?;
    let mut report = run.lock_report();
    report.unarchived_seconds = report.unarchived_seconds.max(lag.as_secs());
    Some(())
}
