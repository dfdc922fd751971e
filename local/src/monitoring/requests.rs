//! Counts and times HTTP requests.

use std::{sync::Arc, time::Instant};

use axum::{
    extract::{MatchedPath, Request, State},
    middleware::Next,
    response::Response,
};

use super::metrics::{Metrics, ResponseLabels, RouteLabels};

const METHODS: [&str; 7] = ["GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS"];
/// The label of a method that is not in [`METHODS`], and of a path that matches no route.
const OTHER: &str = "other";

/// Middleware for every route.
pub async fn record_request(
    State(metrics): State<Arc<Metrics>>,
    request: Request,
    next: Next,
) -> Response {
    let method =
        METHODS.into_iter().find(|method| request.method().as_str() == *method).unwrap_or(OTHER);
    let route = request.extensions().get().map_or(OTHER, MatchedPath::as_str).to_owned();
    let started_at = Instant::now();
    let response = next.run(request).await;

    let labels = RouteLabels { method, route };
    metrics.request_duration.get_or_create(&labels).observe(started_at.elapsed().as_secs_f64());
    let labels = ResponseLabels { method, route: labels.route, status: response.status().as_u16() };
    metrics.requests.get_or_create(&labels).inc();
    if response.status().is_server_error() {
        metrics.server_errors.inc();
    }
    response
}
