//! Reading events in order: a user's inbox or the tenant's feed.

use axum::Json;
use chat_rounds_shared::{
    Result,
    http::{Problem, Query, RequireRead, RequireReadAll},
    model::{EventPage, PollQuery},
    service::events,
};

/// Poll the inbox
///
/// Returns every event of the caller's conversations, in the order written. Reading removes
/// nothing.
#[utoipa::path(
    get,
    path = "/v1/inbox",
    operation_id = "inbox",
    tag = "events",
    params(PollQuery),
    responses(
        (status = 200, description = "The events after the cursor", body = EventPage),
        Problem,
    ),
)]
pub async fn poll_inbox(
    auth: RequireRead,
    Query(query): Query<PollQuery>,
) -> Result<Json<EventPage>> {
    events::poll_inbox(auth.context(), query, auth.max_wait).await.map(Json)
}

/// Poll the feed
///
/// For an admin: every event of the tenant, in the order written.
#[utoipa::path(
    get,
    path = "/v1/feed",
    operation_id = "feed",
    tag = "events",
    params(PollQuery),
    responses(
        (status = 200, description = "The events after the cursor", body = EventPage),
        Problem,
    ),
)]
pub async fn poll_feed(
    auth: RequireReadAll,
    Query(query): Query<PollQuery>,
) -> Result<Json<EventPage>> {
    events::poll_feed(auth.context(), query, auth.max_wait).await.map(Json)
}
