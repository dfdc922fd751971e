//! Reading a conversation's events.

use axum::Json;
use chat_rounds_shared::{
    Result,
    http::{ConversationIdPath, Problem, Query, RequireAuditedRead},
    model::{ConversationId, HistoryPage, HistoryQuery},
    service::history,
};

/// Get a conversation's history
///
/// For an admin or either participant.
#[utoipa::path(
    get,
    path = "/v1/conversations/{id}/events",
    operation_id = "history",
    tag = "events",
    params(ConversationIdPath, HistoryQuery),
    responses(
        (status = 200, description = "A page of events", body = HistoryPage),
        Problem,
    ),
)]
pub async fn get_history(
    auth: RequireAuditedRead,
    id: ConversationId,
    Query(query): Query<HistoryQuery>,
) -> Result<Json<HistoryPage>> {
    history::get_history(auth.context(), &id, query).await.map(Json)
}
