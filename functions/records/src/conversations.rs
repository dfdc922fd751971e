//! Listing conversations, and reading one's state.

use axum::{Json, response::IntoResponse};
use chat_rounds_shared::{
    Result,
    http::{ConversationIdPath, NoQuery, Problem, Query, RequireRead},
    model::{ConversationId, ConversationList, ConversationOverview, ListConversationsQuery},
    service::conversations,
};

/// List conversations
///
/// Lists the caller's conversations, or those that need their answer. An admin can also list those of `user`, or the tenant's
/// open consultations.
#[utoipa::path(
    get,
    path = "/v1/conversations",
    operation_id = "list",
    tag = "conversations",
    params(ListConversationsQuery),
    responses(
        (status = 200, description = "A page of the list", body = ConversationList),
        Problem,
    ),
)]
pub async fn list_conversations(
    auth: RequireRead,
    Query(query): Query<ListConversationsQuery>,
) -> Result<Json<ConversationList>> {
    conversations::list_conversations(auth.context(), query).await.map(Json)
}

/// Get a conversation
///
/// For an admin or either participant.
#[utoipa::path(
    get,
    path = "/v1/conversations/{id}",
    operation_id = "overview",
    tag = "conversations",
    params(ConversationIdPath),
    responses(
        (status = 200, description = "The conversation", body = ConversationOverview),
        Problem,
    ),
)]
pub async fn get_conversation(
    auth: RequireRead,
    id: ConversationId,
    _: NoQuery,
) -> Result<impl IntoResponse> {
    conversations::get_conversation(auth.context(), &id).await.map(Json)
}
