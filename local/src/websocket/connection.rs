//! The read and write loop of one socket, from the end of the handshake until it closes.

use std::{pin::pin, time::Duration};

use axum::body::Bytes;
use axum_tws::{CloseCode, Message, WebSocket};
use futures_util::{FutureExt, SinkExt};
use tokio::{
    sync::{Semaphore, mpsc, watch},
    task::unconstrained,
    time::{Instant, sleep_until, timeout},
};

/// How long a write may block once the kernel's buffers are full. The socket is then dropped.
const WRITE_TIMEOUT: Duration = Duration::from_secs(10);
const CLOSE_HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(2);

/// Limits the sockets that wait for their client to acknowledge a close frame. Waiting keeps a TCP
/// reset from discarding the last frames, but a client that never responds would otherwise hold one
/// file descriptor for each socket that it has had evicted.
static CLOSE_HANDSHAKE_PERMITS: Semaphore = Semaphore::const_new(64);

/// When the server closes a socket. The defaults are API Gateway's.
#[derive(Clone, Copy)]
pub struct SocketLimits {
    /// The longest time without a frame in either direction.
    pub idle_timeout: Duration,
    pub max_lifetime: Duration,
}

impl Default for SocketLimits {
    fn default() -> Self {
        Self { idle_timeout: Duration::from_mins(10), max_lifetime: Duration::from_hours(2) }
    }
}

/// Writes `outgoing_frames` to the socket and passes its text frames to `handle_frame`, until
/// either ends or a limit is reached.
///
/// Incoming frames are handled one at a time, and only when no outgoing frame is queued. So a client
/// that floods the socket slows only itself.
pub(super) async fn run_connection<F: Future<Output = ()>>(
    mut socket: WebSocket,
    mut outgoing_frames: mpsc::Receiver<Bytes>,
    limits: SocketLimits,
    is_shutting_down: &watch::Receiver<bool>,
    handle_frame: impl Fn(String) -> F,
) {
    let lifetime_deadline = Instant::now() + limits.max_lifetime;
    let get_next_deadline = || lifetime_deadline.min(Instant::now() + limits.idle_timeout);
    let mut deadline = pin!(sleep_until(get_next_deadline()));

    let close_code = loop {
        let is_writable = tokio::select! {
            biased;
            () = &mut deadline => break Some(CloseCode::GOING_AWAY),
            frame = outgoing_frames.recv() => match frame {
                Some(frame) => write_with_timeout(socket.send(Message::text(frame))).await,
                None if *is_shutting_down.borrow() => break Some(CloseCode::GOING_AWAY),
                None => break Some(CloseCode::NORMAL_CLOSURE),
            },
            message = socket.recv() => match message {
                Some(Ok(message)) if message.is_binary() => break Some(CloseCode::UNSUPPORTED_DATA),
                Some(Ok(message)) => match message.as_text() {
                    Some(text) => {
                        handle_frame(text.into()).await;
                        true
                    }
                    // Without a flush, pongs would accumulate for a client that does not read them.
                    None => write_with_timeout(socket.flush()).await,
                },
                // The library has queued the close frame that the protocol requires, such as 1009.
                Some(Err(_)) | None => break None,
            },
        };
        if !is_writable {
            return;
        }
        deadline.as_mut().reset(get_next_deadline());
    };

    // From here on, a push to this socket fails with `DeliveryError::Gone`.
    drop(outgoing_frames);
    if let Some(code) = close_code {
        write_with_timeout(socket.feed(Message::close(Some(code), ""))).await;
    }
    match CLOSE_HANDSHAKE_PERMITS.try_acquire() {
        Ok(_permit) => _ = timeout(CLOSE_HANDSHAKE_TIMEOUT, socket.close()).await,
        // The frames are written if the kernel's buffer has room for them.
        Err(_) => _ = unconstrained(socket.flush()).now_or_never(),
    }
}

/// Returns whether `write` succeeded within [`WRITE_TIMEOUT`].
async fn write_with_timeout<E>(write: impl Future<Output = Result<(), E>>) -> bool {
    matches!(timeout(WRITE_TIMEOUT, write).await, Ok(Ok(())))
}
