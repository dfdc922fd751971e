//! Error responses, in S3's XML format and with its status codes.

use std::io;

use axum::{
    http::{StatusCode, header},
    response::{IntoResponse, Response},
};

/// A variant's name is sent as the response's `Code`.
#[derive(Debug, thiserror::Error)]
pub enum S3Error {
    #[error("The URL, method, content length or a signed header does not match the signature.")]
    AccessDenied,
    #[error("The presigned URL has expired. Request a new one from the API.")]
    Expired,
    #[error("This key belongs to a bucket or to another harness's object store. Set FILES_URL.")]
    AnotherBucketsKey,
    #[error("The object does not exist.")]
    NoSuchKey,
    #[error("The object already exists.")]
    PreconditionFailed,
    #[error("A later upload or a deletion of the same object has cancelled this upload.")]
    ConditionalRequestConflict,
    #[error("The body's SHA-256 does not match `x-amz-checksum-sha256`.")]
    BadDigest,
    #[error("The upload timed out or was interrupted.")]
    RequestTimeout,
    #[error("The harness cannot use its data directory. Its log has the cause.")]
    InternalError,
}

impl From<io::Error> for S3Error {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::NotFound => Self::NoSuchKey,
            io::ErrorKind::AlreadyExists => Self::PreconditionFailed,
            io::ErrorKind::StaleNetworkFileHandle => Self::ConditionalRequestConflict,
            _ => {
                tracing::error!(%error, "cannot use the files in the data directory");
                Self::InternalError
            }
        }
    }
}

impl IntoResponse for S3Error {
    fn into_response(self) -> Response {
        let status = match self {
            Self::AccessDenied | Self::Expired | Self::AnotherBucketsKey => StatusCode::FORBIDDEN,
            Self::NoSuchKey => StatusCode::NOT_FOUND,
            Self::PreconditionFailed => StatusCode::PRECONDITION_FAILED,
            Self::ConditionalRequestConflict => StatusCode::CONFLICT,
            Self::BadDigest | Self::RequestTimeout => StatusCode::BAD_REQUEST,
            Self::InternalError => StatusCode::INTERNAL_SERVER_ERROR,
        };
        let body = format!("<Error><Code>{self:?}</Code><Message>{self}</Message></Error>\n");
        (status, [(header::CONTENT_TYPE, "application/xml")], body).into_response()
    }
}
