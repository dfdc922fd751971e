//! The harness's version of API Gateway's `@connections` API. A request is authorized by the
//! socket's secret in its path, instead of by a SigV4 signature.

use std::sync::Arc;

use axum::{
    Router,
    body::{Body, to_bytes},
    extract::{Path, State},
    http::StatusCode,
    routing::post,
};
use chat_rounds_shared::{push_transport::DeliveryError, random::generate_random_bytes};

use super::{MAX_FRAME_BYTES, frame_cache::FrameCache, transport::LocalTransport};

type Secret = [u8; 16];

#[derive(Clone)]
pub(super) struct ConnectionsApi {
    base_url: String,
    transport: Arc<LocalTransport>,
    frame_cache: Arc<FrameCache>,
}

impl ConnectionsApi {
    /// `base_url` is where other processes reach the router.
    pub fn new(base_url: &str, transport: Arc<LocalTransport>) -> Self {
        let base_url = base_url.trim_end_matches('/').into();
        Self { base_url, transport, frame_cache: Arc::default() }
    }

    pub fn into_router(self) -> Router {
        Router::new()
            .route("/@connections/{secret}", post(post_to_connection).delete(delete_connection))
            .with_state(self)
    }

    pub fn generate_socket_id(&self) -> String {
        self.format_socket_id(generate_random_bytes())
    }

    fn format_socket_id(&self, secret: Secret) -> String {
        format!("{}/@connections/{}", self.base_url, hex::encode(secret))
    }

    /// A wrong secret gets the same status as the secret of a closed socket.
    fn find_socket_id(&self, hex_secret: &str) -> Result<String, StatusCode> {
        let mut secret = Secret::default();
        hex::decode_to_slice(hex_secret, &mut secret).map_err(|_| StatusCode::FORBIDDEN)?;
        let socket_id = self.format_socket_id(secret);
        if self.transport.has_socket(&socket_id) { Ok(socket_id) } else { Err(StatusCode::GONE) }
    }
}

async fn post_to_connection(
    State(api): State<ConnectionsApi>,
    Path(secret): Path<String>,
    body: Body,
) -> Result<(), StatusCode> {
    let socket_id = api.find_socket_id(&secret)?;
    let frame = to_bytes(body, MAX_FRAME_BYTES).await.map_err(|_| StatusCode::PAYLOAD_TOO_LARGE)?;
    match api.transport.enqueue_frame(&socket_id, &api.frame_cache.intern(&frame)) {
        Some(Ok(())) => Ok(()),
        Some(Err(DeliveryError::Failed { .. })) => Err(StatusCode::TOO_MANY_REQUESTS),
        Some(Err(DeliveryError::Gone)) | None => Err(StatusCode::GONE),
    }
}

async fn delete_connection(
    State(api): State<ConnectionsApi>,
    Path(secret): Path<String>,
) -> Result<StatusCode, StatusCode> {
    api.transport.unregister_socket(&api.find_socket_id(&secret)?);
    Ok(StatusCode::NO_CONTENT)
}
