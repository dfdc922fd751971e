//! The state that the dispatcher and the tenant workers share during one run.

use std::{
    sync::{
        MutexGuard,
        atomic::{AtomicU32, AtomicU64, Ordering},
    },
    time::Duration,
};

use chat_rounds_shared::{Error, model::Time};
use tokio_util::sync::CancellationToken;

use crate::{
    config::Config,
    permits::PermitPool,
    report::{Report, SharedReport},
};

const MIN_IDLE_POLL_INTERVAL: Duration = Duration::from_millis(500);
/// The total for the workers that have nothing due. With many of them, each polls less often.
const MAX_IDLE_POLLS_PER_SECOND: u32 = 1000;

pub struct RunState<'a> {
    pub config: &'a Config,
    pub permits: PermitPool,
    /// Cancelled when the run must start no more requests.
    pub shutdown: CancellationToken,
    worker_count: AtomicU32,
    enabled_at: AtomicU64,
    report: &'a SharedReport,
}

impl<'a> RunState<'a> {
    pub fn new(config: &'a Config, report: &'a SharedReport) -> Self {
        Self {
            config,
            permits: PermitPool::default(),
            shutdown: CancellationToken::new(),
            worker_count: AtomicU32::new(0),
            enabled_at: AtomicU64::new(0),
            report,
        }
    }

    pub fn now(&self) -> Time {
        Time(self.config.clock.now())
    }

    /// Returns when webhooks were enabled in Redis. Earlier events are not delivered.
    pub fn get_enabled_at(&self) -> Time {
        Time(self.enabled_at.load(Ordering::Relaxed))
    }

    pub fn set_enabled_at(&self, enabled_at: Time) {
        self.enabled_at.store(enabled_at.0, Ordering::Relaxed);
    }

    pub fn set_worker_count(&self, worker_count: usize) {
        self.worker_count.store(worker_count as u32, Ordering::Relaxed);
    }

    pub fn get_idle_poll_interval(&self) -> Duration {
        let worker_count = self.worker_count.load(Ordering::Relaxed);
        MIN_IDLE_POLL_INTERVAL
            .max(Duration::from_secs(1) * worker_count / MAX_IDLE_POLLS_PER_SECOND)
    }

    /// Whether there are so many workers that each polls less often than it should.
    pub fn has_too_many_workers(&self) -> bool {
        self.get_idle_poll_interval() > MIN_IDLE_POLL_INTERVAL
    }

    pub fn lock_report(&self) -> MutexGuard<'_, Report> {
        self.report.lock()
    }

    /// Logs the error unless it has the same cause as the previous one, since an outage fails
    /// every tenant in the same way.
    pub fn record_redis_error(&self, error: &Error) {
        let cause = error.describe_for_log();
        let previous_cause = self.lock_report().redis_error.replace(cause.clone());
        if previous_cause.as_ref() != Some(&cause) {
            tracing::error!(cause, "webhook dispatch failed on Redis and will be retried");
        }
    }
}
