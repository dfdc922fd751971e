//! The Redis that the harness starts from the `PATH`.

use chat_rounds_tests::{Harness, Signal, TestUsers, User, pluck_field};
use rustix::process::{Pid, kill_process};
use serde_json::json;

use crate::support::*;

#[tokio::test]
async fn without_docker_redis_or_valkey_on_path_is_used() {
    for name in ["redis-server", "valkey-server"] {
        let (_path, env) = create_minimal_path(Some(name));
        let (harness, users) = start_harness(&env).await;
        assert_contains_all(
            &harness.process.read_output(),
            &["cannot run `docker`", "Redis from the PATH"],
        );
        users.admin.open_conversation(json!({})).await.assert_status(201);
    }
}

#[tokio::test]
async fn redis_is_loopback_only_and_requires_password() {
    let (mut harness, _) = start_harness(&create_test_env()).await;
    assert_redis_is_private(&mut harness).await;
}

#[tokio::test]
async fn redis_port_is_outside_ephemeral_range() {
    let (mut harness, _) = start_harness(&create_test_env()).await;
    assert_contains_all(&harness.process.read_output(), &["from the PATH on 127.0.0.1:"]);
    let port = read_redis_port(&mut harness.process).await;
    assert!(port < 32_768, "{port}");
}

#[tokio::test]
async fn acknowledged_message_survives_sigkill_of_harness_and_redis() {
    let (mut harness, users) = start_harness(&create_test_env()).await;
    assert_data_survives_kill(&mut harness, &users, kill_redis).await;
}

#[tokio::test]
async fn redis_exits_after_sigkill_or_sigterm_of_harness() {
    let (mut harness, _) = start_harness(&create_test_env()).await;
    assert_redis_exits_with_harness(&mut harness).await;
}

#[tokio::test]
async fn harness_reports_redis_crash_and_exits() {
    let (mut harness, _) = start_harness(&create_test_env()).await;
    kill_redis(&harness);
    assert_eq!(harness.process.wait_for_exit().await.code(), Some(1));
    assert_contains_all(
        &harness.process.read_output(),
        &["Redis stopped unexpectedly", "redis.log"],
    );
}

fn kill_redis(harness: &Harness) {
    let pid = std::fs::read_to_string(harness.home.path().join(".chat-rounds/redis/redis.pid"));
    let pid = Pid::from_raw(pid.unwrap().trim().parse().unwrap()).unwrap();
    kill_process(pid, Signal::KILL).unwrap();
}

/// Asserts that Redis listens only on 127.0.0.1 and requires a password.
pub async fn assert_redis_is_private(harness: &mut Harness) {
    let port = read_redis_port(&mut harness.process).await;
    // On Linux, a server bound to every address would also accept connections on these.
    #[cfg(target_os = "linux")]
    assert!(!is_listening("127.0.0.2", port).await && !is_listening("::1", port).await);
    let client = redis::Client::open(format!("redis://127.0.0.1:{port}")).unwrap();
    let result =
        client.get_connection().and_then(|mut redis| redis::cmd("DBSIZE").exec(&mut redis));
    assert_eq!(result.unwrap_err().code(), Some("NOAUTH"));
}

pub async fn assert_data_survives_kill(
    harness: &mut Harness,
    users: &TestUsers,
    kill: impl Fn(&Harness),
) {
    let TestUsers { admin, patient, doctor, .. } = users.map(User::with_retries);
    admin.open_conversation(json!({"rounds": 2})).await.assert_status(201);
    patient.send_text("I have a cough").await.assert_success();
    patient.drain_inbox().await;
    let answer = json!([{"id": "a1", "body": "Rest and drink water"}]);
    doctor.send_messages(answer.clone()).await.assert_json_includes(json!({"rounds_left": 1}));

    // Suspends the harness first, so that it cannot shut down cleanly when Redis exits.
    harness.process.send_signal(Signal::STOP);
    kill(harness);
    harness.restart().await;

    assert_eq!(pluck_field(patient.drain_inbox().await, "body"), json!(["Rest and drink water"]));
    doctor
        .send_messages(answer)
        .await
        .assert_json_includes(json!({"rounds_left": 1, "messages": [{"duplicate": true}]}));
}

pub async fn assert_redis_exits_with_harness(harness: &mut Harness) {
    let port = read_redis_port(&mut harness.process).await;
    harness.process.stop(Signal::KILL);
    wait_until_port_closes(port).await;

    harness.restart().await;
    wait_for_output(&mut harness.process, "Ctrl-C").await;
    let port = read_redis_port(&mut harness.process).await;
    assert!(harness.process.stop(Signal::TERM).success());
    assert!(!is_listening("127.0.0.1", port).await, "the harness exited before Redis");
}
