//! Sends one signed request to `WEBHOOK_URL` and classifies the response.

use std::time::Duration;

use chat_rounds_shared::{
    Clock,
    http_client::{HttpClient, HttpError, StatusCode, Url, header, read_body},
    model::Time,
};
use jiff::fmt::rfc2822::DateTimeParser;
use tokio::time::timeout;

use crate::signature::SigningKeys;

/// Timeout for connecting, sending the request and receiving the response's status.
pub const REQUEST_TIMEOUT: Duration = Duration::from_secs(15);
/// The response body is read, within these limits, only so that the connection can be reused.
const RESPONSE_BODY_TIMEOUT: Duration = Duration::from_millis(500);
const MAX_RESPONSE_BODY_BYTES: usize = 16 * 1024;

/// Statuses which mean that the endpoint is healthy but rejects this particular event.
const EVENT_REJECTION_STATUSES: [StatusCode; 4] = [
    StatusCode::BAD_REQUEST,
    StatusCode::CONFLICT,
    StatusCode::PAYLOAD_TOO_LARGE,
    StatusCode::UNPROCESSABLE_ENTITY,
];

pub struct Endpoint {
    url: Url,
    signing_keys: SigningKeys,
    client: HttpClient,
    clock: Clock,
}

/// A request that did not get a 2xx response.
pub struct DeliveryError {
    /// For the log. Excludes the response body, which may quote the event.
    pub cause: String,
    /// Whether the status is one of [`EVENT_REJECTION_STATUSES`].
    pub is_event_rejection: bool,
    /// The time that the `Retry-After` header specifies.
    pub retry_after: Option<Time>,
}

impl Endpoint {
    pub fn new(url: Url, signing_keys: SigningKeys, client: HttpClient, clock: Clock) -> Self {
        Self { url, signing_keys, client, clock }
    }

    pub async fn send_request(&self, webhook_id: &str, body: String) -> Result<(), DeliveryError> {
        let epoch_seconds = self.clock.now() / 1000;
        let signature = self.signing_keys.sign_request(webhook_id, epoch_seconds, &body);
        let request = (self.client.post(self.url.clone()).timeout(REQUEST_TIMEOUT))
            .header(header::CONTENT_TYPE, "application/json; charset=utf-8")
            .header("webhook-id", webhook_id)
            .header("webhook-timestamp", epoch_seconds)
            .header("webhook-signature", signature);
        let response = request.body(body).send().await.map_err(|error| DeliveryError {
            cause: HttpError::from(error).to_string(),
            is_event_rejection: false,
            retry_after: None,
        })?;
        let status = response.status();
        let retry_after = (response.headers().get(header::RETRY_AFTER))
            .and_then(|value| parse_retry_after(value.to_str().ok()?, Time(self.clock.now())));
        let _ = timeout(RESPONSE_BODY_TIMEOUT, read_body(response, MAX_RESPONSE_BODY_BYTES)).await;
        if status.is_success() {
            return Ok(());
        }
        Err(DeliveryError {
            cause: format!("the webhook endpoint returned {}", status.as_u16()),
            is_event_rejection: EVENT_REJECTION_STATUSES.contains(&status),
            retry_after,
        })
    }
}

/// The header's value is a number of seconds or an HTTP date.
fn parse_retry_after(value: &str, now: Time) -> Option<Time> {
    let epoch_ms = match value.parse::<f64>() {
        Ok(seconds) => now.0.saturating_add((seconds * 1000.0) as u64),
        Err(_) => {
            let date = DateTimeParser::new().parse_timestamp(value).ok()?;
            date.as_millisecond().try_into().ok()?
        }
    };
    Some(Time(epoch_ms))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn retry_after_accepts_seconds_or_a_date() {
        for (value, expected) in [
            ("120", Some(121_000)),
            ("0.5", Some(1500)),
            ("-5", Some(1000)),
            ("1e300", Some(u64::MAX)),
            ("Fri, 02 Jan 1970 00:00:00 GMT", Some(86_400_000)),
            ("Wed, 31 Dec 1969 00:00:00 GMT", None),
            ("soon", None),
        ] {
            assert_eq!(parse_retry_after(value, Time(1000)), expected.map(Time), "{value}");
        }
    }
}
