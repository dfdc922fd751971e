//! Delays an erasure's `done` response until the erased data has left Redis's append-only file.

use std::sync::Arc;

use axum::{
    body::{Body, to_bytes},
    extract::{MatchedPath, Request, State},
    http::{StatusCode, header},
    middleware::Next,
    response::{IntoResponse, Response},
};
use serde_json::Value;

use super::redis::AofRewriter;

const ERASURE_ROUTE: &str = "/v1/erasures/{id}";

/// Middleware for the API's router. If the rewrite fails, the response says `pending`.
pub async fn rewrite_aof_before_done(
    State(rewriter): State<Arc<AofRewriter>>,
    request: Request,
    next: Next,
) -> Response {
    let route = request.extensions().get::<MatchedPath>();
    let is_erasure = route.is_some_and(|route| route.as_str() == ERASURE_ROUTE);
    let response = next.run(request).await;
    if !is_erasure {
        return response;
    }
    let (mut head, body) = response.into_parts();
    let Ok(body) = to_bytes(body, usize::MAX).await else {
        return StatusCode::INTERNAL_SERVER_ERROR.into_response();
    };
    let mut json: Value = serde_json::from_slice(&body).unwrap_or_default();
    if json["status"] == "done"
        && let Err(error) = rewriter.rewrite().await
    {
        tracing::error!(%error, "an erasure stays pending: cannot rewrite Redis's append-only file");
        json["status"] = "pending".into();
        head.headers.remove(header::CONTENT_LENGTH);
        return Response::from_parts(head, Body::from(json.to_string()));
    }
    Response::from_parts(head, Body::from(body))
}
