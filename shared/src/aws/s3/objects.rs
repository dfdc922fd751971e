//! HeadObject and DeleteObject.

use std::{
    collections::HashSet,
    fmt::Display,
    time::{Duration, SystemTime},
};

use futures_util::TryStreamExt;
use tokio::time::timeout;

use super::bucket::Bucket;
use crate::{
    Error, Result,
    concurrency::map_concurrently,
    http_client::{self, HttpError, Method, Response, StatusCode},
};

const ATTEMPT_TIMEOUT: Duration = Duration::from_millis(1500);
/// Long enough to tolerate a local clock that is behind S3's.
const SIGNATURE_TTL: Duration = Duration::from_mins(15);
const HEAD_CONCURRENCY: usize = 32;
const MAX_ERROR_BODY_BYTES: usize = 16 * 1024;

impl Bucket {
    /// Returns the subset of `object_keys` that exist in the bucket.
    pub(crate) async fn find_existing_objects(
        &self,
        object_keys: Vec<String>,
    ) -> Result<HashSet<String>> {
        let results = map_concurrently(object_keys, HEAD_CONCURRENCY, |object_key| async move {
            Ok(self.has_object(&object_key).await?.then_some(object_key))
        });
        let existing_keys = results.try_filter_map(async |object_key| Ok(object_key)).try_collect();
        timeout(2 * ATTEMPT_TIMEOUT, existing_keys)
            .await
            .map_err(|_| create_error("S3 did not respond to HeadObject in time"))?
    }

    async fn has_object(&self, object_key: &str) -> Result<bool> {
        match self.send_request(Method::HEAD, object_key).await?.status() {
            StatusCode::OK => Ok(true),
            StatusCode::NOT_FOUND => Ok(false),
            status => Err(create_error(format_args!("S3 HeadObject returned {status}"))),
        }
    }

    /// Also succeeds if the object does not exist.
    pub(crate) async fn delete_object(&self, object_key: &str) -> Result<()> {
        let response = self.send_request(Method::DELETE, object_key).await?;
        let status = response.status();
        if status.is_success() {
            return Ok(());
        }
        // The status is not sufficient, because a missing bucket is also 404.
        match read_error_code(response).await.unwrap_or_default().as_str() {
            "NoSuchKey" => Ok(()),
            code => Err(create_error(format_args!("S3 DeleteObject returned {status} ({code})"))),
        }
    }

    async fn send_request(&self, method: Method, object_key: &str) -> Result<Response> {
        let url = self.build_internal_url(object_key);
        let url = self.signer.presign(&method, url, &[], SystemTime::now(), SIGNATURE_TTL)?;
        let request = self.client.request(method, url).timeout(ATTEMPT_TIMEOUT);
        let result = http_client::send_with_retry(request, |status| status.is_server_error()).await;
        result.map_err(|error| {
            create_error(format_args!("S3 did not respond: {}", HttpError::from(error)))
        })
    }
}

fn create_error(cause: impl Display) -> Error {
    Error::unavailable("The file store is not available. Retry the request.", cause)
}

/// Extracts only `<Code>`, because the rest of an S3 error can quote the request's signature.
async fn read_error_code(response: Response) -> Option<String> {
    let body = http_client::read_body(response, MAX_ERROR_BODY_BYTES).await.ok()?;
    Some(str::from_utf8(&body).ok()?.split_once("<Code>")?.1.split_once('<')?.0.into())
}
