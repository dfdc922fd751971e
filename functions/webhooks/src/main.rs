use std::{process::ExitCode, time::Duration};

use chat_rounds_shared::{Clock, SettingsError, lambda};
use chat_rounds_webhooks::Webhooks;
use lambda_runtime::{LambdaEvent, Runtime, service_fn};
use serde::de::IgnoredAny;
use tokio::time::sleep;

/// The function is invoked every 60 s, so consecutive runs overlap slightly and leave no gap.
const MAX_RUN_DURATION: Duration = Duration::from_secs(62);

fn main() -> ExitCode {
    lambda::run_function(async |settings| {
        let webhooks = &Webhooks::new(settings, Clock::system())?
            .ok_or(SettingsError::new("WEBHOOK_URL", "must be set for the webhooks function"))?;
        let handle_invocation = |event: LambdaEvent<IgnoredAny>| async move {
            // Reserves a quarter of the invocation's time for the requests in flight.
            let duration = lambda::get_remaining_time(&event.context)
                .map_or(MAX_RUN_DURATION, |remaining| MAX_RUN_DURATION.min(remaining * 3 / 4));
            let report = webhooks.run(sleep(duration)).await;
            tracing::info!(
                target: "chat_rounds",
                request_id = event.context.request_id,
                taken = report.taken,
                failed = report.failed,
                given_up = report.given_up,
                longest_wait_seconds = report.longest_wait_seconds,
                "posted"
            );
            report.get_alarm_reason().map_or(Ok(report), Err)
        };
        Runtime::new(service_fn(handle_invocation)).run().await
    })
}
