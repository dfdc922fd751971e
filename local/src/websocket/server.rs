//! Accepts WebSocket connections, and passes their events to the `socket` function's handler.

use std::{
    net::{Ipv4Addr, Ipv6Addr, SocketAddr},
    sync::Arc,
};

use axum::{
    Router,
    body::Bytes,
    extract::{RawQuery, State},
    middleware::map_response,
    response::Response,
    routing::get,
};
use axum_tws::{Limits, WebSocket, WebSocketError, WebSocketUpgrade};
use chat_rounds_shared::{
    App, Code, Error, Result, Settings, http::add_charset, service::push::Subscription,
};
use chat_rounds_socket::{SocketEvent, handle_event};
use prometheus_client::metrics::counter::Counter;
use tokio::sync::{Semaphore, mpsc, watch};

use super::{
    MAX_FRAME_BYTES, SOCKET_PATH,
    connection::{SocketLimits, run_connection},
    connections_api::ConnectionsApi,
    transport::LocalTransport,
};

/// At shutdown every socket disconnects at once, and unbounded cleanups would time out in Redis.
const DISCONNECT_CONCURRENCY: usize = 64;

pub struct WebSocketServer {
    app: App,
    transport: Arc<LocalTransport>,
    connections_api: ConnectionsApi,
    limits: SocketLimits,
    error_counter: Counter,
    disconnect_permits: Semaphore,
}

impl WebSocketServer {
    /// `transport` must be the push transport of `app`, and `listen_address` the address on which
    /// the router will be served.
    pub fn new(
        app: App,
        transport: Arc<LocalTransport>,
        settings: &Settings,
        listen_address: SocketAddr,
    ) -> Self {
        let base_url = get_base_url(settings, listen_address);
        let connections_api = ConnectionsApi::new(&base_url, transport.clone());
        Self {
            app,
            transport,
            connections_api,
            limits: SocketLimits::default(),
            error_counter: Counter::default(),
            disconnect_permits: Semaphore::new(DISCONNECT_CONCURRENCY),
        }
    }

    #[must_use]
    pub fn with_limits(self, limits: SocketLimits) -> Self {
        Self { limits, ..self }
    }

    /// Overrides the URL at which other processes reach this one.
    pub(crate) fn with_base_url(self, base_url: &str) -> Self {
        Self { connections_api: ConnectionsApi::new(base_url, self.transport.clone()), ..self }
    }

    /// Counts the socket events that fail with a 5xx status.
    pub(crate) fn with_error_counter(self, error_counter: Counter) -> Self {
        Self { error_counter, ..self }
    }

    pub fn into_router(self) -> Router {
        let connections_router = self.connections_api.clone().into_router();
        let charset_layer = map_response(async |response| add_charset(response));
        Router::new()
            .route(SOCKET_PATH, get(accept_socket).layer(charset_layer))
            .with_state(Arc::new(self))
            .merge(connections_router)
    }

    async fn dispatch_event(
        &self,
        socket_id: &str,
        event: SocketEvent<'_>,
    ) -> Result<Option<Subscription>> {
        // Boxed, so that the task of an idle socket does not reserve memory for the handler.
        let result = Box::pin(handle_event(&self.app.backend, socket_id, event)).await;
        if result.as_ref().is_err_and(|error| error.code.status().is_server_error()) {
            self.error_counter.inc();
        }
        result
    }
}

/// A socket's entry in the transport, which is removed on drop, however the handshake ends.
struct SocketRegistration {
    server: Arc<WebSocketServer>,
    socket_id: String,
    is_shutting_down: watch::Receiver<bool>,
}

impl SocketRegistration {
    async fn serve_socket(self, socket: WebSocket, outgoing_frames: mpsc::Receiver<Bytes>) {
        let handle_frame = |text| self.handle_frame(text);
        run_connection(
            socket,
            outgoing_frames,
            self.server.limits,
            &self.is_shutting_down,
            handle_frame,
        )
        .await;
        let _permit = self.server.disconnect_permits.acquire().await;
        // The handler logs a failure, and the socket's timer then removes it from Redis.
        let _ = self.server.dispatch_event(&self.socket_id, SocketEvent::Disconnect).await;
    }

    async fn handle_frame(&self, text: String) {
        let event = SocketEvent::Frame { text: &text };
        // The handler has sent any error to the client, and logged it.
        if let Ok(Some(subscription)) = self.server.dispatch_event(&self.socket_id, event).await {
            self.server.transport.record_subscription(subscription);
        }
    }
}

impl Drop for SocketRegistration {
    fn drop(&mut self) {
        self.server.transport.unregister_socket(&self.socket_id);
    }
}

/// If the client leaves during the handshake, the socket stays pending in Redis until it is evicted
/// or its timer fires.
async fn accept_socket(
    State(server): State<Arc<WebSocketServer>>,
    RawQuery(query): RawQuery,
    upgrade: Result<WebSocketUpgrade, WebSocketError>,
) -> Result<Response> {
    let upgrade = upgrade.map_err(|_| {
        Error::new(Code::InvalidRequest, "Open this URL with a WebSocket client (version 13).")
    })?;
    let mut parameters = form_urlencoded::parse(query.as_deref().unwrap_or_default().as_bytes());
    let (_, ticket) = parameters.find(|(name, _)| name == "ticket").unwrap_or_default();

    // The queue exists before Redis lists the socket, so that a concurrent eviction can close it.
    let socket_id = server.connections_api.generate_socket_id();
    let outgoing_frames = server.transport.register_socket(&socket_id);
    let is_shutting_down = server.transport.track_socket();
    let registration = SocketRegistration { server: server.clone(), socket_id, is_shutting_down };
    server
        .dispatch_event(&registration.socket_id, SocketEvent::Connect { ticket: &ticket })
        .await?;

    Ok(upgrade
        .limits(Limits::default().max_payload_len(Some(MAX_FRAME_BYTES)))
        .on_upgrade(|socket| registration.serve_socket(socket, outgoing_frames)))
}

/// Returns the URL at which other processes reach this one, without a trailing slash.
fn get_base_url(settings: &Settings, mut listen_address: SocketAddr) -> String {
    if let Some(url) = settings.get("SOCKET_POST_URL") {
        return url.trim_end_matches('/').into();
    }
    if listen_address.ip().is_unspecified() {
        listen_address.set_ip(match listen_address {
            SocketAddr::V4(_) => Ipv4Addr::LOCALHOST.into(),
            SocketAddr::V6(_) => Ipv6Addr::LOCALHOST.into(),
        });
    }
    format!("http://{listen_address}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn base_url_replaces_a_wildcard_address_with_loopback() {
        for (listen_address, expected) in [
            ("0.0.0.0:8080", "http://127.0.0.1:8080"),
            ("[::]:8080", "http://[::1]:8080"),
            ("127.0.0.2:8080", "http://127.0.0.2:8080"),
        ] {
            let listen_address = listen_address.parse().unwrap();
            assert_eq!(get_base_url(&Settings::default(), listen_address), expected);
        }
    }

    #[test]
    fn socket_post_url_overrides_the_listen_address() {
        let settings = Settings::default().with("SOCKET_POST_URL", "https://node.example/chat/");
        let listen_address = "0.0.0.0:8080".parse().unwrap();
        assert_eq!(get_base_url(&settings, listen_address), "https://node.example/chat");
    }
}
