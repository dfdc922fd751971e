//! The harness's replacement for S3: the subset that the API and its clients use, on a directory.
//!
//! - `signature`: verifies a presigned URL.
//! - `namespace`: which keys belong to this store.
//! - `disk`: stores each object as a file.
//! - `transfer`: streams uploads and downloads.
//! - `error`: S3's error responses.

mod disk;
mod error;
mod namespace;
mod signature;
mod transfer;

use std::{io, net::SocketAddr, path::PathBuf, sync::Arc};

use axum::{
    Router,
    body::Body,
    extract::{Request, State},
    http::{Method, StatusCode, request::Parts},
    response::{IntoResponse, Response},
    routing::any,
};
use chat_rounds_shared::aws::sigv4::Signer;
use tower_http::cors::CorsLayer;

use self::{disk::ObjectFile, error::S3Error, namespace::Namespaces};

/// The path at which the router serves the bucket.
pub(crate) const BUCKET_PATH: &str = "/files";
const REGION: &str = "local";
const ACCESS_KEY_ID: &str = "harness";

#[derive(Clone)]
pub struct LocalObjectStore(Arc<Inner>);

struct Inner {
    namespaces: Namespaces,
    secret_access_key: String,
    signer: Signer,
}

impl LocalObjectStore {
    /// A store without a namespace, which must be the only one that its Redis uses. The first upload
    /// creates `directory`.
    pub fn new(directory: PathBuf, secret_access_key: String) -> Self {
        Self::with_namespaces(Namespaces::without_namespace(directory), secret_access_key)
    }

    /// A store that accepts only its own keys.
    pub(crate) fn open(directory: PathBuf, secret_access_key: String) -> io::Result<Self> {
        Ok(Self::with_namespaces(Namespaces::open(directory)?, secret_access_key))
    }

    fn with_namespaces(namespaces: Namespaces, secret_access_key: String) -> Self {
        let signer = Signer::for_s3(REGION, ACCESS_KEY_ID, &secret_access_key);
        Self(Arc::new(Inner { namespaces, secret_access_key, signer }))
    }

    /// Returns the settings with which the API and the sweep use this store, served on `address`.
    pub fn get_client_settings(&self, address: SocketAddr) -> [(&'static str, String); 5] {
        [
            ("FILES_URL", format!("http://{address}{BUCKET_PATH}")),
            ("FILES_PREFIX", self.0.namespaces.key_prefix.clone()),
            ("FILES_REGION", REGION.into()),
            ("FILES_ACCESS_KEY_ID", ACCESS_KEY_ID.into()),
            ("FILES_SECRET_ACCESS_KEY", self.0.secret_access_key.clone()),
        ]
    }

    /// CORS allows every origin, since only the URL's signature authorizes a request.
    pub fn to_router(&self) -> Router {
        Router::new()
            .route(&format!("{BUCKET_PATH}/{{*key}}"), any(handle_request))
            .layer(CorsLayer::permissive())
            .with_state(self.clone())
    }

    async fn run_operation(&self, request: &Parts, body: &mut Body) -> Result<Response, S3Error> {
        signature::verify_presigned_url(&self.0.signer, request)?;
        let (store, key) = (self.0.clone(), request.uri.path()[BUCKET_PATH.len() + 1..].to_owned());
        let path = disk::run_blocking(move || Ok(store.namespaces.resolve_key(&key))).await?;
        let object = ObjectFile::new(path.ok_or(S3Error::AnotherBucketsKey)?);
        match request.method {
            Method::PUT => {
                let store = self.0.clone();
                disk::run_blocking(move || store.namespaces.create_store_directory()).await?;
                transfer::put_object(object, request, body).await
            }
            Method::GET | Method::HEAD => transfer::get_object(object, request).await,
            Method::DELETE => {
                object.delete().await?;
                Ok(StatusCode::NO_CONTENT.into_response())
            }
            _ => Err(S3Error::AccessDenied),
        }
    }
}

async fn handle_request(
    State(store): State<LocalObjectStore>,
    request: Request,
) -> Result<Response, S3Error> {
    let (request, mut body) = request.into_parts();
    let result = store.run_operation(&request, &mut body).await;
    transfer::drain_body(body).await;
    result
}
