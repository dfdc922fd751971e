//! Closes a socket from the server's side.

use super::{disconnect_socket::remove_socket, failures::log_delivery_failure};
use crate::{
    Result,
    model::{Frame, SocketCloseReason},
    service::{backend::Backend, context::RequestContext},
};

/// Closes one of `user_id`'s sockets, and concurrently removes it from Redis.
pub async fn close_socket(
    context: RequestContext<'_>,
    user_id: &str,
    socket_id: &str,
    reason: SocketCloseReason,
) -> Result<()> {
    let (removal_result, ()) = tokio::join!(
        remove_socket(context, user_id, socket_id),
        close_connection(context.backend, socket_id, reason)
    );
    removal_result
}

/// Closes a socket of which Redis has no record.
pub async fn close_unknown_socket(backend: &Backend, socket_id: &str) {
    close_connection(backend, socket_id, SocketCloseReason::UnknownSocket).await;
}

/// Sends a `closing` frame and closes the connection. If that fails, the gateway's idle timeout or
/// its limit on a socket's lifetime closes it.
async fn close_connection(backend: &Backend, socket_id: &str, reason: SocketCloseReason) {
    let frame = Frame::Closing { code: reason }.to_json();
    log_delivery_failure(&backend.push_transport.close_socket(socket_id, &frame).await);
}
