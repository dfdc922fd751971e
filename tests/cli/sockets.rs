//! The harness's WebSocket server, under `serve` and under `exec`.

use chat_rounds_tests::{Env, Gateway, Harness, Process, Redis, Signal, TestSocket, TestUsers};
use serde_json::json;
use tempfile::tempdir;

use crate::support::*;

#[tokio::test]
async fn open_socket_does_not_block_shutdown_or_leak_secrets_to_log() {
    let redis = Redis::plain().await;
    let mut harness = Harness::start(&redis.env().with("LOG_LEVEL", "debug")).await;
    let TestUsers { admin, patient, doctor, .. } = TestUsers::new(&harness.url);
    admin.open_conversation(json!({})).await.assert_status(201);
    let url = doctor.create_socket_url().await;
    let mut socket = TestSocket::open(&url).await.unwrap();
    socket.sync_events().await;
    patient.send_text("My ear hurts").await.assert_success();
    assert_eq!(socket.expect_events().await.len(), 1);

    assert!(harness.process.stop(Signal::TERM).success());
    assert_eq!(socket.expect_close().await, 1001);
    assert!(!redis.contains_text("@connections").await);
    let log = harness.process.read_output();
    assert_contains_all(&log, &["$connect", "$default"]);
    for forbidden_text in ["My ear", &url[url.len() - 16..], "@connections/", "unfinished"] {
        assert!(!log.contains(forbidden_text), "{log}");
    }
}

#[tokio::test]
async fn functions_push_to_sockets_served_by_exec() {
    let (directory, redis) = (tempdir().unwrap(), Redis::plain().await);
    let mut exec = create_cli_command(directory.path(), &redis.env(), "exec -- sh -c");
    let mut process = Process::spawn(exec.arg("echo \"Sockets at $SOCKET_URL\"; exec sleep 60"));
    let env: Env =
        redis.env().with("SOCKET_URL", wait_for_output(&mut process, "Sockets at ").await);

    let gateway = Gateway::start(&env).await;
    let TestUsers { admin, doctor, .. } = TestUsers::new(&gateway.url);
    let mut socket = doctor.connect_socket().await;
    admin.open_conversation(json!({})).await.assert_status(201);
    assert_eq!(socket.expect_events().await[0]["kind"], "opened");
}
