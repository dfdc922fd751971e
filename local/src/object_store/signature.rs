//! Verifies a presigned URL by signing the same request again and comparing the signatures.

use std::{
    collections::HashMap,
    time::{Duration, SystemTime},
};

use aws_lc_rs::constant_time::verify_slices_are_equal;
use axum::http::request::Parts;
use chat_rounds_shared::{aws::sigv4::Signer, http_client::Url};
use jiff::{civil::DateTime, tz::TimeZone};

use super::error::S3Error;

const SIGNATURE_PARAMETER: &str = "X-Amz-Signature";

pub fn verify_presigned_url(signer: &Signer, request: &Parts) -> Result<(), S3Error> {
    let expires_at = verify_signature(signer, request).ok_or(S3Error::AccessDenied)?;
    if SystemTime::now() < expires_at { Ok(()) } else { Err(S3Error::Expired) }
}

/// Returns when the URL expires, or `None` if its signature is missing or invalid.
fn verify_signature(signer: &Signer, request: &Parts) -> Option<SystemTime> {
    let get_header = |name: &str| request.headers.get(name)?.to_str().ok();
    let url = Url::parse(&format!("http://{}{}", get_header("host")?, request.uri)).ok()?;
    // `Url` normalizes the path, but the path as sent is what names the object.
    if url.path() != request.uri.path() {
        return None;
    }
    let (sigv4_parameters, other_parameters): (Vec<_>, Vec<_>) =
        url.query_pairs().partition(|(name, _)| name.starts_with("X-Amz-"));
    let sigv4_parameters: HashMap<_, _> = sigv4_parameters.into_iter().collect();

    let signed_at = parse_amz_date(sigv4_parameters.get("X-Amz-Date")?)?;
    let ttl = Duration::from_secs(sigv4_parameters.get("X-Amz-Expires")?.parse().ok()?);
    let header_names = sigv4_parameters.get("X-Amz-SignedHeaders")?.split(';');
    let headers: Vec<_> =
        header_names.map(|name| Some((name, get_header(name)?))).collect::<Option<_>>()?;
    let mut unsigned_url = url.clone();
    unsigned_url.query_pairs_mut().clear().extend_pairs(other_parameters);

    let signed_url =
        signer.presign(&request.method, unsigned_url, &headers, signed_at, ttl).ok()?;
    let (_, expected) = signed_url.query_pairs().find(|(name, _)| name == SIGNATURE_PARAMETER)?;
    let actual = sigv4_parameters.get(SIGNATURE_PARAMETER)?;
    verify_slices_are_equal(expected.as_bytes(), actual.as_bytes()).ok()?;
    Some(signed_at + ttl)
}

fn parse_amz_date(text: &str) -> Option<SystemTime> {
    let date_time = DateTime::strptime("%Y%m%dT%H%M%SZ", text).ok()?;
    let seconds = TimeZone::UTC.to_timestamp(date_time).ok()?.as_second().try_into().ok()?;
    Some(SystemTime::UNIX_EPOCH + Duration::from_secs(seconds))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn amz_date_is_utc_and_not_before_the_epoch() {
        let expected = SystemTime::UNIX_EPOCH + Duration::from_secs(86_400 + 3600 + 120 + 3);
        assert_eq!(parse_amz_date("19700102T010203Z"), Some(expected));
        for invalid in ["", "19691231T235959Z", "19701301T000000Z", "1970-01-02T01:02:03Z"] {
            assert_eq!(parse_amz_date(invalid), None, "{invalid}");
        }
    }
}
