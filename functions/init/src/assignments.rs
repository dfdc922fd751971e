//! Assigning a consultation to a responder or a queue.

use axum::Json;
use chat_rounds_shared::{
    Result,
    http::{ConversationIdPath, JsonBody, NoQuery, Problem, RequireManage},
    model::{AssignConversationRequest, Conversation, ConversationId},
    service::conversations,
};

/// Assign a consultation
///
/// For an admin: assigns it to another responder or to a queue. If `replaces` is not the current
/// responder, the response is 409 `assignment_changed`, so only one of two concurrent claims
/// succeeds.
#[utoipa::path(
    post,
    path = "/v1/conversations/{id}/assign",
    operation_id = "assign",
    tag = "conversations",
    params(ConversationIdPath),
    request_body = AssignConversationRequest,
    responses(
        (status = 200, description = "Assigned, now or earlier", body = Conversation),
        Problem,
    ),
)]
pub async fn assign_conversation(
    auth: RequireManage,
    id: ConversationId,
    _: NoQuery,
    JsonBody(request): JsonBody<AssignConversationRequest>,
) -> Result<Json<Conversation>> {
    conversations::assign_conversation(auth.context(), &id, request).await.map(Json)
}
