//! The extractors for the parts of a request's URL: the ids in its path, and its host.

use std::convert::Infallible;

use axum::{
    extract::{FromRequestParts, Path},
    http::request::Parts,
};
use serde::{Deserialize, de::DeserializeOwned};
use utoipa::IntoParams;

use crate::{
    Code, Error, Result,
    aws::s3::RequestHost,
    model::{ConversationId, ErasureId, FileId, QueueName},
};

/// The `{id}` path parameter.
#[derive(IntoParams, Deserialize)]
#[into_params(parameter_in = Path)]
pub struct ConversationIdPath {
    pub id: ConversationId,
}

/// The `{file}` path parameter.
#[derive(IntoParams, Deserialize)]
#[into_params(parameter_in = Path)]
pub struct FileIdPath {
    pub file: FileId,
}

/// The `{name}` path parameter.
#[derive(IntoParams, Deserialize)]
#[into_params(parameter_in = Path)]
pub struct QueueNamePath {
    pub name: QueueName,
}

impl<S: Sync> FromRequestParts<S> for QueueName {
    type Rejection = Error;

    async fn from_request_parts(request: &mut Parts, _: &S) -> Result<Self> {
        parse_path(request, "queue", Self::EXPECTED_FORMAT).await.map(|QueueNamePath { name }| name)
    }
}

impl<S: Sync> FromRequestParts<S> for ConversationId {
    type Rejection = Error;

    async fn from_request_parts(request: &mut Parts, _: &S) -> Result<Self> {
        let path = parse_path(request, "conversation", Self::EXPECTED_FORMAT).await;
        path.map(|ConversationIdPath { id }| id)
    }
}

impl<S: Sync> FromRequestParts<S> for FileId {
    type Rejection = Error;

    async fn from_request_parts(request: &mut Parts, _: &S) -> Result<Self> {
        parse_path(request, "file", Self::EXPECTED_FORMAT).await.map(|FileIdPath { file }| file)
    }
}

impl<S: Sync> FromRequestParts<S> for ErasureId {
    type Rejection = Error;

    async fn from_request_parts(request: &mut Parts, _: &S) -> Result<Self> {
        parse_path(request, "erasure", Self::EXPECTED_FORMAT).await
    }
}

impl<S: Sync> FromRequestParts<S> for RequestHost {
    type Rejection = Infallible;

    async fn from_request_parts(request: &mut Parts, _: &S) -> Result<Self, Infallible> {
        Ok(Self::from_headers(&request.headers))
    }
}

async fn parse_path<T: DeserializeOwned + Send>(
    request: &mut Parts,
    resource_name: &str,
    expected_format: &str,
) -> Result<T> {
    Path::from_request_parts(request, &()).await.map(|Path(value)| value).map_err(|_| {
        let detail = format!("The {resource_name} id in the path: expected {expected_format}.");
        Error::new(Code::InvalidRequest, detail)
    })
}
