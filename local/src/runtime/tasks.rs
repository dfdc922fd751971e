//! The background tasks that a Lambda deployment runs on a schedule, and their metrics.

use std::{sync::Arc, time::Duration};

use chat_rounds_shared::{App, service::tenants::check_health};
use chat_rounds_sweep::Sweep;
use chat_rounds_webhooks::Webhooks;
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use crate::monitoring::Metrics;

const SWEEP_PERIOD: Duration = Duration::from_secs(1);
/// Long enough for every tenant with a backlog to have been visited.
const WEBHOOK_REPORT_PERIOD: Duration = Duration::from_secs(5);

/// Runs until it is dropped.
pub async fn run_sweep(sweep: Sweep, metrics: Arc<Metrics>) {
    sweep
        .run_periodically(SWEEP_PERIOD, |report, has_failed| {
            metrics.record_sweep(report, has_failed)
        })
        .await;
}

/// After `shutdown` is cancelled, waits for the requests in flight.
pub async fn run_webhooks(webhooks: Webhooks, metrics: Arc<Metrics>, shutdown: CancellationToken) {
    let record_reports = async {
        loop {
            sleep(WEBHOOK_REPORT_PERIOD).await;
            metrics.record_webhooks(&webhooks.take_report());
        }
    };
    tokio::select! {
        _ = webhooks.run(shutdown.cancelled()) => {}
        () = record_reports => {}
    }
}

pub async fn log_external_redis_status(app: App) {
    match check_health(&app.backend).await {
        Ok(()) => tracing::info!("using the Redis at REDIS_URL"),
        Err(error) => tracing::warn!(
            cause = error.cause(),
            "the Redis at REDIS_URL does not respond; requests get 503 until it does"
        ),
    }
}
