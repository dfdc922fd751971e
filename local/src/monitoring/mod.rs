//! The monitoring port: Prometheus metrics at `/metrics`, and readiness at `/readyz`.
//!
//! It is separate from the API's port, so that a public proxy does not expose it.

mod metrics;
mod requests;

use std::sync::Arc;

use axum::{
    Router,
    extract::State,
    http::{StatusCode, header},
    response::IntoResponse,
    routing::get,
};
use chat_rounds_shared::{
    App,
    service::tenants::{check_health, get_memory_ratio},
};
use tokio_util::sync::CancellationToken;

pub use self::{metrics::Metrics, requests::record_request};
use crate::websocket::LocalTransport;

const OPENMETRICS_CONTENT_TYPE: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

pub struct MonitoringServer {
    pub app: App,
    pub metrics: Arc<Metrics>,
    pub transport: Arc<LocalTransport>,
    /// Cancelled when the server is to get no more traffic.
    pub draining: CancellationToken,
}

impl MonitoringServer {
    pub fn into_router(self) -> Router {
        Router::new()
            .route("/metrics", get(get_metrics))
            .route("/readyz", get(check_readiness))
            .with_state(Arc::new(self))
    }
}

async fn get_metrics(State(server): State<Arc<MonitoringServer>>) -> impl IntoResponse {
    let metrics = &server.metrics;
    metrics.open_sockets.set(server.transport.socket_count() as i64);
    // While Redis is down the gauge keeps its value, and other metrics show the outage.
    if let Ok(ratio) = get_memory_ratio(&server.app.backend).await {
        metrics.redis_memory_ratio.set(ratio);
    }
    ([(header::CONTENT_TYPE, OPENMETRICS_CONTENT_TYPE)], metrics.encode())
}

async fn check_readiness(State(server): State<Arc<MonitoringServer>>) -> impl IntoResponse {
    if server.draining.is_cancelled() {
        (StatusCode::SERVICE_UNAVAILABLE, "shutting down\n")
    } else if check_health(&server.app.backend).await.is_err() {
        (StatusCode::SERVICE_UNAVAILABLE, "Redis is unavailable\n")
    } else {
        (StatusCode::OK, "ready\n")
    }
}
