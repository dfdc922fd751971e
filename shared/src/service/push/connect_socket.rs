//! Authorizes a WebSocket handshake.

use chat_rounds_schema::{
    records::SocketRecord,
    script::Packed,
    scripts::push::{RedeemTicket, RegisterSocket},
};

use super::{
    close_socket::close_socket, failures::log_cleanup_failure, session::store_session,
    ticket::Ticket,
};
use crate::{Code, Error, Result, model::SocketCloseReason, service::backend::Backend};

/// Redeems `ticket`, stores its session under `socket_id`, and closes the user's oldest socket if
/// they have too many.
///
/// The socket is not subscribed until its first frame, because API Gateway returns 410 for a push
/// until the handshake is complete.
pub async fn connect_socket(backend: &Backend, socket_id: &str, ticket: &str) -> Result<()> {
    let ticket = Ticket::parse(ticket).ok_or_else(build_invalid_ticket_error)?;
    let context = backend.system_context(&ticket.tenant);
    let script =
        RedeemTicket { ticket_hash: ticket.compute_hash(), socket_id: Some(socket_id.into()) };
    let session = context.run_script(&script).await?.ok_or_else(build_invalid_ticket_error)?;
    store_session(context, socket_id, &session).await?;

    let socket = SocketRecord { is_pending: true, ..session.to_record(socket_id) };
    let script = RegisterSocket { socket: Packed(socket) };
    if let Some(evicted) = context.act_as(&session.user_id).run_script(&script).await? {
        let reason = SocketCloseReason::TooManySockets;
        log_cleanup_failure(close_socket(context, &session.user_id, &evicted.id, reason).await);
    }
    Ok(())
}

fn build_invalid_ticket_error() -> Error {
    let detail = "`ticket` is invalid, has been used, or is older than 30 s. \
        `POST /v1/sockets` returns a new one.";
    Error::new(Code::Unauthorized, detail)
}
