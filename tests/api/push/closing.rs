//! When the server closes a socket, and the removal of its records.

use chat_rounds_tests::*;
use serde_json::{Value, json};

use crate::common::*;

fn with_ten_minute_token(user: &User, app: &TestApp) -> User {
    user.with_claim("exp", app.clock.now() / 1000 + 600)
}

#[tokio::test]
async fn expired_token_socket_receives_no_events() {
    for trigger in ["a write", "typing", "a frame", "the sweep"] {
        let (app, TestUsers { patient, doctor, .. }) = TestApp::with_conversation(json!({})).await;
        let mut socket = with_ten_minute_token(&doctor, &app).connect_socket().await;
        let mut renewed_socket = doctor.connect_socket().await;
        app.clock.advance(599);
        app.run_sweep().await;
        patient.send_text("In time").await.assert_success();
        assert_eq!(socket.expect_events().await, renewed_socket.expect_events().await);

        app.clock.advance(1);
        match trigger {
            "a write" => drop(patient.send_text("Too late").await.assert_success()),
            "typing" => drop(patient.send_typing().await.assert_status(204)),
            "a frame" => socket.request_sync().await,
            _ => drop(app.run_sweep().await),
        }
        socket.expect_closing_frame("token_expired").await;
        patient.send_text("For the new token").await.assert_success();
        assert_ne!(renewed_socket.expect_frame().await["type"], "closing");
    }
}

#[tokio::test]
async fn replaced_login_socket_receives_no_events() {
    for trigger in ["a write", "typing", "a frame", "the new socket"] {
        let (app, TestUsers { admin, patient, doctor, .. }) =
            TestApp::with_conversation(json!({})).await;
        admin.update_policy(json!({"single_login": true})).await.assert_success();
        let now = app.clock.now() / 1000;
        let [old_login, new_login] = [10, 0].map(|age| patient.with_claim("auth_time", now - age));
        let doctor = doctor.with_claim("auth_time", now);
        let mut socket = old_login.connect_socket().await;

        new_login.get_conversation().await.assert_success();
        match trigger {
            "a write" => drop(doctor.send_text("Private").await.assert_success()),
            "typing" => drop(doctor.send_typing().await.assert_status(204)),
            "a frame" => socket.request_sync().await,
            _ => drop(new_login.connect_socket().await),
        }
        socket.expect_closing_frame("login_replaced").await;
        old_login
            .call("POST", "/v1/sockets", Value::Null)
            .await
            .assert_error(401, "login_replaced");
    }
}

#[tokio::test]
async fn write_that_replaces_a_login_is_not_pushed_to_its_sockets() {
    let (app, TestUsers { admin, patient, .. }) = TestApp::with_conversation(json!({})).await;
    let now = app.clock.now() / 1000;
    let mut socket = patient.with_claim("auth_time", now - 10).connect_socket().await;
    let unused_url = patient.with_claim("auth_time", now - 10).create_socket_url().await;
    admin.update_policy(json!({"single_login": true})).await.assert_success();

    patient.with_claim("auth_time", now).send_text("From the new phone").await.assert_success();
    socket.expect_closing_frame("login_replaced").await;
    let mut socket = TestSocket::open(&unused_url).await.unwrap();
    socket.request_sync().await;
    socket.expect_closing_frame("login_replaced").await;
}

#[tokio::test]
async fn seventeenth_socket_evicts_the_oldest() {
    let (_app, TestUsers { patient, doctor, .. }) = TestApp::with_conversation(json!({})).await;
    let mut sockets = Vec::new();
    for _ in 0..17 {
        sockets.push(doctor.connect_socket().await);
    }
    sockets.remove(0).expect_closing_frame("too_many_sockets").await;
    patient.send_text("Hello").await.assert_success();
    for socket in &mut sockets {
        assert_eq!(socket.expect_events().await.len(), 1);
    }
}

#[tokio::test]
async fn socket_missing_from_redis_is_closed_with_unknown_socket() {
    let (app, TestUsers { patient, .. }) = TestApp::start().await;
    let mut socket = patient.connect_socket().await;
    app.redis.run_on_all_nodes("FLUSHALL").await;
    socket.request_sync().await;
    socket.expect_closing_frame("unknown_socket").await;
}

#[tokio::test]
async fn disconnected_socket_is_unregistered_without_a_sweep() {
    let (app, TestUsers { patient, .. }) = TestApp::start().await;
    let socket = patient.connect_socket().await;
    assert!(app.redis.contains_text("@connections").await);
    drop(socket);
    wait_until("the socket is unregistered", async || {
        (!app.redis.contains_text("@connections").await).then_some(())
    })
    .await;
}

#[tokio::test]
async fn sweep_removes_unused_tickets_and_sockets_of_a_killed_server() {
    let redis = Redis::start().await;
    let (mut harness, server) =
        (Harness::start(&redis.env()).await, TestServer::start(&redis.env()).await);
    let TestUsers { admin, patient, .. } = TestUsers::new(&harness.url);
    admin.update_policy(json!({"retention_seconds": 1})).await.assert_success();
    let keys_before = redis.list_keys().await;
    patient.create_socket_url().await;
    let _sockets = (
        patient.connect_socket().await,
        TestSocket::open(&patient.create_socket_url().await).await,
    );
    harness.process.stop(Signal::KILL);

    for seconds in [3 * HOUR, 2 * DAY] {
        server.clock.advance(seconds);
        server.run_sweep().await;
        assert!(!redis.contains_text("@connections").await);
    }
    assert_eq!(redis.list_keys().await, keys_before);
}

#[tokio::test]
async fn retention_keeps_the_account_of_a_user_with_an_open_socket() {
    let (app, TestUsers { admin, patient, .. }) = TestApp::start().await;
    admin.update_policy(json!({"retention_seconds": 1})).await.assert_success();
    let mut socket = patient.connect_socket().await;
    app.clock.advance(300);
    app.run_sweep().await;
    admin.open_conversation(json!({})).await.assert_status(201);
    assert_json_includes(socket.expect_events().await, json!([{"kind": "opened"}]));
}
