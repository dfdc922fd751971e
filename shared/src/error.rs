//! The API's error type, with its machine-readable codes and their HTTP statuses.

use std::{borrow::Cow, fmt::Display};

use axum::http::StatusCode;
use serde::Serialize;
use utoipa::ToSchema;

/// `Retry-After` of a 503 is random up to this, so that clients do not all retry at once.
const MAX_RETRY_JITTER_MS: u64 = 3000;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Code {
    InvalidRequest,
    InvalidCursor,
    Unauthorized,
    TokenExpired,
    LoginReplaced,
    Forbidden,
    NotFound,
    MethodNotAllowed,
    IdReused,
    WrongRecipient,
    ConversationClosed,
    RoundsExhausted,
    TurnFull,
    GrantLimit,
    AssignmentChanged,
    AssignmentLimit,
    FileMissing,
    TooLarge,
    RateLimited,
    Unavailable,
}

impl Code {
    pub fn status(self) -> StatusCode {
        match self {
            Self::InvalidRequest | Self::InvalidCursor => StatusCode::BAD_REQUEST,
            Self::Unauthorized | Self::TokenExpired | Self::LoginReplaced => {
                StatusCode::UNAUTHORIZED
            }
            Self::Forbidden => StatusCode::FORBIDDEN,
            Self::NotFound => StatusCode::NOT_FOUND,
            Self::MethodNotAllowed => StatusCode::METHOD_NOT_ALLOWED,
            Self::IdReused
            | Self::WrongRecipient
            | Self::ConversationClosed
            | Self::RoundsExhausted
            | Self::FileMissing
            | Self::TurnFull
            | Self::AssignmentChanged
            | Self::AssignmentLimit
            | Self::GrantLimit => StatusCode::CONFLICT,
            Self::TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
            Self::RateLimited => StatusCode::TOO_MANY_REQUESTS,
            Self::Unavailable => StatusCode::SERVICE_UNAVAILABLE,
        }
    }
}

impl Display for Code {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(formatter)
    }
}

#[derive(Debug, Clone, thiserror::Error)]
#[error("{detail}")]
pub struct Error {
    pub code: Code,
    pub(crate) detail: Cow<'static, str>,
    pub(crate) retry_after_seconds: Option<u64>,
    cause: Option<String>,
}

impl Error {
    /// `detail` is sent to the client, so it must contain no token and no message text.
    pub fn new(code: Code, detail: impl Into<Cow<'static, str>>) -> Self {
        Self { code, detail: detail.into(), retry_after_seconds: None, cause: None }
    }

    /// A 503 with `Retry-After`. The client receives `detail`; `cause` is only logged.
    pub fn unavailable(detail: &'static str, cause: impl Display) -> Self {
        Self { cause: Some(cause.to_string()), ..Self::new(Code::Unavailable, detail) }
            .with_retry_after(fastrand::u64(..MAX_RETRY_JITTER_MS))
    }

    /// A 503 for a Redis reply or a stored record that cannot be decoded.
    pub fn decode(cause: impl Display) -> Self {
        // Truncated, because the redis crate's message goes on to quote the data in parentheses.
        let cause: String = cause.to_string().chars().take_while(|&c| c != '(').take(60).collect();
        Self::unavailable("The data in Redis cannot be decoded.", cause)
    }

    /// Sets `Retry-After` to `delay_ms`, rounded up to whole seconds and at least 1.
    #[must_use]
    pub fn with_retry_after(self, delay_ms: u64) -> Self {
        Self { retry_after_seconds: Some(delay_ms.div_ceil(1000).max(1)), ..self }
    }

    /// The internal cause, which is logged and never sent to the client.
    pub fn cause(&self) -> Option<&str> {
        self.cause.as_deref()
    }

    /// Returns the internal cause, or else the code and the detail, for the log of background work.
    pub fn describe_for_log(&self) -> String {
        self.cause.clone().unwrap_or_else(|| format!("{}: {}", self.code, self.detail))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn retry_after_rounds_up_to_at_least_one_second() {
        for (delay_ms, expected_seconds) in [(0, 1), (1, 1), (1000, 1), (1001, 2)] {
            let error = Error::new(Code::RateLimited, "").with_retry_after(delay_ms);
            assert_eq!(error.retry_after_seconds, Some(expected_seconds), "{delay_ms} ms");
        }
    }

    #[test]
    fn log_description_falls_back_to_the_code_and_the_detail() {
        assert_eq!(Error::unavailable("Try again.", "timed out").describe_for_log(), "timed out");
        let error = Error::new(Code::NotFound, "No such conversation.");
        assert_eq!(error.describe_for_log(), "not_found: No such conversation.");
    }

    #[test]
    fn decode_error_omits_quoted_data() {
        let error = Error::decode("Incompatible type (value was \"my ear hurts\")");
        assert_eq!(error.code, Code::Unavailable);
        assert_eq!(error.cause(), Some("Incompatible type "));
    }
}
