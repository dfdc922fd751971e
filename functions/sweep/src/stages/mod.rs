//! The stages of a run, one to a file, and their order.

mod archive;
mod consumers;
mod deletions;
mod erasures;
mod eviction;
mod recovery;
mod retention;
mod search_index;
mod timers;

use chat_rounds_archive::ArchiveSetting;
use chat_rounds_shared::service::feed::ARCHIVE_CONSUMER;

pub use self::{consumers::ConsumerSettings, timers::fire_timers};
use crate::run::{SweepRun, TenantWork};

/// Runs every stage after the timers.
pub async fn archive_and_purge(
    run: &SweepRun<'_>,
    tenants: Vec<TenantWork>,
    settings: &ConsumerSettings,
) {
    let webhook_result = consumers::apply_webhook_setting(run.backend, &settings.webhooks).await;
    run_stages(run, tenants, settings).await;
    // Recorded last, so that it does not hide an error of a stage.
    webhook_result.unwrap_or_else(|error| run.record_error(error));
}

async fn run_stages(run: &SweepRun<'_>, mut tenants: Vec<TenantWork>, settings: &ConsumerSettings) {
    let ConsumerSettings { archive, archive_reader, .. } = settings;
    let consumers = run.run_until_deadline(consumers::apply_archive_setting(run, archive)).await;
    let consumers =
        consumers.and_then(|result| result.map_err(|error| run.record_error(error)).ok());
    let mut reachable_archive = None;
    if let (ArchiveSetting::Enabled(archive), Some(reader)) = (archive, archive_reader) {
        let is_reachable = recovery::recover_tenants(run, &mut tenants, archive, reader).await;
        reachable_archive = is_reachable.then_some(archive);
    } else if consumers.as_ref().is_some_and(|consumers| !consumers.contains(ARCHIVE_CONSUMER)) {
        recovery::release_tenants(run, &mut tenants).await;
    }
    let Some(consumers) = consumers else { return };
    run.run_stage(consumers::activate_lagging_tenants(run, &tenants, &consumers)).await;
    if let Some(archive) = reachable_archive.take() {
        match run.run_stage(archive::copy_feeds(run, &mut tenants, archive)).await {
            Some(Ok(())) => reachable_archive = Some(archive),
            Some(Err(outage)) => run.record_error(outage),
            None => {}
        }
    }
    run.run_stage(archive::measure_lag(run, &tenants, &consumers)).await;
    // A repair relies on nothing being deleted while it runs.
    tenants.retain(|tenant| !tenant.pending.is_repairing);

    // An output parameter, so that the results survive the stage's timeout.
    let mut erasures = Vec::new();
    run.run_stage(erasures::erase_users(run, &tenants, &consumers, archive, &mut erasures)).await;

    let tenants_with_deletions = deletions::select_tenants(&tenants);
    let tenants_to_evict = match archive {
        ArchiveSetting::Enabled(_) => run.run_stage(eviction::select_tenants(run, &tenants)).await,
        _ => None,
    };
    run.run_stage(retention::purge_expired_data(run, tenants, &consumers)).await;
    run.run_stage(eviction::evict_oldest_data(
        run,
        tenants_to_evict.unwrap_or_default(),
        &consumers,
    ))
    .await;
    run.run_stage(deletions::delete_queued_objects(run, tenants_with_deletions)).await;
    run.run_until_deadline(erasures::finish_erasures(run, erasures)).await;

    if let Some(archive) = reachable_archive
        && let Some(Err(error)) = run.run_stage(search_index::index_earlier_events(archive)).await
    {
        run.record_error(error);
    }
}
