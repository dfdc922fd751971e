//! Opening, closing and erasing a conversation.

use axum::{Json, http::StatusCode};
use chat_rounds_shared::{
    Result,
    http::{ConversationIdPath, JsonBody, NoFields, NoQuery, Problem, RequireManage, RequireWrite},
    model::{Conversation, ConversationId, OpenConversationRequest},
    service::conversations,
};

/// Open a conversation
///
/// For an admin. Retrying the same request changes nothing. A different request with the same id is
/// 409 `id_reused`.
#[utoipa::path(
    put,
    path = "/v1/conversations/{id}",
    operation_id = "open",
    tag = "conversations",
    params(ConversationIdPath),
    request_body = OpenConversationRequest,
    responses(
        (status = 201, description = "Opened", body = Conversation),
        (status = 200, description = "Opened by an earlier request", body = Conversation),
        Problem,
    ),
)]
pub async fn open_conversation(
    auth: RequireManage,
    id: ConversationId,
    _: NoQuery,
    JsonBody(request): JsonBody<OpenConversationRequest>,
) -> Result<(StatusCode, Json<Conversation>)> {
    let opened = conversations::open_conversation(auth.context(), &id, request).await?;
    let status = if opened.is_created { StatusCode::CREATED } else { StatusCode::OK };
    Ok((status, Json(opened.conversation)))
}

/// Close a conversation
///
/// For an admin or either participant.
#[utoipa::path(
    post,
    path = "/v1/conversations/{id}/close",
    operation_id = "close",
    tag = "conversations",
    params(ConversationIdPath),
    responses(
        (status = 200, description = "Closed, or already closed", body = Conversation),
        Problem,
    ),
)]
pub async fn close_conversation(
    auth: RequireWrite,
    id: ConversationId,
    _: NoQuery,
    _: JsonBody<NoFields>,
) -> Result<Json<Conversation>> {
    conversations::close_conversation(auth.context(), &id).await.map(Json)
}

/// Erase a conversation
///
/// For an admin. Closes the conversation, and removes its metadata and every event except `closed`,
/// from the archive too.
#[utoipa::path(
    delete,
    path = "/v1/conversations/{id}",
    operation_id = "erase",
    tag = "conversations",
    params(ConversationIdPath),
    responses(
        (status = 204, description = "Erased, or there was nothing to erase"),
        Problem,
    ),
)]
pub async fn erase_conversation(
    auth: RequireManage,
    id: ConversationId,
    _: NoQuery,
    _: JsonBody<NoFields>,
) -> Result<StatusCode> {
    conversations::erase_conversation(auth.context(), &id).await.map(|()| StatusCode::NO_CONTENT)
}
