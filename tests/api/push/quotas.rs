//! Every socket counts towards its user's limit, and every frame towards their read quota.

use chat_rounds_tests::*;
use serde_json::json;

#[tokio::test]
async fn socket_counts_from_its_handshake_but_is_pushed_nothing_before_its_first_frame() {
    let redis = Redis::start().await;
    let gateway = SocketGateway::start(&redis.env()).await;
    let server = TestServer::start(&gateway.env).await;
    let TestUsers { admin, patient, doctor, .. } = TestUsers::new(&server.url);
    admin.open_conversation(json!({})).await.assert_status(201);
    let mut oldest_socket = doctor.connect_socket().await;
    let mut subscribed_socket = doctor.connect_socket().await;
    let mut silent_sockets = Vec::new();
    for _ in 0..15 {
        silent_sockets.push(TestSocket::open(&doctor.create_socket_url().await).await.unwrap());
    }
    oldest_socket.expect_closing_frame("too_many_sockets").await;

    patient.send_text("Hello").await.assert_success();
    patient.send_typing().await.assert_status(204);
    assert_eq!(subscribed_socket.expect_events().await.len(), 1);
    assert!((2..17).all(|socket_index| gateway.push_count(socket_index) == 0));
    assert_eq!(silent_sockets[0].sync_events().await.len(), 2);
}

#[tokio::test]
async fn invalid_frames_count_towards_the_read_quota() {
    const QUOTA_BYTES: usize = 1 << 20;
    const BYTES_PER_REQUEST: usize = 4096;
    for (frame, code) in [("ping", "invalid_request"), (r#"{"after": "x"}"#, "invalid_cursor")] {
        let (app, TestUsers { admin, patient, .. }) = TestApp::start().await;
        admin.update_policy(json!({"read_bytes_per_minute": QUOTA_BYTES})).await.assert_success();
        let mut socket = TestSocket::open(&patient.create_socket_url().await).await.unwrap();
        // The ticket was the first request.
        for _ in 1..QUOTA_BYTES / BYTES_PER_REQUEST {
            socket.send_frame(frame).await;
            assert_eq!(socket.expect_frame().await["code"], code);
        }
        socket.send_frame(frame).await;
        assert_eq!(socket.expect_frame().await["code"], "rate_limited", "{frame}");

        app.clock.advance(60);
        socket.sync_events().await;
    }
}
