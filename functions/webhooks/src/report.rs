//! The statistics of one run. The field names are documented log fields.

use std::sync::{Mutex, MutexGuard};

use serde::Serialize;

/// Longer than the first few retries, which a deployment of the endpoint may use up.
const MAX_WAIT_SECONDS: u64 = 300;

#[derive(Debug, Default, Clone, PartialEq, Eq, Serialize)]
pub struct Report {
    /// Deliveries that got a 2xx response.
    pub taken: u64,
    /// Failed requests. One event counts once for each attempt.
    pub failed: u64,
    /// Deliveries that were dropped after their last attempt.
    pub given_up: u64,
    /// The greatest age of an undelivered event.
    pub longest_wait_seconds: u64,
    /// The cause of the latest Redis error.
    #[serde(skip)]
    pub(crate) redis_error: Option<String>,
}

/// The report of the run in progress.
#[derive(Default)]
pub(crate) struct SharedReport(Mutex<Report>);

impl SharedReport {
    pub fn lock(&self) -> MutexGuard<'_, Report> {
        self.0.lock().expect("no code panics while it holds the lock")
    }
}

impl Report {
    /// Returns why the operator must be alerted, or `None` if the run was healthy.
    pub fn get_alarm_reason(&self) -> Option<String> {
        if let Some(cause) = &self.redis_error {
            Some(format!("Redis: {cause}"))
        } else if self.given_up > 0 {
            Some(format!("webhooks given up after their last attempt: {}", self.given_up))
        } else {
            let seconds = self.longest_wait_seconds;
            (seconds > MAX_WAIT_SECONDS)
                .then(|| format!("an event has been undelivered for {seconds} s"))
        }
    }
}
