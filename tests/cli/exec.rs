//! `chat-rounds exec`: runs a command with the harness's Redis and JWT secret.

use chat_rounds_tests::{Env, Process, Signal, TestUsers, get_binary_directory, run_command};
use serde_json::json;
use tempfile::tempdir;

use crate::support::*;

#[tokio::test]
async fn command_receives_redis_and_secret_and_stops_before_redis() {
    let (directory, env) = (tempdir().unwrap(), Env::default());
    let mut exec = create_cli_command(directory.path(), &env, "exec --");
    exec.arg(get_binary_directory().join("chat-rounds"));
    let mut process = Process::spawn(exec.args(["serve", "--listen=127.0.0.1:0", "--data=unused"]));
    let (url, port) =
        (wait_for_output(&mut process, "Listening on ").await, read_redis_port(&mut process).await);

    let token =
        run_command(&mut create_cli_command(directory.path(), &env, "token backend --admin"));
    TestUsers::new(&url)
        .admin
        .with_token(Some(token.trim()))
        .open_conversation(json!({}))
        .await
        .assert_status(201);
    assert!(!directory.path().join("unused").exists());

    assert!(process.stop(Signal::TERM).success());
    assert!(!is_listening("127.0.0.1", port).await);
}

#[tokio::test]
async fn exit_code_of_command_is_propagated() {
    let directory = tempdir().unwrap();
    for (script, expected) in [("exit 0", 0), ("exit 7", 7), ("kill -9 $$", 137)] {
        let mut exec = create_cli_command(directory.path(), &Env::default(), "exec -- sh -c");
        exec.arg(script);
        assert_eq!(run_to_exit(exec).await.0, expected);
    }
    let (exit_code, output) = run_to_exit(create_cli_command(
        directory.path(),
        &Env::default(),
        "exec -- missing-binary",
    ))
    .await;
    assert_eq!(exit_code, 1);
    assert_contains_all(&output, &["cannot run missing-binary", "PATH"]);
}
