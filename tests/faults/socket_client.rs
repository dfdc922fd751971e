//! A client that receives its inbox on a socket, over a simulated network that drops, duplicates
//! and reorders frames.

use std::collections::VecDeque;
use std::time::Duration;

use chat_rounds_tests::{TestSocket, User};
use fastrand::Rng;
use serde_json::Value;
use tokio::time::{Instant, timeout_at};

use crate::journal::{Journal, Subscriber};
use crate::sleep_ms;

/// The time between sync requests. It serves as both heartbeat interval and request timeout.
const SYNC_INTERVAL: Duration = Duration::from_secs(1);

pub struct SocketClient {
    user: User,
    journal: Journal,
    network: UnreliableNetwork,
    cursor: String,
}

impl SocketClient {
    pub fn new(user: &User, journal: &Journal, rng: Rng) -> Self {
        let network = UnreliableNetwork { rng, delayed_frame: None, ready_frames: VecDeque::new() };
        Self { user: user.clone(), journal: journal.clone(), network, cursor: String::new() }
    }

    pub async fn run_reconnect_loop(mut self) {
        loop {
            let (response, _) =
                self.journal.send_request(&self.user, "POST", "/v1/sockets", &Value::Null).await;
            let ticket = response.assert_success();
            if let Ok(socket) = TestSocket::open(ticket["url"].as_str().unwrap()).await {
                self.run_connection(socket).await;
            }
            sleep_ms(100).await;
        }
    }

    /// Follows the client protocol of `docs/push.md` until the socket closes.
    async fn run_connection(&mut self, mut socket: TestSocket) {
        let (mut needs_sync, mut is_syncing) = (true, false);
        let mut requested_at = Instant::now();
        loop {
            if needs_sync && !is_syncing {
                socket.cursor.clone_from(&self.cursor);
                socket.request_sync().await;
                (needs_sync, is_syncing, requested_at) = (false, true, Instant::now());
            }
            let next_frame = self.network.receive_frame(&mut socket);
            let Ok(frame) = timeout_at(requested_at + SYNC_INTERVAL, next_frame).await else {
                (needs_sync, is_syncing) = (true, false);
                continue;
            };
            let Some(frame) = frame else { return };
            match frame["type"].as_str().unwrap() {
                "page" if frame["after"] == self.cursor => {
                    (needs_sync, is_syncing) = (needs_sync || frame["more"] == true, false);
                    self.journal.lock().socket_page_count += 1;
                    self.apply_page(frame);
                }
                "page" => needs_sync |= frame["cursor"] != self.cursor,
                "behind" => {
                    self.poll_inbox().await;
                    (needs_sync, is_syncing) = (true, false);
                }
                // The shard with this socket's session may be down while the tenant's shard is up.
                "error" => {
                    assert_eq!(frame["code"], "unavailable", "{frame}");
                    return self.poll_inbox().await;
                }
                "closing" => return assert_eq!(frame["code"], "unknown_socket"),
                other => panic!("unexpected frame type {other}"),
            }
        }
    }

    async fn poll_inbox(&mut self) {
        let path = format!("/v1/inbox?after={}", self.cursor);
        self.apply_page(self.journal.fetch_page(&self.user, &path).await);
    }

    fn apply_page(&mut self, page: Value) {
        self.cursor = page["cursor"].as_str().unwrap().into();
        self.journal.record_page(Subscriber::Socket(self.user.id.clone()), page);
    }
}

struct UnreliableNetwork {
    rng: Rng,
    /// Delivered after the next frame.
    delayed_frame: Option<Value>,
    ready_frames: VecDeque<Value>,
}

impl UnreliableNetwork {
    /// Returns `None` once the socket has closed.
    async fn receive_frame(&mut self, socket: &mut TestSocket) -> Option<Value> {
        while self.ready_frames.is_empty() {
            let frame = socket.next_frame().await.ok()?;
            match self.rng.u8(..12) {
                0 => drop(frame),
                1 => self.ready_frames.extend([frame.clone(), frame]),
                2 => self.ready_frames.extend(self.delayed_frame.replace(frame)),
                _ => self.ready_frames.extend([frame].into_iter().chain(self.delayed_frame.take())),
            }
        }
        self.ready_frames.pop_front()
    }
}
