//! Verifies AWS Signature Version 4, independently of the library that the product signs with.

use aws_lc_rs::{digest, hmac};
use axum::http::request::Parts;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

pub const ACCESS_KEY_ID: &str = "ASIATESTKEY";
pub const SECRET_ACCESS_KEY: &str = "a/secret+for/tests";
pub const SESSION_TOKEN: &str = "a+session/token==";
pub const REGION: &str = "eu-west-1";

const SIGNED_HEADERS: [&str; 3] = ["host", "x-amz-date", "x-amz-security-token"];
const PATH_ENCODE_SET: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~').remove(b'/');

/// Returns whether `Authorization` equals the header that botocore would compute for `execute-api`.
pub fn has_valid_signature(request: &Parts, body: &[u8]) -> bool {
    let get_header = |name| request.headers.get(name).map_or("", |value| value.to_str().unwrap());
    let (time, signed_headers) = (get_header("x-amz-date"), SIGNED_HEADERS.join(";"));
    let scope = format!("{}/{REGION}/execute-api/aws4_request", time.get(..8).unwrap_or_default());

    // The canonical path is percent-encoded twice: once in the request, and again here.
    let path = utf8_percent_encode(request.uri.path(), PATH_ENCODE_SET);
    let canonical_headers =
        SIGNED_HEADERS.map(|name| format!("{name}:{}\n", get_header(name))).concat();
    let canonical_request = format!(
        "{}\n{path}\n\n{canonical_headers}\n{signed_headers}\n{}",
        request.method,
        compute_sha256(body)
    );
    let string_to_sign = format!(
        "AWS4-HMAC-SHA256\n{time}\n{scope}\n{}",
        compute_sha256(canonical_request.as_bytes())
    );

    let key = scope.split('/').fold(format!("AWS4{SECRET_ACCESS_KEY}").into_bytes(), compute_hmac);
    let signature = hex::encode(compute_hmac(key, &string_to_sign));
    let expected = format!(
        "AWS4-HMAC-SHA256 Credential={ACCESS_KEY_ID}/{scope}, SignedHeaders={signed_headers}, Signature={signature}"
    );
    get_header("authorization") == expected && get_header("x-amz-security-token") == SESSION_TOKEN
}

fn compute_hmac(key: Vec<u8>, text: &str) -> Vec<u8> {
    hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, &key), text.as_bytes()).as_ref().into()
}

fn compute_sha256(bytes: &[u8]) -> String {
    hex::encode(digest::digest(&digest::SHA256, bytes))
}
