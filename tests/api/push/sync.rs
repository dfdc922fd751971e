//! Sync requests: the frames that a client sends, and the server's responses.

use chat_rounds_tests::*;
use serde_json::{Value, json};

use crate::common::*;

#[tokio::test]
async fn socket_and_poll_use_the_same_events_and_cursor() {
    let (_app, TestUsers { patient, doctor, .. }) = TestApp::with_conversation(json!({})).await;
    let mut socket = TestSocket::open(&doctor.create_socket_url().await).await.unwrap();
    patient.send_text("Before the first frame").await.assert_success();
    assert_eq!(socket.sync_events().await, doctor.drain_inbox().await);
    assert_eq!(socket.cursor, doctor.cursor());

    socket.request_sync().await;
    let heartbeat = json!({
        "type": "page", "after": socket.cursor, "cursor": socket.cursor,
        "events": [], "more": false, "reset": false,
    });
    assert_eq!(socket.expect_frame().await, heartbeat);
}

#[tokio::test]
async fn lost_frame_is_detectable_from_the_next_frames_after() {
    let (_app, TestUsers { patient, doctor, .. }) = TestApp::with_conversation(json!({})).await;
    let mut socket = doctor.connect_socket().await;
    patient.send_text("Lost").await.assert_success();
    patient.send_text("Received").await.assert_success();
    let (lost_frame, next_frame) = (socket.expect_frame().await, socket.expect_frame().await);
    assert_eq!(next_frame["after"], lost_frame["cursor"]);
    assert_ne!(next_frame["after"], socket.cursor);
    assert_eq!(pluck_field(socket.sync_events().await, "body"), json!(["Lost", "Received"]));
}

#[tokio::test]
async fn cursor_of_another_user_causes_a_reset() {
    let (_app, TestUsers { patient, doctor, .. }) = TestApp::with_conversation(json!({})).await;
    let mut socket = doctor.connect_socket().await;
    socket.cursor = patient.connect_socket().await.cursor;
    socket.request_sync().await;
    assert_json_includes(
        socket.expect_page().await,
        json!({"reset": true, "events": [{"kind": "opened"}]}),
    );
}

#[tokio::test]
async fn null_after_syncs_from_the_start() {
    let (_app, TestUsers { doctor, .. }) = TestApp::with_conversation(json!({})).await;
    let mut socket = doctor.connect_socket().await;
    socket.send_frame(" {\"after\": null}\n").await;
    assert_json_includes(
        socket.expect_frame().await,
        json!({"type": "page", "after": null, "events": [{"seq": 1}]}),
    );
}

#[tokio::test]
async fn invalid_frame_gets_an_error_and_the_socket_stays_open() {
    let (_app, TestUsers { patient, doctor, .. }) = TestApp::with_conversation(json!({})).await;
    let mut socket = doctor.connect_socket().await;
    let oversized_cursor = json!({"after": "x".repeat(32_000)}).to_string();
    for (frame, code, expected_detail) in [
        ("ping", "invalid_request", "after"),
        ("", "invalid_request", "after"),
        ("{}", "invalid_request", "after"),
        (r#"[""]"#, "invalid_request", "after"),
        (r#"{"after": 7}"#, "invalid_request", "after"),
        (r#"{"after": "", "body": "My ear hurts"}"#, "invalid_request", "HTTP"),
        (r#"{"after": "somewhere"}"#, "invalid_cursor", "cursor"),
        (&oversized_cursor, "invalid_cursor", "cursor"),
    ] {
        socket.send_frame(frame).await;
        let error_frame = socket.expect_frame().await;
        assert_json_includes(&error_frame, json!({"type": "error", "code": code}));
        assert!(error_frame["detail"].as_str().unwrap().contains(expected_detail), "{error_frame}");
        assert!(!error_frame.to_string().contains("My ear"));
    }
    patient.send_text("Hello").await.assert_success();
    assert_eq!(socket.expect_events().await.len(), 1);
}

#[tokio::test]
async fn sync_request_updates_presence_and_an_idle_socket_does_not() {
    let (app, TestUsers { admin, patient, doctor, .. }) =
        TestApp::with_conversation(json!({})).await;
    let is_online = async || -> Value {
        admin.get_conversation().await.assert_success()["participants"]["doctor"]["online"].take()
    };
    let mut socket = TestSocket::open(&doctor.create_socket_url().await).await.unwrap();
    assert_eq!(is_online().await, false);
    socket.sync_events().await;
    assert_eq!(is_online().await, true);

    app.clock.advance(HOUR / 10);
    patient.send_text("Are you there?").await.assert_success();
    socket.expect_events().await;
    assert_eq!(is_online().await, false);
}

#[tokio::test]
async fn sync_request_during_a_redis_outage_gets_unavailable() {
    let mut redis = Redis::durable().await;
    let server = TestServer::start(&redis.env()).await;
    let mut socket = TestUsers::new(&server.url).patient.connect_socket().await;
    redis.kill();
    socket.request_sync().await;
    assert_json_includes(
        socket.expect_frame().await,
        json!({"type": "error", "code": "unavailable"}),
    );
    redis.restart().await;
    assert!(socket.sync_events().await.is_empty());
}
