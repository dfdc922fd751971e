//! Handles a socket's connect, frame and disconnect events, for API Gateway and for the harness.

use std::time::Instant;

use chat_rounds_shared::{
    Error, Result,
    service::{
        Backend,
        push::{self, Subscription},
    },
};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SocketEvent<'a> {
    /// The handshake completes only if this event succeeds.
    Connect {
        ticket: &'a str,
    },
    /// The response goes through the push transport instead of the function's result, so that a
    /// client finds out at once if pushes cannot reach it.
    Frame {
        text: &'a str,
    },
    Disconnect,
}

/// Handles one event, and writes an access log line as for an HTTP request. Returns the socket's
/// subscription if the event has created or renewed it.
pub async fn handle_event(
    backend: &Backend,
    socket_id: &str,
    event: SocketEvent<'_>,
) -> Result<Option<Subscription>> {
    let started_at = Instant::now();
    let (route, result) = match event {
        SocketEvent::Connect { ticket } => {
            ("$connect", push::connect_socket(backend, socket_id, ticket).await.map(|()| None))
        }
        SocketEvent::Frame { text } => {
            ("$default", push::handle_frame(backend, socket_id, text).await)
        }
        SocketEvent::Disconnect => {
            ("$disconnect", push::disconnect_socket(backend, socket_id).await.map(|()| None))
        }
    };
    let error = result.as_ref().err();
    let status = get_status_code(&result);
    let code = error.map(|error| tracing::field::display(error.code));
    let micros = started_at.elapsed().as_micros() as u64;
    match error.and_then(Error::cause) {
        Some(cause) => tracing::error!(route, status, code, cause, micros),
        None => tracing::info!(route, status, code, micros),
    }
    result
}

/// Returns the HTTP status code for a result of [`handle_event`].
pub fn get_status_code<T>(result: &Result<T>) -> u16 {
    match result {
        Ok(_) => 200,
        Err(error) => error.code.status().as_u16(),
    }
}
