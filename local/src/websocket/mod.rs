//! The harness's replacement for API Gateway's WebSocket API.
//!
//! - `server`: accepts sockets.
//! - `connection`: one socket's read and write loop, within [`SocketLimits`].
//! - `transport`: queues pushed frames for the sockets in this process.
//! - `connections_api`: the `@connections` API, through which other processes push to those sockets,
//!   with its `frame_cache`.
//! - `subscription_monitor`: closes the sockets that Redis has lost.
//!
//! A socket's id is its URL in this process's `@connections` API, which ends in a random secret. So
//! any process that reads the id from Redis can push to the socket, and no other client can.

mod connection;
mod connections_api;
mod frame_cache;
mod server;
mod subscription_monitor;
mod transport;

use chat_rounds_shared::Settings;

pub(crate) use self::subscription_monitor::monitor_subscriptions;
pub use self::{connection::SocketLimits, server::WebSocketServer, transport::LocalTransport};

/// The path at which clients connect.
pub(crate) const SOCKET_PATH: &str = "/v1/socket";
/// API Gateway's limit on one frame, in either direction.
const MAX_FRAME_BYTES: usize = 32 * 1024;

/// Sets `SOCKET_URL` to the harness's own socket path, unless it is already set.
pub fn with_default_socket_url(settings: Settings) -> Settings {
    match settings.get("SOCKET_URL") {
        Some(_) => settings,
        None => settings.with("SOCKET_URL", SOCKET_PATH),
    }
}
