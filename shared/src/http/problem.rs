//! Converts an [`Error`] into an RFC 9457 problem response.

use axum::{
    Json,
    http::{HeaderValue, StatusCode, header},
    response::{IntoResponse, Response},
};
use serde::Serialize;
use utoipa::ToSchema;

use crate::{Code, Error};

pub(super) const PROBLEM_MEDIA_TYPE: &str = "application/problem+json";

/// An error response. If `code` is unknown to the client, it should act on `status`.
#[derive(Serialize, ToSchema)]
pub struct Problem<'a> {
    status: u16,
    /// One of `Code`, or a code that is newer than this document.
    #[schema(value_type = String)]
    code: Code,
    title: &'a str,
    /// Names the cause, the field and the limit.
    detail: &'a str,
}

impl IntoResponse for Error {
    fn into_response(self) -> Response {
        let status = self.code.status();
        let title = status.canonical_reason().unwrap_or_default();
        let problem =
            Problem { status: status.as_u16(), code: self.code, title, detail: &self.detail };
        let mut response =
            (status, [(header::CONTENT_TYPE, PROBLEM_MEDIA_TYPE)], Json(problem)).into_response();
        if let Some(seconds) = self.retry_after_seconds {
            response.headers_mut().insert(header::RETRY_AFTER, seconds.into());
        }
        if status == StatusCode::UNAUTHORIZED {
            response
                .headers_mut()
                .insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        }
        // The access log reads it from here.
        response.extensions_mut().insert(self);
        response
    }
}
