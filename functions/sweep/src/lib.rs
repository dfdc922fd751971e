//! The sweep: the periodic background job. One run has these stages, in order:
//!
//! 1. Fire the timers that are due, such as consultation deadlines.
//! 2. Restore what Redis has lost from the archive, and copy the feed to the archive.
//! 3. Erase users from the archive.
//! 4. Purge what is past retention from Redis, and evict more if memory is short.
//! 5. Delete the queued objects from the bucket.
//! 6. Mark the finished erasures as done.
//! 7. Index, for search, the events that an earlier release archived.
//!
//! Every stage visits the tenants round-robin, one bounded step at a time, so that neither a backlog
//! nor a failure in one tenant delays the others. Every step can be cancelled at the deadline, and
//! can run in two sweeps at once.

mod error;
mod failure_log;
mod report;
mod run;
mod stages;

use std::{sync::Arc, time::Duration};

use chat_rounds_shared::{
    Clock, Settings, SettingsError,
    push_transport::PushTransport,
    service::{Backend, tenants::PendingWork},
};
use tokio::{
    sync::watch,
    time::{Instant, MissedTickBehavior, interval},
};

pub use self::{error::SweepError, report::Report};
use self::{
    failure_log::FailureLog,
    run::SweepRun,
    stages::{ConsumerSettings, archive_and_purge, fire_timers},
};

/// In [`Sweep::run_periodically`], the timeout of one run as a multiple of the period.
const RUN_TIMEOUT_PERIODS: u32 = 60;

pub struct Sweep {
    backend: Backend,
    consumer_settings: ConsumerSettings,
}

impl Sweep {
    /// Validates the settings without connecting.
    pub fn new(settings: &Settings, clock: Clock) -> Result<Self, SettingsError> {
        Ok(Self {
            backend: Backend::new(settings, clock)?,
            consumer_settings: ConsumerSettings::new(settings)?,
        })
    }

    /// Replaces the API Gateway transport, for a process that holds the sockets itself.
    #[must_use]
    pub fn with_push_transport(self, push_transport: Arc<dyn PushTransport>) -> Self {
        Self { backend: self.backend.with_push_transport(push_transport), ..self }
    }

    /// As [`Self::run_with_report`], but discards the report if there was an error.
    pub async fn run(&self, deadline: Instant) -> Result<Report, SweepError> {
        let (report, error) = self.run_with_report(deadline).await;
        error.map_or(Ok(report), Err)
    }

    /// Runs every stage once, stopping at `deadline`. An error skips only the work that depends on
    /// the failed step. Returns the first error.
    pub async fn run_with_report(&self, deadline: Instant) -> (Report, Option<SweepError>) {
        let run = SweepRun::new(&self.backend, deadline);
        // Without a `run_id`, only the comparison with the archive reveals a restore.
        let should_hold = |pending: &PendingWork| {
            self.consumer_settings.may_lack_events(pending) || !pending.has_run_id
        };
        let tenants = fire_timers(&run, Duration::MAX, &should_hold).await;
        archive_and_purge(&run, tenants, &self.consumer_settings).await;
        run.into_result()
    }

    /// Sweeps until the future is dropped. Timers have a loop of their own, so that a slow archive
    /// cannot delay a deadline. `on_result` gets each report of the other stages, and whether they or
    /// the timers before them failed.
    pub async fn run_periodically(
        &self,
        period: Duration,
        on_result: impl Fn(&Report, bool) + Sync,
    ) {
        let (sender, mut latest_timer_result) = watch::channel((Vec::new(), false));
        let start_run =
            || SweepRun::new(&self.backend, Instant::now() + RUN_TIMEOUT_PERIODS * period);
        let should_hold = |pending: &PendingWork| self.consumer_settings.may_lack_events(pending);
        let timer_loop = async {
            let (mut ticks, mut log) = (interval(period), FailureLog::default());
            ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
            loop {
                ticks.tick().await;
                let run = start_run();
                let tenants = fire_timers(&run, period, &should_hold).await;
                let (_, error) = run.into_result();
                sender.send_replace((tenants, error.is_some()));
                log.record_result(error);
            }
        };
        let archive_loop = async {
            let mut log = FailureLog::default();
            while latest_timer_result.changed().await.is_ok() {
                let (tenants, have_timers_failed) = latest_timer_result.borrow_and_update().clone();
                let run = start_run();
                archive_and_purge(&run, tenants, &self.consumer_settings).await;
                let (report, error) = run.into_result();
                on_result(&report, have_timers_failed || error.is_some());
                log.record_result(error);
            }
        };
        tokio::join!(timer_loop, archive_loop);
    }
}
