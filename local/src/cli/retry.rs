//! Retries for the commands that send many requests to another server.

use std::time::Duration;

use chat_rounds_shared::http_client::{HttpError, RequestBuilder, Response, header};
use tokio::time::{Instant, sleep};

const MIN_DELAY: Duration = Duration::from_millis(250);
const MAX_DELAY: Duration = Duration::from_secs(30);
const TRANSIENT_STATUSES: [u16; 5] = [429, 500, 502, 503, 504];
/// A server that keeps returning a transient status for this long is not just busy.
const MAX_RETRY_PERIOD: Duration = Duration::from_mins(10);
/// Few, so that a mistyped URL is reported within seconds.
const MAX_TRANSPORT_RETRIES: usize = 5;

/// Sends the idempotent request that `build_request` returns. Retries a transport error or a
/// transient status with exponential backoff, or after `Retry-After` if that is longer.
pub async fn send_with_backoff(
    build_request: impl Fn() -> RequestBuilder,
) -> Result<Response, HttpError> {
    let deadline = Instant::now() + MAX_RETRY_PERIOD;
    let (mut backoff, mut transport_retry_count) = (MIN_DELAY, 0);
    loop {
        let delay = match build_request().send().await {
            Ok(response)
                if TRANSIENT_STATUSES.contains(&response.status().as_u16())
                    && Instant::now() < deadline =>
            {
                if backoff == MAX_DELAY {
                    eprintln!("The server keeps returning {}. Retrying.", response.status());
                }
                backoff.max(parse_retry_after(&response).unwrap_or_default())
            }
            Err(_) if transport_retry_count < MAX_TRANSPORT_RETRIES => {
                transport_retry_count += 1;
                backoff
            }
            result => return Ok(result?),
        };
        sleep(delay.min(MAX_RETRY_PERIOD)).await;
        backoff = (backoff * 2).min(MAX_DELAY);
    }
}

fn parse_retry_after(response: &Response) -> Option<Duration> {
    let seconds = response.headers().get(header::RETRY_AFTER)?.to_str().ok()?.parse().ok()?;
    Some(Duration::from_secs(seconds))
}
