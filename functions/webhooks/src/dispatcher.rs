//! Runs one worker for each active tenant. An idle tenant costs neither memory nor Redis commands.

use std::{
    collections::{HashMap, hash_map::Entry},
    pin::pin,
    sync::Arc,
    time::Duration,
};

use chat_rounds_shared::{
    Result,
    model::Time,
    service::outbox::{ActiveTenant, enable_webhooks, list_active_tenants},
};
use futures_util::{StreamExt, stream::FuturesUnordered};
use tokio::{
    sync::{OwnedSemaphorePermit, Semaphore, mpsc},
    time::{Instant, sleep},
};

use crate::{
    config::Config,
    report::{Report, SharedReport},
    run_state::RunState,
    tenant_worker::TenantWorker,
};

/// How often the newly activated tenants are read.
const DISCOVERY_INTERVAL: Duration = Duration::from_millis(250);
/// How often all active tenants are read, since versions start again in a wiped or restored Redis.
const REFRESH_INTERVAL: Duration = Duration::from_secs(2);
/// The limit on workers that have not finished their first claim, each of which takes memory.
const WORKER_START_CONCURRENCY: usize = 32;
/// The longest time that it takes to detect a wiped Redis, in which webhooks are disabled. They
/// are enabled again from this far back, to include the events written in between.
const WIPE_DETECTION_MS: u64 = 5000;

type Activation = (ActiveTenant, OwnedSemaphorePermit);

/// Runs the workers until `shutdown` completes, then waits for their requests in flight.
pub async fn dispatch_until(
    config: &Config,
    report: &SharedReport,
    shutdown: impl Future<Output = ()>,
) -> Report {
    let run = RunState::new(config, report);
    let mut workers = FuturesUnordered::new();
    // The latest version of each tenant that has a worker.
    let mut versions = HashMap::new();
    let (sender, mut activations) = mpsc::unbounded_channel();
    let mut discovery = pin!(async {
        tokio::select! {
            () = shutdown => {}
            () = discover_tenants(&run, sender) => {}
        }
    });
    loop {
        tokio::select! {
            () = &mut discovery => break,
            Some((tenant, start_permit)) = activations.recv() => {
                if versions.insert(tenant.name.clone(), tenant.version).is_none() {
                    workers.push(TenantWorker::run(&run, tenant, Some(start_permit)));
                }
            }
            Some(ActiveTenant { name, version }) = workers.next() => {
                if let Entry::Occupied(latest) = versions.entry(name) {
                    if *latest.get() == version {
                        latest.remove();
                    } else {
                        // The tenant was activated again while its worker ran.
                        let tenant = ActiveTenant { name: latest.key().clone(), version: *latest.get() };
                        workers.push(TenantWorker::run(&run, tenant, None));
                    }
                }
            }
        }
        run.set_worker_count(workers.len());
    }
    run.shutdown.cancel();
    workers.count().await;
    std::mem::take(&mut *report.lock())
}

/// Sends the active tenants to `activations`. Never returns.
async fn discover_tenants(run: &RunState<'_>, activations: mpsc::UnboundedSender<Activation>) {
    let start_permits = Arc::new(Semaphore::new(WORKER_START_CONCURRENCY));
    let (mut min_version, mut next_refresh_at) = (0, Instant::now());
    loop {
        let discovery = async {
            if Instant::now() >= next_refresh_at {
                refresh_enabled_at(run).await?;
                (min_version, next_refresh_at) = (0, Instant::now() + REFRESH_INTERVAL);
            }
            let mut page = list_active_tenants(&run.config.backend, min_version).await?;
            // A run may end before every tenant has had a probe. Shuffling prevents starvation.
            fastrand::shuffle(&mut page.tenants);
            for tenant in page.tenants {
                let permit = start_permits.clone().acquire_owned().await;
                _ = activations.send((tenant, permit.expect("the semaphore is never closed")));
            }
            min_version = page.next_version;
            if !page.is_last {
                next_refresh_at = Instant::now() + REFRESH_INTERVAL;
            }
            Result::Ok(page.is_last)
        };
        if discovery.await.inspect_err(|error| run.record_redis_error(error)).unwrap_or(true) {
            sleep(DISCOVERY_INTERVAL).await;
        }
    }
}

/// Enables webhooks in Redis if they are disabled.
async fn refresh_enabled_at(run: &RunState<'_>) -> Result<()> {
    let Config { backend, created_at, .. } = run.config;
    let start = Time(run.now().0 - WIPE_DETECTION_MS).max(*created_at);
    run.set_enabled_at(enable_webhooks(backend, start).await?);
    Ok(())
}
