//! Graceful shutdown: every in-flight request gets a response.

use chat_rounds_tests::{Harness, Redis, Signal, pluck_field};
use futures_util::future::join_all;
use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::support::*;

#[tokio::test]
async fn waiting_polls_get_empty_page_and_resume_after_restart() {
    let redis = Redis::plain().await;
    for signal in [Signal::INT, Signal::TERM, Signal::HUP] {
        redis.run_on_all_nodes("FLUSHALL").await;
        let (mut harness, users) = start_harness(&redis.env()).await;
        users.admin.open_conversation(json!({})).await.assert_status(201);
        users.patient.drain_inbox().await;
        users.doctor.drain_inbox().await;

        let polls = join_all(
            [&users.patient, &users.doctor, &users.stranger].map(|user| user.poll_inbox(25)),
        );
        let (responses, ()) = tokio::join!(polls, async {
            redis.wait_for_blocked_clients(3).await;
            harness.process.send_signal(signal);
        });
        for response in responses {
            response.assert_json_includes(json!({"events": [], "reset": false}));
        }
        assert!(harness.process.wait_for_exit().await.success());
        assert!(!harness.process.read_output().contains("unfinished"));

        harness.restart().await;
        users.patient.with_retries().send_text("Are you there?").await.assert_success();
        assert_eq!(
            pluck_field(users.doctor.drain_inbox().await, "body"),
            json!(["Are you there?"])
        );
    }
}

#[tokio::test]
async fn in_flight_write_completes_before_redis_stops() {
    let (mut harness, users) = start_harness(&create_test_env()).await;
    let (token, body) =
        (create_token(&harness, &create_test_env(), "backend --admin"), r#"{"rounds":9}"#);
    let mut client = start_request_without_body(&harness, &token, body.len()).await;

    harness.process.send_signal(Signal::INT);
    wait_until_port_closes(harness.port.number).await;
    client.write_all(body.as_bytes()).await.unwrap();
    let mut response = String::new();
    client.read_to_string(&mut response).await.unwrap();
    assert_contains_all(&response, &["200 OK"]);
    assert!(harness.process.wait_for_exit().await.success());

    harness.restart().await;
    users.admin.get("/v1/policy").await.assert_json_includes(json!({"rounds": 9}));
}

#[tokio::test]
async fn stalled_client_does_not_block_shutdown() {
    let (mut harness, _) = start_harness(&create_test_env()).await;
    let token = create_token(&harness, &create_test_env(), "backend --admin");
    let _stalled = start_request_without_body(&harness, &token, 100).await;
    harness.process.send_signal(Signal::TERM);
    assert!(harness.process.wait_for_exit().await.success());
    assert_contains_all(&harness.process.read_output(), &["requests unfinished"]);
}

/// Sends the headers of a policy update, and returns once its handler is waiting for the body.
async fn start_request_without_body(
    harness: &Harness,
    token: &str,
    content_length: usize,
) -> TcpStream {
    let mut client = TcpStream::connect(harness.port.address()).await.unwrap();
    let headers = format!(
        "PATCH /v1/policy HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {token}\r\n\
         Expect: 100-continue\r\nContent-Length: {content_length}\r\n\r\n"
    );
    client.write_all(headers.as_bytes()).await.unwrap();
    let mut interim_response = *b"HTTP/1.1 100 Continue\r\n\r\n";
    client.read_exact(&mut interim_response).await.unwrap();
    assert!(interim_response.starts_with(b"HTTP/1.1 100"));
    client
}
