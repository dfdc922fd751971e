//! Listing queues.

use axum::Json;
use chat_rounds_shared::{
    Result,
    http::{NoQuery, Problem, RequireRead},
    model::QueueList,
    service::queues,
};

/// List queues
///
/// Lists the queues in the token's `queues` claim. An admin or a reader gets every queue that is not
/// empty.
#[utoipa::path(
    get,
    path = "/v1/queues",
    operation_id = "queues",
    tag = "conversations",
    responses(
        (status = 200, description = "The queues", body = QueueList),
        Problem,
    ),
)]
pub async fn list_queues(auth: RequireRead, _: NoQuery) -> Result<Json<QueueList>> {
    queues::list_queues(auth.context()).await.map(Json)
}
