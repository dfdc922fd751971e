//! Slow and idle clients are disconnected without affecting other clients.

use std::time::Duration;

use chat_rounds_tests::{Harness, Redis};
use futures_util::future::join_all;
use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::time::{sleep, timeout};

use crate::support::*;

/// Only a failing test reaches this timeout.
const DISCONNECT_TIMEOUT: Duration = Duration::from_secs(90);

/// Sends `prefix`, then `chunk` twice a second. Returns what the server sent before disconnecting.
async fn send_until_disconnected(harness: &Harness, prefix: &str, chunk: &str) -> String {
    let mut client = TcpStream::connect(harness.port.address()).await.unwrap();
    let (mut reader, mut writer) = client.split();
    let mut response = Vec::new();
    let write_loop = async {
        let _ = writer.write_all(prefix.as_bytes()).await;
        loop {
            sleep(Duration::from_millis(500)).await;
            let _ = writer.write_all(chunk.as_bytes()).await;
        }
    };
    tokio::select! {
        _ = reader.read_to_end(&mut response) => String::from_utf8(response).unwrap(),
        _ = timeout(DISCONNECT_TIMEOUT, write_loop) => panic!("the connection is still open after {prefix:.40}"),
    }
}

#[tokio::test]
async fn slow_and_idle_clients_are_disconnected_while_others_are_served() {
    let (harness, users) = start_harness(&create_test_env()).await;
    let token = create_token(&harness, &create_test_env(), "patient");
    let send_headers = format!(
        "POST /v1/messages HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {token}\r\n"
    );
    let (fixed_length, chunked) = (
        format!("{send_headers}Content-Length: 100000\r\n\r\n{{"),
        format!("{send_headers}Transfer-Encoding: chunked\r\n\r\n"),
    );
    let clients = [
        ("", "", ""),
        (&send_headers, "", ""),
        (&send_headers, "X-Slow: 1\r\n", ""),
        (&fixed_length, "", "HTTP/1.1 400"),
        (&fixed_length, " ", "HTTP/1.1 400"),
        (&chunked, "1\r\n \r\n", "HTTP/1.1 400"),
        ("GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n", "", "HTTP/1.1 200"),
    ];
    let harness = &harness;
    let slow_requests = clients.iter().cycle().take(70).map(async |(prefix, chunk, expected)| {
        let response = send_until_disconnected(harness, prefix, chunk).await;
        assert_eq!(format!("{response:.12}"), *expected, "after {prefix:.40} and {chunk:?}");
    });
    let normal_requests = async {
        users.admin.open_conversation(json!({})).await.assert_status(201);
        users.patient.send_text("I have a cough").await.assert_success();
    };
    // A long poll is not disconnected, although it lasts longer than all of the slow clients.
    let (_, (), poll) =
        tokio::join!(join_all(slow_requests), normal_requests, users.stranger.poll_inbox(13));
    poll.assert_json_includes(json!({"events": []}));
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn client_that_stops_reading_is_disconnected() {
    let (harness, _) = start_harness(&create_test_env()).await;
    let mut client = TcpStream::connect(harness.port.address()).await.unwrap();
    let request = b"GET /chat-rounds.js HTTP/1.1\r\nHost: localhost\r\n\r\n";
    // The unread responses fill both sockets' buffers, and the connection is never idle.
    let write_loop = async {
        while client.write_all(&request.repeat(200)).await.is_ok() {
            sleep(Duration::from_millis(200)).await;
        }
    };
    timeout(DISCONNECT_TIMEOUT, write_loop).await.expect("the server did not disconnect");
}

#[tokio::test]
async fn oversized_headers_return_431() {
    let (harness, _) = start_harness(&create_test_env()).await;
    let headers = format!("GET /healthz HTTP/1.1\r\nCookie: {}", "x".repeat(70_000));
    assert_contains_all(&send_until_disconnected(&harness, &headers, "").await, &["HTTP/1.1 431"]);
}

#[tokio::test]
async fn head_size_limit_applies_to_a_head_that_arrives_at_once() {
    let redis = Redis::plain().await;
    let (harness, _) = start_harness(&redis.env()).await;
    for (size, expected) in
        [(64 * 1024, "HTTP/1.1 200"), (64 * 1024 + 1, "HTTP/1.1 431"), (100_000, "HTTP/1.1 431")]
    {
        let start = "GET /healthz HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\nCookie: ";
        let head = format!("{start}{}\r\n\r\n", "x".repeat(size - start.len() - 4));
        let response = send_until_disconnected(&harness, &head, "").await;
        assert_eq!(format!("{response:.12}"), expected, "{size} bytes");
    }
}

#[tokio::test]
async fn disconnected_poll_releases_redis_connection() {
    let redis = Redis::plain().await;
    let (harness, _) = start_harness(&redis.env()).await;
    let token = create_token(&harness, &create_test_env(), "patient");
    let mut client = TcpStream::connect(harness.port.address()).await.unwrap();
    let poll = format!(
        "GET /v1/inbox?wait=25 HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {token}\r\n\r\n"
    );
    client.write_all(poll.as_bytes()).await.unwrap();
    redis.wait_for_blocked_clients(1).await;
    drop(client);
    timeout(Duration::from_secs(20), redis.wait_for_blocked_clients(0))
        .await
        .expect("the poll still blocks in Redis");
}
