//! The extractor for a JSON request body.

use std::time::Duration;

use axum::{
    body::{Body, HttpBody},
    extract::{FromRequest, Request},
};
use bytes::Bytes;
use http_body_util::{BodyExt, LengthLimitError, Limited};
use serde::{Deserialize, de::DeserializeOwned};
use tokio::time::timeout;

use super::{
    audit,
    serde_errors::{format_field_path, invalid_value_error},
};
use crate::{
    Code, Error, Result,
    model::{JsonObject, SizeLimits},
};

const MAX_BODY_BYTES: usize = 256 * 1024;
const READ_TIMEOUT: Duration = Duration::from_secs(10);

/// Parses the body as a JSON object, regardless of `Content-Type`. An empty body is read as `{}`.
pub struct JsonBody<T>(pub T);

/// A body or a query that must have no fields.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NoFields {}

impl SizeLimits for NoFields {}

impl<T: DeserializeOwned + SizeLimits, S: Sync> FromRequest<S> for JsonBody<T> {
    type Rejection = Error;

    async fn from_request(request: Request, _: &S) -> Result<Self> {
        let (parts, body) = request.into_parts();
        let bytes = read_body(body).await?;
        let text = str::from_utf8(&bytes).map_err(|error| {
            let offset = error.valid_up_to();
            let detail = format!("The request's body must be UTF-8, and byte {offset} is not.");
            Error::new(Code::InvalidRequest, detail)
        })?;
        // Windows tools write a byte order mark at the start of a file.
        let text = text.trim_start_matches('\u{feff}');
        let json = if text.trim_ascii().is_empty() { "{}" } else { text };
        audit::record_body(&parts.extensions, json);
        let value: T = parse_json_object(json, "The request's body")?;
        value.check_size_limits()?;
        Ok(Self(value))
    }
}

async fn read_body(mut body: Body) -> Result<Bytes> {
    if body.size_hint().lower() <= MAX_BODY_BYTES as u64 {
        match timeout(READ_TIMEOUT, Limited::new(&mut body, MAX_BODY_BYTES).collect()).await {
            Ok(Ok(collected)) => return Ok(collected.to_bytes()),
            Ok(Err(error)) if error.is::<LengthLimitError>() => {}
            _ => {
                let detail = "The request's body was not received completely within 10 s.";
                return Err(Error::new(Code::InvalidRequest, detail));
            }
        }
    }
    // If the connection were closed while the client is still sending, it would not get the 413.
    let drain_body = async move { while let Some(Ok(_)) = body.frame().await {} };
    tokio::spawn(timeout(READ_TIMEOUT, drain_body));
    Err(Error::new(Code::TooLarge, "A request's body may be at most 256 KiB (262144 bytes)."))
}

/// An error names the invalid field, or else starts with `subject`. It never quotes a value.
pub fn parse_json_object<T: DeserializeOwned>(json: &str, subject: &str) -> Result<T> {
    match serde_json::from_str(json) {
        Ok(JsonObject(value)) => Ok(value),
        Err(error) => Err(convert_parse_error::<T>(json, subject, &error)),
    }
}

/// Parses `json` a second time to locate `error`, so that valid requests do not pay for tracking
/// the field path.
fn convert_parse_error<T: DeserializeOwned>(
    json: &str,
    subject: &str,
    error: &serde_json::Error,
) -> Error {
    let mut deserializer = serde_json::Deserializer::from_str(json);
    let location = serde_path_to_error::deserialize::<_, JsonObject<T>>(&mut deserializer)
        .err()
        .and_then(|error| format_field_path(error.path()))
        .map_or_else(|| subject.into(), |path| format!("`{path}`"));
    let message = error.to_string();
    if error.is_data() {
        let message = message.rsplit_once(" at line ").map_or(&*message, |(message, _)| message);
        invalid_value_error(&location, message)
    } else {
        Error::new(Code::InvalidRequest, format!("{location} is not valid JSON: {message}."))
    }
}
