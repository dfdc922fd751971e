//! Presigned upload and download URLs. S3 enforces every header and parameter that is signed.

use std::time::{Duration, SystemTime};

use base64::{Engine, prelude::BASE64_STANDARD};
use chat_rounds_schema::constants::UPLOAD_URL_TTL_SECONDS;

use super::bucket::{Bucket, RequestHost};
use crate::{
    Result,
    aws::sigv4::{append_query_parameter, uri_encode},
    http_client::Method,
    model::{Attachment, PresignedDownload, PresignedUpload, Time},
};

/// An upload must start within this time.
pub const UPLOAD_URL_TTL: Duration = Duration::from_secs(UPLOAD_URL_TTL_SECONDS);
/// A presigned URL cannot be revoked, so this bounds access after a retraction or a reassignment.
const DOWNLOAD_URL_TTL: Duration = Duration::from_mins(1);
/// Browsers treat these as images whatever the content is. SVG is excluded: it can run scripts.
const INLINE_CONTENT_TYPES: [&str; 5] =
    ["image/avif", "image/gif", "image/jpeg", "image/png", "image/webp"];
const OCTET_STREAM: &str = "application/octet-stream";

impl Bucket {
    /// Returns a URL that accepts one upload, with exactly this `size` and `sha256`.
    pub(crate) fn presign_upload(
        &self,
        host: &RequestHost,
        object_key: &str,
        size: u32,
        sha256: &[u8; 32],
        now_ms: u64,
    ) -> Result<PresignedUpload> {
        let (content_length, checksum) = (size.to_string(), BASE64_STANDARD.encode(sha256));
        let headers = [
            ("content-type", OCTET_STREAM),
            ("if-none-match", "*"),
            ("x-amz-checksum-sha256", checksum.as_str()),
        ];
        // Signed but not returned: HTTP clients set it themselves, and browsers forbid scripts to.
        let signed_headers = [headers.as_slice(), &[("content-length", &content_length)]].concat();
        let (url, now) = (self.build_public_url(host, object_key)?, to_system_time(now_ms));
        let url = self.signer.presign(&Method::PUT, url, &signed_headers, now, UPLOAD_URL_TTL)?;
        let headers = headers.map(|(name, value)| (name.to_owned(), value.to_owned()));
        Ok(PresignedUpload { url: url.into(), headers: headers.into() })
    }

    /// Returns a URL that serves the file as an inline image or as a download, and never with a
    /// content type that a browser would execute.
    pub(crate) fn presign_download(
        &self,
        host: &RequestHost,
        attachment: &Attachment<'_>,
        now_ms: u64,
    ) -> Result<PresignedDownload> {
        let (disposition_type, content_type) =
            if INLINE_CONTENT_TYPES.contains(&attachment.content_type) {
                ("inline", attachment.content_type)
            } else {
                ("attachment", OCTET_STREAM)
            };
        let disposition = format_content_disposition(disposition_type, attachment.name);
        let mut url = self.build_public_url(host, attachment.object_key)?;
        append_query_parameter(&mut url, "response-cache-control", "no-store");
        append_query_parameter(&mut url, "response-content-disposition", &disposition);
        append_query_parameter(&mut url, "response-content-type", content_type);
        let now = to_system_time(now_ms);
        let url = self.signer.presign(&Method::GET, url, &[], now, DOWNLOAD_URL_TTL)?;
        // A signature's timestamp is in whole seconds.
        let expires_at = Time((now_ms / 1000 + DOWNLOAD_URL_TTL.as_secs()) * 1000);
        Ok(PresignedDownload { url: url.into(), expires_at })
    }
}

fn to_system_time(epoch_ms: u64) -> SystemTime {
    SystemTime::UNIX_EPOCH + Duration::from_millis(epoch_ms)
}

/// Puts the exact name in `filename*`, and an ASCII fallback in `filename` for clients that read
/// only that (RFC 6266).
fn format_content_disposition(disposition_type: &str, file_name: &str) -> String {
    let is_safe = |c: char| c.is_ascii_alphanumeric() || "-_.()".contains(c);
    let ascii_name = file_name.replace(|c| !is_safe(c), "_");
    let (ascii_name, encoded_name) = (ascii_name.trim_start_matches('.'), uri_encode(file_name));
    format!("{disposition_type}; filename=\"{ascii_name}\"; filename*=UTF-8''{encoded_name}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn content_disposition_escapes_the_file_name() {
        assert_eq!(
            format_content_disposition("attachment", "../é\";\r\n.pdf"),
            "attachment; filename=\"______.pdf\"; filename*=UTF-8''..%2F%C3%A9%22%3B%0D%0A.pdf"
        );
    }
}
