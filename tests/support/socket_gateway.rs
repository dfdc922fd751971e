//! A mock of API Gateway's WebSocket API. It invokes the built `socket` function for client events,
//! and serves the `@connections` management API, where it verifies each SigV4 signature.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use axum::Router;
use axum::body::Bytes;
use axum::extract::{Path, RawQuery, State};
use axum::http::request::Parts;
use axum::http::{Method, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum_tws::{Message, WebSocket, WebSocketUpgrade};
use serde_json::{Value, json};
use tokio::sync::mpsc;

use crate::gateway::FunctionPool;
use crate::mock_server::bind_loopback;
use crate::sigv4::{ACCESS_KEY_ID, REGION, SECRET_ACCESS_KEY, SESSION_TOKEN, has_valid_signature};
use crate::{Env, GatewayOptions, MockServer};

/// A connection id is this prefix, the socket's index and `=`. Like real ids, it needs escaping in
/// a URL.
const CONNECTION_ID_PREFIX: &str = "Qx7-b_";
const MAX_FRAME_BYTES: usize = 32 * 1024;

/// How the gateway handles the management requests for one socket.
#[derive(Clone, Copy, Debug, Default)]
pub enum PushBehavior {
    #[default]
    Deliver,
    /// Responds with this HTTP status.
    Reject(u16),
    /// Never responds.
    Hang,
}

/// Sockets are indexed from 0, in the order of their handshakes.
pub struct SocketGateway {
    /// The `env` passed to [`Self::start`], plus `SOCKET_URL` and the accepted AWS credentials.
    pub env: Env,
    state: Arc<GatewayState>,
    _server: MockServer,
}

struct GatewayState {
    functions: FunctionPool,
    connections: Mutex<Vec<Connection>>,
    is_throttling: AtomicBool,
}

#[derive(Default)]
struct Connection {
    /// `None` unless the socket is open.
    frame_sender: Option<mpsc::UnboundedSender<Bytes>>,
    push_behavior: PushBehavior,
    push_count: usize,
}

impl SocketGateway {
    pub async fn start(env: &Env) -> Self {
        let listener = bind_loopback().await;
        let env = env
            .clone()
            .with("SOCKET_URL", format!("ws://{}/live", listener.local_addr().unwrap()))
            .with("AWS_REGION", REGION)
            .with("AWS_ACCESS_KEY_ID", ACCESS_KEY_ID)
            .with("AWS_SECRET_ACCESS_KEY", SECRET_ACCESS_KEY)
            .with("AWS_SESSION_TOKEN", SESSION_TOKEN);
        // As in the stack, the `socket` function has no key for verifying tokens.
        let function_env = env.clone().without("JWT_SECRET");
        let functions = FunctionPool::new(&function_env, GatewayOptions::default());
        let state = Arc::new(GatewayState {
            functions,
            connections: Mutex::default(),
            is_throttling: false.into(),
        });
        let management_api = post(handle_management_request).delete(handle_management_request);
        let router = Router::new()
            .route("/live", get(handle_connect))
            .route("/live/@connections/{id}", management_api)
            .with_state(state.clone());
        Self { env, state, _server: MockServer::with_listener(listener, router) }
    }

    pub fn set_push_behavior(&self, socket_index: usize, behavior: PushBehavior) {
        self.state.connections.lock().unwrap()[socket_index].push_behavior = behavior;
    }

    /// Counts the correctly signed `POST` requests for a socket, whether or not they were delivered.
    pub fn push_count(&self, socket_index: usize) -> usize {
        self.state.connections.lock().unwrap()[socket_index].push_count
    }

    /// While it is set, clients' frames do not reach the function.
    pub fn set_throttling(&self, is_throttling: bool) {
        self.state.is_throttling.store(is_throttling, Ordering::SeqCst);
    }

    /// Stops the idle instances of the `socket` function.
    pub fn stop_idle_instances(&self) {
        self.state.functions.stop_idle_instances();
    }
}

impl GatewayState {
    /// Like API Gateway, reports throttling and a failed function in a frame that has no `type`.
    async fn handle_frame(&self, socket_index: usize, event: Value) {
        let message = if self.is_throttling.load(Ordering::SeqCst) {
            "Too Many Requests"
        } else if self.invoke(socket_index, "MESSAGE", event).await.is_server_error() {
            "Internal server error"
        } else {
            return;
        };
        let connection_id = format!("{CONNECTION_ID_PREFIX}{socket_index}=");
        let frame = json!({"message": message, "connectionId": connection_id, "requestId": "Rq8="});
        if let Some(sender) = &self.connections.lock().unwrap()[socket_index].frame_sender {
            let _ = sender.send(frame.to_string().into());
        }
    }

    /// Invokes the `socket` function and returns its `statusCode`, or 502 if it failed.
    async fn invoke(&self, socket_index: usize, event_type: &str, mut event: Value) -> StatusCode {
        let id = format!("{CONNECTION_ID_PREFIX}{socket_index}=");
        event["requestContext"] = build_socket_request_context(event_type, &id);
        let response = self.functions.invoke("socket", &event).await.unwrap_or_default();
        StatusCode::from_u16(response["statusCode"].as_u64().unwrap_or(502) as u16).unwrap()
    }
}

/// Returns the `requestContext` of a WebSocket API event.
pub fn build_socket_request_context(event_type: &str, connection_id: &str) -> Value {
    let now_ms = jiff::Timestamp::now().as_millisecond();
    json!({
        "eventType": event_type, "connectionId": connection_id, "stage": "live",
        "connectedAt": now_ms, "requestTimeEpoch": now_ms,
    })
}

async fn handle_connect(
    State(state): State<Arc<GatewayState>>,
    RawQuery(query): RawQuery,
    upgrade: WebSocketUpgrade,
) -> Response {
    let index = {
        let mut connections = state.connections.lock().unwrap();
        connections.push(Connection::default());
        connections.len() - 1
    };
    let query: Option<HashMap<_, _>> =
        query.map(|query| form_urlencoded::parse(query.as_bytes()).into_owned().collect());
    let status = state.invoke(index, "CONNECT", json!({"queryStringParameters": query})).await;
    if status != StatusCode::OK {
        return status.into_response();
    }
    upgrade.on_upgrade(move |socket| async move {
        run_connection(socket, index, &state).await;
        state.invoke(index, "DISCONNECT", json!({})).await;
    })
}

/// Relays frames in both directions. Like API Gateway, invokes the function concurrently for
/// consecutive frames.
async fn run_connection(mut socket: WebSocket, index: usize, state: &Arc<GatewayState>) {
    let (frame_sender, mut frame_receiver) = mpsc::unbounded_channel();
    state.connections.lock().unwrap()[index].frame_sender = Some(frame_sender);
    loop {
        tokio::select! {
            frame = frame_receiver.recv() => match frame {
                Some(frame) => drop(socket.send(Message::text(frame)).await),
                None => break,
            },
            message = socket.recv() => {
                let Some(Ok(message)) = message else { break };
                if let Some(text) = message.as_text() {
                    let (state, event) = (state.clone(), json!({"body": text}));
                    tokio::spawn(async move { state.handle_frame(index, event).await });
                }
            }
        }
    }
    state.connections.lock().unwrap()[index].frame_sender = None;
    let _ = socket.send(Message::close(None, "")).await;
}

async fn handle_management_request(
    State(state): State<Arc<GatewayState>>,
    Path(id): Path<String>,
    request: Parts,
    body: Bytes,
) -> (StatusCode, &'static str) {
    if !has_valid_signature(&request, &body) {
        return (StatusCode::FORBIDDEN, "");
    }
    let index: usize =
        id.trim_start_matches(CONNECTION_ID_PREFIX).trim_end_matches('=').parse().unwrap();
    let behavior = state.connections.lock().unwrap()[index].apply_request(&request.method, body);
    match behavior {
        PushBehavior::Deliver => (StatusCode::OK, ""),
        PushBehavior::Reject(status) => {
            (StatusCode::from_u16(status).unwrap(), "<html>This is not JSON.</html>")
        }
        PushBehavior::Hang => std::future::pending().await,
    }
}

impl Connection {
    /// Sends a frame for `POST` or closes the socket for `DELETE`, and returns how to respond.
    fn apply_request(&mut self, method: &Method, body: Bytes) -> PushBehavior {
        use PushBehavior::{Deliver, Reject};
        self.push_count += usize::from(method == Method::POST);
        match (self.push_behavior, &self.frame_sender) {
            (Deliver, None) => return Reject(410),
            (Deliver, _) if body.len() > MAX_FRAME_BYTES => return Reject(413),
            (Deliver, _) if method == Method::DELETE => self.frame_sender = None,
            (Deliver, Some(frame_sender)) => drop(frame_sender.send(body)),
            _ => {}
        }
        self.push_behavior
    }
}
