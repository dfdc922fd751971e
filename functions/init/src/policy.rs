//! A tenant's defaults and limits.

use axum::Json;
use chat_rounds_shared::{
    Result,
    http::{JsonBody, NoQuery, Problem, RequireManage, RequireReadAll},
    model::{Policy, UpdatePolicyRequest},
    service::tenants,
};

/// Get the tenant's policy
///
/// For an admin.
#[utoipa::path(
    get,
    path = "/v1/policy",
    operation_id = "policy",
    tag = "policy",
    responses(
        (status = 200, description = "The policy", body = Policy),
        Problem,
    ),
)]
pub async fn get_policy(auth: RequireReadAll, _: NoQuery) -> Result<Json<Policy>> {
    tenants::get_policy(auth.context()).await.map(Json)
}

/// Update the tenant's policy
///
/// For an admin.
#[utoipa::path(
    patch,
    path = "/v1/policy",
    operation_id = "change_policy",
    tag = "policy",
    request_body = UpdatePolicyRequest,
    responses(
        (status = 200, description = "The whole policy", body = Policy),
        Problem,
    ),
)]
pub async fn update_policy(
    auth: RequireManage,
    _: NoQuery,
    JsonBody(request): JsonBody<UpdatePolicyRequest>,
) -> Result<Json<Policy>> {
    tenants::update_policy(auth.context(), request).await.map(Json)
}
