//! The HTTP routes for WebSocket clients: socket tickets and typing indicators.

use axum::{
    Json,
    http::{HeaderMap, StatusCode},
};
use chat_rounds_shared::{
    Result,
    http::{ConversationIdPath, JsonBody, NoFields, NoQuery, Problem, RequireRead, RequireWrite},
    model::{ConversationId, SocketTicketResponse},
    service::{messages, push},
};

/// Create a WebSocket URL
///
/// The URL can be opened once, within 30 s. Send `{"after": CURSOR}` on the socket to receive the
/// caller's inbox as `Frame`s. If push is not deployed, the response is 404.
#[utoipa::path(
    post,
    path = "/v1/sockets",
    operation_id = "socket_address",
    tag = "events",
    responses(
        (status = 200, description = "The URL", body = SocketTicketResponse),
        Problem,
    ),
)]
pub async fn create_socket_ticket(
    auth: RequireRead,
    headers: HeaderMap,
    _: NoQuery,
    _: JsonBody<NoFields>,
) -> Result<Json<SocketTicketResponse>> {
    push::create_socket_ticket(auth.context(), &headers).await.map(Json)
}

/// Send a typing indicator
///
/// For either participant. It writes no event, and is pushed to the other participant's sockets at
/// most once every 3 s.
#[utoipa::path(
    post,
    path = "/v1/conversations/{id}/typing",
    operation_id = "typing",
    tag = "messages",
    params(ConversationIdPath),
    responses(
        (status = 204, description = "Accepted, whether or not any socket receives it"),
        Problem,
    ),
)]
pub async fn send_typing(
    auth: RequireWrite,
    id: ConversationId,
    _: NoQuery,
    _: JsonBody<NoFields>,
) -> Result<StatusCode> {
    messages::send_typing(auth.context(), &id).await.map(|()| StatusCode::NO_CONTENT)
}
