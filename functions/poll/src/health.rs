//! The health check.

use axum::{Json, extract::State};
use chat_rounds_shared::{
    App, Result,
    http::{NoQuery, Problem},
    service::tenants,
};

#[derive(serde::Serialize, utoipa::ToSchema)]
#[schema(as = Health)]
pub struct HealthResponse {
    /// Always `ok`.
    status: &'static str,
}

/// Check that Redis runs scripts
#[utoipa::path(
    get,
    path = "/healthz",
    operation_id = "health",
    tag = "health",
    security(()),
    responses(
        (status = 200, description = "The API is healthy", body = HealthResponse),
        Problem,
    ),
)]
pub async fn check_health(State(app): State<App>, _: NoQuery) -> Result<Json<HealthResponse>> {
    tenants::check_health(&app.backend).await.map(|()| Json(HealthResponse { status: "ok" }))
}
