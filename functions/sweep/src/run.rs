//! The state that the stages of one run share: the deadline, the report and the first error.

use std::sync::{Mutex, MutexGuard, OnceLock};

use chat_rounds_shared::{
    Result,
    concurrency::map_concurrently,
    service::{Backend, tenants::PendingWork},
};
use futures_util::{StreamExt, future::ready};
use tokio::time::{Instant, timeout_at};

use crate::{error::SweepError, report::Report};

/// Together, these two limits bound a run's memory.
pub const TENANT_CONCURRENCY: usize = 16;
const STEP_CONCURRENCY_PER_TENANT: usize = 16;

/// A tenant, with its pending work as the run last read it.
#[derive(Clone)]
pub struct TenantWork {
    pub name: String,
    pub pending: PendingWork,
    /// Whether its due timers wait for the comparison with the archive.
    pub has_held_timers: bool,
}

pub struct SweepRun<'a> {
    pub backend: &'a Backend,
    deadline: Instant,
    report: Mutex<Report>,
    first_error: OnceLock<SweepError>,
}

impl<'a> SweepRun<'a> {
    pub fn new(backend: &'a Backend, deadline: Instant) -> Self {
        let report = Mutex::new(Report { finished: true, ..Report::default() });
        Self { backend, deadline, report, first_error: OnceLock::new() }
    }

    pub fn into_result(self) -> (Report, Option<SweepError>) {
        let report = *self.lock_report();
        (report, self.first_error.into_inner())
    }

    pub fn lock_report(&self) -> MutexGuard<'_, Report> {
        self.report.lock().expect("no code panics while it holds the lock")
    }

    /// Cancels `stage` after three quarters of the remaining time, so that a backlog or an
    /// unreachable shard leaves time for the later stages.
    pub async fn run_stage<T>(&self, stage: impl Future<Output = T>) -> Option<T> {
        let reserved_time = self.deadline.saturating_duration_since(Instant::now()) / 4;
        self.run_until(self.deadline - reserved_time, stage).await
    }

    /// Cancels `stage` at the run's deadline.
    pub async fn run_until_deadline<T>(&self, stage: impl Future<Output = T>) -> Option<T> {
        self.run_until(self.deadline, stage).await
    }

    async fn run_until<T>(&self, deadline: Instant, stage: impl Future<Output = T>) -> Option<T> {
        let output = timeout_at(deadline, stage).await.ok();
        self.lock_report().finished &= output.is_some();
        output
    }

    /// Runs `step` on each of one tenant's `items`, and adds the counts that it returns to the
    /// report's `counter`. Returns their sum, or `None` if a step failed.
    pub async fn run_steps<'i, Item: Sync, Step: Future<Output = Result<u64>> + Send>(
        &self,
        tenant: &str,
        items: &'i [Item],
        step: impl FnMut(&'i Item) -> Step + Send,
        counter: fn(&mut Report) -> &mut u64,
    ) -> Option<u64> {
        let results = map_concurrently(items, STEP_CONCURRENCY_PER_TENANT, step);
        let add_result = |sum: Option<u64>, result| {
            let count = self.check_result(tenant, result);
            *counter(&mut self.lock_report()) += count.unwrap_or(0);
            ready(sum.zip(count).map(|(sum, count)| sum + count))
        };
        results.fold(Some(0), add_result).await
    }

    pub fn record_error(&self, error: impl Into<SweepError>) {
        _ = self.first_error.set(error.into());
    }

    pub fn record_tenant_error(&self, tenant: &str, error: impl Into<SweepError>) {
        self.record_error(SweepError::Tenant { tenant: tenant.into(), error: error.into().into() });
    }

    /// Returns the value, or records the error for `tenant` and returns `None`.
    pub fn check_result<T>(&self, tenant: &str, result: Result<T>) -> Option<T> {
        result.map_err(|error| self.record_tenant_error(tenant, error)).ok()
    }
}

/// Runs `step` once for each tenant, and collects the outputs that are `Some`.
pub async fn filter_map_tenants<Tenants, Step, Output>(
    tenants: Tenants,
    step: impl FnMut(Tenants::Item) -> Step + Send,
) -> Vec<Output>
where
    Tenants: IntoIterator<IntoIter: Send>,
    Step: Future<Output = Option<Output>> + Send,
{
    map_concurrently(tenants, TENANT_CONCURRENCY, step).filter_map(ready).collect().await
}
