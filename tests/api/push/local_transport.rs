//! The harness's own WebSocket server: its limits, and access to its `@connections` routes.

use std::time::Duration;

use chat_rounds::websocket::SocketLimits;
use chat_rounds_tests::*;
use futures_util::SinkExt;
use serde_json::json;
use tokio_websockets::Message;

use crate::common::*;

#[tokio::test]
async fn binary_or_oversized_frame_closes_the_socket() {
    let (_app, TestUsers { patient, .. }) = TestApp::start().await;
    let oversized = Message::text("x".repeat(32 * 1024 + 1));
    for (message, code) in [(Message::binary("{}"), 1003), (oversized, 1009)] {
        let mut socket = patient.connect_socket().await;
        socket.stream.send(message).await.unwrap();
        assert_eq!(socket.expect_close().await, code);
    }
}

#[tokio::test]
async fn socket_is_closed_at_its_idle_timeout_and_at_its_maximum_lifetime() {
    let redis = Redis::start().await;
    let (short, long) = (Duration::from_millis(1500), Duration::from_secs(HOUR));
    let idle_case = async {
        let server = TestServer::with_limits(
            &redis.env(),
            SocketLimits { idle_timeout: short, max_lifetime: long },
        )
        .await;
        assert_eq!(
            TestUsers::new(&server.url).patient.connect_socket().await.expect_close().await,
            1001
        );
    };
    let lifetime_case = async {
        let server = TestServer::with_limits(
            &redis.env(),
            SocketLimits { idle_timeout: long, max_lifetime: short },
        )
        .await;
        let mut socket = TestUsers::new(&server.url).doctor.connect_socket().await;
        let close_code = wait_until("the socket is closed", async || {
            socket.request_sync().await;
            socket.next_frame().await.err()
        });
        assert_eq!(close_code.await, 1001);
    };
    tokio::join!(idle_case, lifetime_case);
}

#[tokio::test]
async fn stalled_client_blocks_no_other_and_can_resync_every_event() {
    let (_app, TestUsers { admin, patient, doctor, .. }) =
        TestApp::with_conversation(json!({})).await;
    admin
        .update_policy(json!({"messages_per_minute": 10_000, "bytes_per_day": 1 << 30}))
        .await
        .assert_success();
    let (mut stalled_socket, mut active_socket) =
        (patient.connect_socket().await, patient.connect_socket().await);
    // More bytes than the kernel's buffers and the harness's send queue hold.
    for _ in 0..500 {
        doctor.send_text(&"x".repeat(30_000)).await.assert_success();
        assert_eq!(active_socket.expect_events().await.len(), 1);
    }

    // Either the server has closed the socket, or the buffered frames arrive and then the error for
    // this invalid frame.
    stalled_socket.send_frame("invalid").await;
    let (mut cursor, mut page_count) = (json!(stalled_socket.cursor), 0);
    while let Some(page) =
        stalled_socket.next_frame().await.ok().filter(|frame| frame["after"] == cursor)
    {
        (cursor, page_count) = (page["cursor"].clone(), page_count + 1);
    }
    assert!(page_count < 500, "the harness buffered every frame");
    active_socket.cursor = cursor.as_str().unwrap().into();
    assert_eq!(page_count + active_socket.sync_events().await.len(), 500);
}

#[tokio::test]
async fn excess_sync_requests_are_rate_limited_without_affecting_other_users() {
    let (_app, TestUsers { admin, patient, doctor, stranger }) =
        TestApp::with_conversation(json!({})).await;
    admin.update_policy(json!({"read_bytes_per_minute": 1 << 20})).await.assert_success();
    let (mut flooding_socket, mut socket) =
        (stranger.connect_socket().await, doctor.connect_socket().await);
    let flood = async {
        for _ in 0..500 {
            flooding_socket.request_sync().await;
        }
        let mut frames = Vec::new();
        for _ in 0..500 {
            frames.push(flooding_socket.expect_frame().await);
        }
        frames
    };
    let chat = async {
        for _ in 0..20 {
            patient.send_text("Hello").await.assert_success();
            assert_eq!(socket.expect_events().await.len(), 1);
        }
    };
    let (frames, ()) = tokio::join!(flood, chat);
    assert_eq!(frames[0]["type"], "page");
    assert!(frames[256..].iter().all(|frame| frame["code"] == "rate_limited"));
}

#[tokio::test]
async fn servers_on_one_redis_push_to_each_others_sockets() {
    let (app, TestUsers { patient, doctor, .. }) = TestApp::with_conversation(json!({})).await;
    let second_server = TestServer::with_clock(&app.redis.env(), app.clock.clone()).await;
    let doctor = doctor.with_url(&second_server.url).with_claim("exp", app.clock.now() / 1000 + 60);
    let mut sockets = [patient.connect_socket().await, doctor.connect_socket().await];
    for sender in [&patient, &doctor] {
        sender.send_text(&sender.id).await.assert_success();
        for socket in &mut sockets {
            assert_json_includes(socket.expect_events().await, json!([{"body": sender.id}]));
        }
    }
    app.clock.advance(60);
    patient.send_text("Too late").await.assert_success();
    sockets[1].expect_closing_frame("token_expired").await;
}

#[tokio::test]
async fn connections_route_requires_the_socket_id_stored_in_redis() {
    let (app, TestUsers { admin, patient, .. }) = TestApp::start().await;
    let mut socket = patient.connect_socket().await;
    let keys = app.redis.list_keys().await;
    let path =
        keys.iter().find_map(|key| key.find("/@connections/").map(|index| &key[index..])).unwrap();

    let unknown_path = format!("/@connections/{:032x}", 1);
    for (path, status) in
        [("/@connections/1", 403), (&path[..path.len() - 1], 403), (&unknown_path, 410)]
    {
        for method in ["POST", "DELETE"] {
            admin.call_raw(method, path, r#"{"type":"behind"}"#).await.assert_status(status);
        }
    }
    socket.assert_no_pending_frames().await;

    let anonymous = admin.with_token(None);
    anonymous.call_raw("POST", path, "x".repeat(32 * 1024 + 1)).await.assert_status(413);
    anonymous.call_raw("POST", path, r#"{"type":"behind"}"#).await.assert_status(200);
    assert_eq!(socket.expect_frame().await["type"], "behind");
    anonymous.call_raw("DELETE", path, "").await.assert_status(204);
    assert_eq!(socket.expect_close().await, 1000);
    anonymous.call_raw("POST", path, "{}").await.assert_status(410);
}
