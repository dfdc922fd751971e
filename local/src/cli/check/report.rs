//! Runs the steps, and prints a line for each, with advice when one fails.

use std::{process::ExitCode, time::Instant};

use crate::cli::output::print_line;

pub struct Step {
    pub name: &'static str,
    /// Printed for a failure that has no advice of its own.
    pub advice: &'static str,
}

/// Why a step did not pass.
pub enum StepError {
    /// The deployment omits an optional feature. This does not count as a failure.
    NotDeployed {
        message: &'static str,
    },
    Failed {
        message: String,
        advice: Option<&'static str>,
    },
}

pub type StepResult<T = ()> = Result<T, StepError>;

impl StepError {
    pub fn failed(message: impl Into<String>) -> Self {
        Self::Failed { message: message.into(), advice: None }
    }
}

pub fn ensure(condition: bool, failure_message: &str) -> StepResult {
    if condition { Ok(()) } else { Err(StepError::failed(failure_message)) }
}

pub struct Report {
    failure_count: usize,
}

impl Report {
    pub fn start(conversation_id: &str) -> Self {
        print_sanitized(&format!("Checking with the consultation {conversation_id}"));
        Self { failure_count: 0 }
    }

    /// Returns whether `check` passed.
    pub async fn run_step(&mut self, step: Step, check: impl Future<Output = StepResult>) -> bool {
        let started_at = Instant::now();
        let result = check.await;
        let (status, details) = match &result {
            Ok(()) => ("ok", vec![]),
            Err(StepError::NotDeployed { message }) => ("absent", vec![*message]),
            Err(StepError::Failed { message, advice }) => {
                self.failure_count += 1;
                ("FAILED", vec![message.as_str(), advice.unwrap_or(step.advice)])
            }
        };
        let elapsed_ms = started_at.elapsed().as_millis();
        print_sanitized(&format!("{status:7} {:22} {elapsed_ms:5} ms", step.name));
        for detail in details {
            print_sanitized(&format!("{:7} {detail}", ""));
        }
        result.is_ok()
    }

    pub fn finish(self) -> ExitCode {
        if self.failure_count == 0 {
            print_sanitized("The deployment works.");
            ExitCode::SUCCESS
        } else {
            print_sanitized(&format!("Steps that failed: {}.", self.failure_count));
            ExitCode::FAILURE
        }
    }
}

/// Replaces control characters, since `line` can contain text from the server.
fn print_sanitized(line: &str) {
    // A write error must not prevent the consultation from being erased.
    let _ = print_line(&line.replace(char::is_control, " "));
}
