//! Searching the archive.

use axum::Json;
use chat_rounds_archive::search::ArchiveSearch;
use chat_rounds_shared::{
    Result,
    http::{JsonBody, NoQuery, Problem, RequireAuditedRead},
    model::{SearchPage, SearchRequest},
    service::search,
};

/// Search messages
///
/// Finds messages, notices and notes by their bodies and file names, once the sweep has archived
/// them. A user searches their own conversations, and an admin or a reader the tenant. It is a
/// `POST` so that the query stays out of URLs. Without an archive it returns 404.
#[utoipa::path(
    post,
    path = "/v1/search",
    operation_id = "search",
    tag = "events",
    request_body = SearchRequest,
    responses(
        (status = 200, description = "A page of results", body = SearchPage),
        Problem,
    ),
)]
pub async fn search_events(
    auth: RequireAuditedRead,
    _: NoQuery,
    JsonBody(request): JsonBody<SearchRequest>,
) -> Result<Json<SearchPage>> {
    let index = ArchiveSearch::parse(&request.query)?;
    search::search_events(auth.context(), &request, &index).await.map(Json)
}
