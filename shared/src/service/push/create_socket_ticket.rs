//! Exchanges a token for a single-use WebSocket URL.

use axum::http::HeaderMap;
use chat_rounds_schema::{records::SocketSession, script::Packed, scripts::push::CreateTicket};

use super::ticket::Ticket;
use crate::{
    Result, auth::Permission, model::SocketTicketResponse, service::context::RequestContext,
};

const TICKET_TTL_MS: u64 = 30_000;
/// API Gateway closes every socket after 2 hours.
const MAX_SOCKET_LIFETIME_MS: u64 = 2 * 3_600_000;

/// `request_headers` provide the URL's host if `SOCKET_URL` is only a path.
pub async fn create_socket_ticket(
    context: RequestContext<'_>,
    request_headers: &HeaderMap,
) -> Result<SocketTicketResponse> {
    let mut url = context.backend.socket_url.resolve(request_headers)?;
    let identity = context.principal.require_identity()?;
    let ticket = Ticket::generate(identity.tenant.clone());
    let ticket_expires_at = context.now() + TICKET_TTL_MS;
    let token_expires_at = identity.expires_at.saturating_mul(1000);
    let session = SocketSession {
        expires_at: token_expires_at.min(ticket_expires_at + MAX_SOCKET_LIFETIME_MS),
        auth_time: identity.auth_time.unwrap_or(0),
        can_read_all: context.principal.has_permission(Permission::ReadAll),
        user_id: context.user_id.into(),
        tenant: context.tenant().into(),
    };

    let script = CreateTicket {
        ticket_hash: ticket.compute_hash(),
        session: Packed(session),
        expires_at: ticket_expires_at,
    };
    context.run_script(&script).await?;
    url.query_pairs_mut().append_pair("ticket", &ticket.to_string());
    Ok(SocketTicketResponse { url: url.into() })
}
