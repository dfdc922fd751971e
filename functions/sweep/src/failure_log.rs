//! Logs a persistent failure when it begins and when it ends, rather than on every run.

use crate::error::SweepError;

#[derive(Default)]
pub struct FailureLog {
    previous_cause: Option<String>,
}

impl FailureLog {
    pub fn record_result(&mut self, error: Option<SweepError>) {
        let cause = error.map(|error| error.to_string());
        match &cause {
            _ if cause == self.previous_cause => {}
            Some(cause) => tracing::error!(cause, "the sweep failed and will be retried"),
            None => tracing::info!("the sweep recovered"),
        }
        self.previous_cause = cause;
    }
}
