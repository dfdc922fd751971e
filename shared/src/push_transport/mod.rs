//! The interface between `service::push`, which decides what to send, and the server that holds
//! the WebSocket connections.
//!
//! `aws::api_gateway` implements [`PushTransport`] for the Lambda functions, and the harness
//! implements it for the connections in its own process.

mod socket_url;

use bytes::Bytes;
use futures_util::future::BoxFuture;

pub use self::socket_url::SocketUrl;

/// Sends frames to WebSocket connections, and closes them.
///
/// A `socket_id` can contain a secret, so it must not appear in a log or an error.
pub trait PushTransport: Send + Sync {
    /// Sends one text frame. Success means that the frame is queued, not that the client has it.
    fn send_frame<'a>(
        &'a self,
        socket_id: &'a str,
        frame: &'a Bytes,
    ) -> BoxFuture<'a, Result<(), DeliveryError>>;

    /// Sends `last_frame`, and then closes the connection.
    fn close_socket<'a>(
        &'a self,
        socket_id: &'a str,
        last_frame: &'a Bytes,
    ) -> BoxFuture<'a, Result<(), DeliveryError>>;
}

/// Why a [`PushTransport`] did not accept a frame.
#[derive(Debug, PartialEq, Eq)]
pub enum DeliveryError {
    /// The connection is closed.
    Gone,
    /// The connection may still be open.
    Failed { cause: String },
}

impl DeliveryError {
    pub fn failed(cause: impl ToString) -> Self {
        Self::Failed { cause: cause.to_string() }
    }
}
