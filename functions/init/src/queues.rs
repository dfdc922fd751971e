//! Claiming a consultation from a queue.

use axum::{
    Json,
    http::StatusCode,
    response::{IntoResponse, Response},
};
use chat_rounds_shared::{
    Result,
    http::{JsonBody, NoQuery, Problem, QueueNamePath, RequireWrite},
    model::{ClaimConversationRequest, Conversation, QueueName},
    service::queues,
};

/// Claim from a queue
///
/// Assigns the consultation that has waited longest to the caller, whose token must have the queue
/// in its `queues` claim. An admin names the `responder`.
#[utoipa::path(
    post,
    path = "/v1/queues/{name}/claim",
    operation_id = "claim",
    tag = "conversations",
    params(QueueNamePath),
    request_body = ClaimConversationRequest,
    responses(
        (status = 200, description = "Claimed, now or earlier", body = Conversation),
        (status = 204, description = "No consultation is waiting"),
        Problem,
    ),
)]
pub async fn claim_conversation(
    auth: RequireWrite,
    queue: QueueName,
    _: NoQuery,
    JsonBody(request): JsonBody<ClaimConversationRequest>,
) -> Result<Response> {
    Ok(match queues::claim_conversation(auth.context(), &queue, request).await? {
        Some(conversation) => Json(conversation).into_response(),
        None => StatusCode::NO_CONTENT.into_response(),
    })
}
