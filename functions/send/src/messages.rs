//! Sending and retracting messages, notices and notes.

use axum::{Json, http::StatusCode};
use chat_rounds_shared::{
    Result,
    http::{ConversationIdPath, JsonBody, NoQuery, Problem, RequireManage, RequireWrite},
    model::{
        ConversationId, CreateNoteRequest, CreateNoticeRequest, MessageReceipt,
        RetractMessageRequest, SendMessagesRequest, SendMessagesResponse,
    },
    service::messages,
};

/// Send messages
///
/// For either participant, or an admin with `from`. The responder spends a round by sending a
/// message after the asker's.
#[utoipa::path(
    post,
    path = "/v1/messages",
    operation_id = "send",
    tag = "messages",
    request_body = SendMessagesRequest,
    responses(
        (status = 200, description = "Stored, now or earlier", body = SendMessagesResponse),
        Problem,
    ),
)]
pub async fn send_messages(
    auth: RequireWrite,
    _: NoQuery,
    JsonBody(request): JsonBody<SendMessagesRequest>,
) -> Result<Json<SendMessagesResponse>> {
    messages::send_messages(auth.context(), request).await.map(Json)
}

/// Retract a message, a notice or a note
///
/// For its sender or an admin, even in a closed conversation. Its content stays available only to
/// admins, readers and the archive. With `void_round`, the round that it spent is returned.
#[utoipa::path(
    post,
    path = "/v1/conversations/{id}/retract",
    operation_id = "retract",
    tag = "messages",
    params(ConversationIdPath),
    request_body = RetractMessageRequest,
    responses(
        (status = 204, description = "Retracted, now or earlier"),
        Problem,
    ),
)]
pub async fn retract_message(
    auth: RequireWrite,
    id: ConversationId,
    _: NoQuery,
    JsonBody(request): JsonBody<RetractMessageRequest>,
) -> Result<StatusCode> {
    messages::retract_message(auth.context(), &id, request).await.map(|()| StatusCode::NO_CONTENT)
}

/// Send a notice
///
/// For an admin. Both participants receive it. It affects neither rounds nor unread counts.
#[utoipa::path(
    post,
    path = "/v1/conversations/{id}/notices",
    operation_id = "notice",
    tag = "messages",
    params(ConversationIdPath),
    request_body = CreateNoticeRequest,
    responses(
        (status = 200, description = "Stored, now or earlier", body = MessageReceipt),
        Problem,
    ),
)]
pub async fn send_notice(
    auth: RequireManage,
    id: ConversationId,
    _: NoQuery,
    JsonBody(request): JsonBody<CreateNoticeRequest>,
) -> Result<Json<MessageReceipt>> {
    messages::send_notice(auth.context(), &id, request).await.map(Json)
}

/// Write a note
///
/// For the responder or an admin. The asker cannot read it. It affects neither rounds nor unread
/// counts.
#[utoipa::path(
    post,
    path = "/v1/conversations/{id}/notes",
    operation_id = "note",
    tag = "messages",
    params(ConversationIdPath),
    request_body = CreateNoteRequest,
    responses(
        (status = 200, description = "Stored, now or earlier", body = MessageReceipt),
        Problem,
    ),
)]
pub async fn send_note(
    auth: RequireWrite,
    id: ConversationId,
    _: NoQuery,
    JsonBody(request): JsonBody<CreateNoteRequest>,
) -> Result<Json<MessageReceipt>> {
    messages::send_note(auth.context(), &id, request).await.map(Json)
}
