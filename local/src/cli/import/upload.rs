//! Uploads attachments to their presigned URLs.

use std::time::Duration;

use axum::body::Bytes;
use chat_rounds_shared::{
    concurrency::map_concurrently,
    http_client::{HttpClient, StatusCode},
    model::{ImportUpload, MAX_FILE_BYTES},
};
use futures_util::TryStreamExt;
use tokio::sync::Semaphore;

use super::parse::ParsedLine;
use crate::{cli::retry::send_with_backoff, error::HarnessError};

const UPLOAD_CONCURRENCY: usize = 8;
const UPLOAD_TIMEOUT: Duration = Duration::from_mins(10);

/// Uploads each file from the path in its line. A 403 is no error if another upload succeeds: that
/// URL has expired, and the API will issue a new one.
pub async fn upload_files(
    client: &HttpClient,
    uploads: Vec<(&ParsedLine, ImportUpload)>,
) -> Result<(), HarnessError> {
    // One permit for each byte of file content in memory.
    let memory_budget = &Semaphore::new(MAX_FILE_BYTES as usize);
    let statuses = map_concurrently(uploads, UPLOAD_CONCURRENCY, |(line, upload)| async move {
        upload_file(client, line, &upload, memory_budget)
            .await
            .map_err(|error| HarnessError::Import(format!("line {}: {error}", line.line_number)))
    });
    let statuses: Vec<_> = statuses.try_collect().await?;
    if statuses.iter().all(|&status| status == StatusCode::FORBIDDEN) {
        return Err(HarnessError::Import("the bucket returned 403 for every upload".into()));
    }
    Ok(())
}

async fn upload_file(
    client: &HttpClient,
    line: &ParsedLine,
    ImportUpload { sha256, upload }: &ImportUpload,
    memory_budget: &Semaphore,
) -> Result<StatusCode, String> {
    let file = line.conversation.files().find(|file| hex::encode(file.sha256) == *sha256);
    let file = file.ok_or("the API requested a file that the line does not have")?;
    let _permits = memory_budget.acquire_many(file.size).await.expect("the semaphore stays open");
    let path = &line.file_paths[&file.sha256];
    let content = std::fs::read(path).map_err(|error| format!("cannot read {path:?}: {error}"))?;
    let content = Bytes::from(content);
    let build_request = || {
        let request = client.put(&upload.url).timeout(UPLOAD_TIMEOUT).body(content.clone());
        upload.headers.iter().fold(request, |request, (name, value)| request.header(name, value))
    };
    let response = send_with_backoff(build_request).await;
    match response.map_err(|error| format!("the upload of {path:?} failed: {error}"))?.status() {
        // 412 means that an earlier attempt stored it.
        status @ (StatusCode::OK | StatusCode::PRECONDITION_FAILED | StatusCode::FORBIDDEN) => {
            Ok(status)
        }
        status => Err(format!("the upload of {path:?} returned {status}")),
    }
}
