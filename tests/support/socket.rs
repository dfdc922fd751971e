//! A WebSocket client for the push protocol.

use futures_util::{SinkExt, StreamExt};
use serde_json::{Value, json};
use tokio::net::TcpStream;
use tokio::time::timeout;
use tokio_websockets::{ClientBuilder, Error, MaybeTlsStream, Message, WebSocketStream, upgrade};

use crate::wait::TEST_TIMEOUT;
use crate::{TestResponse, User, assert_json_includes};

/// The close code for a connection that ends without a close frame.
const ABNORMAL_CLOSURE: u16 = 1006;
const MAX_FRAME_BYTES: usize = 32_000;

pub struct TestSocket {
    pub stream: WebSocketStream<MaybeTlsStream<TcpStream>>,
    /// The `cursor` of the last page that [`Self::expect_page`] read.
    pub cursor: String,
}

impl User {
    /// Returns a socket URL with a new ticket.
    pub async fn create_socket_url(&self) -> String {
        let body = self.call("POST", "/v1/sockets", Value::Null).await.assert_success();
        body["url"].as_str().unwrap().into()
    }

    /// Opens a socket and syncs it to the end of the inbox.
    pub async fn connect_socket(&self) -> TestSocket {
        let mut socket = TestSocket::open(&self.create_socket_url().await).await.unwrap();
        socket.sync_events().await;
        socket
    }

    pub async fn send_typing(&self) -> TestResponse {
        self.call("POST", &self.conversation_path("/typing"), Value::Null).await
    }
}

impl TestSocket {
    /// The error is the HTTP status of the rejected handshake, or 0 if there was no response.
    pub async fn open(url: &str) -> Result<Self, u16> {
        match ClientBuilder::new().uri(url).unwrap().connect().await {
            Ok((stream, _)) => Ok(Self { stream, cursor: String::new() }),
            Err(Error::Upgrade(upgrade::Error::DidNotSwitchProtocols(status))) => Err(status),
            Err(_) => Err(0),
        }
    }

    /// Ignores write errors: the next read reports a closed socket.
    pub async fn send_frame(&mut self, text: &str) {
        let _ = self.stream.send(Message::text(text.to_owned())).await;
    }

    /// Requests the page after `self.cursor`.
    pub async fn request_sync(&mut self) {
        self.send_frame(&json!({"after": self.cursor}).to_string()).await;
    }

    /// Returns the next text frame as JSON. The error is the close code.
    pub async fn next_frame(&mut self) -> Result<Value, u16> {
        loop {
            let message = self.stream.next().await.and_then(Result::ok).ok_or(ABNORMAL_CLOSURE)?;
            if let Some((code, _)) = message.as_close() {
                return Err(code.into());
            }
            if let Some(text) = message.as_text() {
                assert!(text.len() <= MAX_FRAME_BYTES, "oversized frame of {} bytes", text.len());
                return Ok(serde_json::from_str(text).unwrap());
            }
        }
    }

    pub async fn expect_frame(&mut self) -> Value {
        let result = timeout(TEST_TIMEOUT, self.next_frame()).await;
        result.expect("timed out waiting for a frame").expect("expected a frame, got a close code")
    }

    /// Asserts that the next frame is a page that starts at `self.cursor`, and advances the cursor.
    pub async fn expect_page(&mut self) -> Value {
        let page = self.expect_frame().await;
        assert_json_includes(&page, json!({"type": "page", "after": self.cursor}));
        self.cursor = page["cursor"].as_str().unwrap().into();
        page
    }

    /// Returns the events of the next page.
    pub async fn expect_events(&mut self) -> Vec<Value> {
        self.expect_page().await["events"].as_array().unwrap().clone()
    }

    /// Requests pages until one has `more: false`, and returns their events.
    pub async fn sync_events(&mut self) -> Vec<Value> {
        let mut events = Vec::new();
        loop {
            self.request_sync().await;
            let mut page = self.expect_page().await;
            events.append(page["events"].as_array_mut().unwrap());
            if page["more"] == false {
                return events;
            }
        }
    }

    /// Sends an invalid frame and asserts that its error is the next frame. A write pushes its
    /// events before it responds, so any push from a completed write would arrive first.
    pub async fn assert_no_pending_frames(&mut self) {
        self.send_frame("not JSON").await;
        let expected = json!({"type": "error", "code": "invalid_request"});
        assert_json_includes(self.expect_frame().await, expected);
    }

    /// Asserts that the server closes the socket with no further frame, and returns the close code.
    pub async fn expect_close(&mut self) -> u16 {
        let result = timeout(TEST_TIMEOUT, self.next_frame()).await;
        result.expect("timed out waiting for a close").expect_err("expected a close, got a frame")
    }

    /// Asserts that the server sends a `closing` frame with `code` and then closes the socket.
    pub async fn expect_closing_frame(&mut self, code: &str) {
        assert_eq!(self.expect_frame().await, json!({"type": "closing", "code": code}));
        self.expect_close().await;
    }
}
