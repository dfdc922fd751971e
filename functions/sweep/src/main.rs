use std::{process::ExitCode, time::Duration};

use chat_rounds_shared::{Clock, lambda};
use chat_rounds_sweep::Sweep;
use lambda_runtime::{LambdaEvent, Runtime, service_fn};
use serde::de::IgnoredAny;
use tokio::time::Instant;

/// The function is invoked every 60 s.
const MAX_RUN_DURATION: Duration = Duration::from_secs(55);

fn main() -> ExitCode {
    lambda::run_function(async |settings| {
        let sweep = &Sweep::new(settings, Clock::system())?;
        let handle_invocation = |event: LambdaEvent<IgnoredAny>| async move {
            // Reserves a tenth of the invocation's time for logging and the response.
            let duration = lambda::get_remaining_time(&event.context)
                .map_or(MAX_RUN_DURATION, |remaining| MAX_RUN_DURATION.min(remaining * 9 / 10));
            let (report, error) = sweep.run_with_report(Instant::now() + duration).await;
            tracing::info!(
                target: "chat_rounds",
                request_id = event.context.request_id,
                report.closed,
                report.restored,
                report.archived,
                report.deleted,
                report.evicted,
                report.files_deleted,
                report.finished,
                // A CloudWatch metric filter reads this field, and would parse a dot as nesting.
                unarchived_seconds = report.unarchived_seconds,
                "swept"
            );
            error.map_or(Ok(report), |error| Err(error.to_string()))
        };
        Runtime::new(service_fn(handle_invocation)).run().await
    })
}
