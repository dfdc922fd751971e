//! Erasing a user's data.

use axum::Json;
use chat_rounds_shared::{
    Result,
    http::{JsonBody, NoQuery, Problem, RequireManage},
    model::{EraseUserRequest, EraseUserResponse, ErasureId},
    service::erasure,
};

/// Erase a user
///
/// For an admin. The sweep erases the existing consultations in which the user is the asker, and
/// their direct conversations, from every store. Repeat the request until `status` is `done`.
#[utoipa::path(
    put,
    path = "/v1/erasures/{id}",
    operation_id = "erase_person",
    tag = "people",
    params(("id" = ErasureId, Path, description = "Permanently identifies this erasure of this user.")),
    request_body = EraseUserRequest,
    responses(
        (status = 200, description = "Started, now or earlier", body = EraseUserResponse),
        Problem,
    ),
)]
pub async fn erase_user(
    auth: RequireManage,
    id: ErasureId,
    _: NoQuery,
    JsonBody(request): JsonBody<EraseUserRequest>,
) -> Result<Json<EraseUserResponse>> {
    erasure::request_erasure(auth.context(), &id, &request.user).await.map(Json)
}
