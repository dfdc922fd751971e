//! Updating a participant's read mark.

use axum::Json;
use chat_rounds_shared::{
    Result,
    http::{ConversationIdPath, JsonBody, NoQuery, Problem, RequireWrite},
    model::{ConversationId, MarkReadRequest, ReadMark},
    service::messages,
};

/// Mark messages as read
///
/// For either participant. The read mark moves only forward, and only if it passes an unread
/// message from the other participant.
#[utoipa::path(
    post,
    path = "/v1/conversations/{id}/read",
    operation_id = "read",
    tag = "messages",
    params(ConversationIdPath),
    request_body = MarkReadRequest,
    responses(
        (status = 200, description = "The current read mark", body = ReadMark),
        Problem,
    ),
)]
pub async fn mark_read(
    auth: RequireWrite,
    id: ConversationId,
    _: NoQuery,
    JsonBody(request): JsonBody<MarkReadRequest>,
) -> Result<Json<ReadMark>> {
    messages::mark_read(auth.context(), &id, request).await.map(Json)
}
