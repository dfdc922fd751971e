//! Uploads and downloads. Each holds one chunk of its object in memory at a time.

use std::{
    fs::File,
    io::{self, Read},
    time::Duration,
};

use aws_lc_rs::digest::{Context, SHA256};
use axum::{
    body::{Body, Bytes},
    http::{StatusCode, header, request::Parts},
    response::{IntoResponse, Response},
};
use base64::{Engine, prelude::BASE64_STANDARD};
use futures_util::stream;
use http_body_util::BodyExt;
use tokio::time::timeout;

use super::{
    disk::{ObjectFile, run_blocking, write_chunk},
    error::S3Error,
};

const CHUNK_BYTES: u64 = 128 * 1024;
const UPLOAD_IDLE_TIMEOUT: Duration = Duration::from_secs(20);
const DRAIN_TIMEOUT: Duration = Duration::from_secs(5);

/// The signature covers `Content-Length`, which the HTTP server enforces, and the checksum header,
/// which is verified here.
pub async fn put_object(
    object: ObjectFile,
    request: &Parts,
    body: &mut Body,
) -> Result<Response, S3Error> {
    let mut upload = object.clone().begin_upload().await?;
    let mut hash = Context::new(&SHA256);
    while let Some(chunk) = receive_chunk(body).await? {
        hash.update(&chunk);
        upload = write_chunk(upload, chunk).await?;
    }
    let checksum = BASE64_STANDARD.encode(hash.finish());
    if request.headers.get("x-amz-checksum-sha256").is_none_or(|expected| *expected != checksum) {
        return Err(S3Error::BadDigest);
    }
    object.commit_upload(upload).await?;
    Ok(StatusCode::OK.into_response())
}

async fn receive_chunk(body: &mut Body) -> Result<Option<Bytes>, S3Error> {
    match timeout(UPLOAD_IDLE_TIMEOUT, body.frame()).await {
        Ok(Some(Ok(frame))) => Ok(frame.into_data().ok()),
        Ok(None) => Ok(None),
        _ => Err(S3Error::RequestTimeout),
    }
}

/// Reads and discards the rest of `body`. A client that is still sending when the connection closes
/// would not receive the response.
pub async fn drain_body(mut body: Body) {
    let _ = timeout(DRAIN_TIMEOUT, async { while let Some(Ok(_)) = body.frame().await {} }).await;
}

/// As in S3, the signed `response-*` query parameters become response headers.
pub async fn get_object(object: ObjectFile, request: &Parts) -> Result<Response, S3Error> {
    let (file, size) = object.open().await?;
    // Unlike a bucket, this store shares its origin with the demo pages, so objects are sandboxed.
    let mut response = Response::builder()
        .header(header::CONTENT_LENGTH, size)
        .header(header::CONTENT_SECURITY_POLICY, "sandbox")
        .header(header::X_CONTENT_TYPE_OPTIONS, "nosniff");
    for (name, value) in form_urlencoded::parse(request.uri.query().unwrap_or_default().as_bytes())
    {
        if let Some(name) = name.strip_prefix("response-") {
            response = response.header(name, &*value);
        }
    }
    let chunks = stream::try_unfold(file, |file| run_blocking(move || read_chunk(file)));
    response.body(Body::from_stream(chunks)).map_err(|_| S3Error::AccessDenied)
}

fn read_chunk(file: File) -> io::Result<Option<(Vec<u8>, File)>> {
    let mut chunk = Vec::with_capacity(CHUNK_BYTES as usize);
    (&file).take(CHUNK_BYTES).read_to_end(&mut chunk)?;
    Ok((!chunk.is_empty()).then_some((chunk, file)))
}
