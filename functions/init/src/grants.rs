//! Adding rounds or time to a conversation.

use axum::Json;
use chat_rounds_shared::{
    Result,
    http::{ConversationIdPath, JsonBody, NoQuery, Problem, RequireWrite},
    model::{Conversation, ConversationId, CreateGrantRequest},
    service::conversations,
};

/// Add rounds or time
///
/// For an admin, or for the responder within `responder_grant_limit`.
#[utoipa::path(
    post,
    path = "/v1/conversations/{id}/grants",
    operation_id = "grant",
    tag = "conversations",
    params(ConversationIdPath),
    request_body = CreateGrantRequest,
    responses(
        (status = 200, description = "Granted, now or earlier", body = Conversation),
        Problem,
    ),
)]
pub async fn grant_rounds(
    auth: RequireWrite,
    id: ConversationId,
    _: NoQuery,
    JsonBody(request): JsonBody<CreateGrantRequest>,
) -> Result<Json<Conversation>> {
    conversations::grant_rounds(auth.context(), &id, request).await.map(Json)
}
