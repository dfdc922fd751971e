//! `--help`, the startup banner, and startup errors.

use std::net::TcpListener;

use chat_rounds_tests::{Env, Port, Process, Signal, User, create_isolated_command, run_command};
use serde_json::json;
use tempfile::tempdir;

use crate::support::*;

const SERVE_ARGUMENTS: &str = "serve --listen 127.0.0.1:0";

#[tokio::test]
async fn help_lists_commands_options_and_settings() {
    let directory = tempdir().unwrap();
    let cases: [(&str, &[&str]); 4] = [
        ("--help", &["Start with `chat-rounds serve`", "token", "exec", "openapi"]),
        ("serve --help", &["[default: 127.0.0.1:8080]", "--data", "--redis-image", "REDIS_URL"]),
        ("token --help", &["<USER>", "--admin", "--direct", "--tenant", "--ttl"]),
        ("--version", &[env!("CARGO_PKG_VERSION")]),
    ];
    for (arguments, expected_text) in cases {
        assert_contains_all(
            &run_command(&mut create_cli_command(directory.path(), &Env::default(), arguments)),
            expected_text,
        );
    }
    let (exit_code, output) =
        run_to_exit(create_cli_command(directory.path(), &Env::default(), "")).await;
    assert_eq!(exit_code, 2);
    assert_contains_all(&output, &["Usage:", "serve"]);
    assert_eq!(directory.path().read_dir().unwrap().count(), 0, "`--help` created a file");
}

#[tokio::test]
async fn commands_in_startup_banner_work_in_shell() {
    let directory = tempdir().unwrap();
    let mut serve = create_cli_command(directory.path(), &Env::default(), SERVE_ARGUMENTS);
    let mut process = Process::spawn(serve.args(["--data", "the clinic's data"]));
    let token_command = wait_for_output(&mut process, "Get a token:").await;
    let curl_command = wait_for_output(&mut process, "Call the API:").await;

    let mut shell = create_isolated_command("sh", &Env::default());
    let policy = run_command(
        shell.current_dir(&directory).args(["-ec", &format!("{token_command}\n{curl_command}")]),
    );
    assert_contains_all(&policy, &[r#""rounds":6"#]);

    let page = wait_for_output(&mut process, "Chat in a browser:").await;
    let page = User::new(page.trim().split_once("/#").unwrap().0, "visitor").get("/").await;
    assert_eq!((page.status, page.header("content-type")), (200, "text/html; charset=utf-8"));
}

#[tokio::test]
async fn port_in_use_error_suggests_listen_option() {
    let (directory, listener) = (tempdir().unwrap(), TcpListener::bind("127.0.0.1:0").unwrap());
    let address = listener.local_addr().unwrap().to_string();
    let serve =
        create_cli_command(directory.path(), &Env::default(), &format!("serve --listen {address}"));
    let (exit_code, output) = run_to_exit(serve).await;
    assert_eq!(exit_code, 1);
    assert_contains_all(&output, &[&address, "in use", "--listen"]);
    assert_eq!(directory.path().read_dir().unwrap().count(), 0);
}

#[tokio::test]
async fn invalid_setting_is_named_without_echoing_password() {
    let port = Port::reserve();
    let address = port.address();
    let cases: [(&str, &str, &[&str]); 8] = [
        ("REDIS_URL", &format!("http://:hunter2@{address}"), &["redis://"]),
        ("REDIS_URL", &address, &["redis://"]),
        ("REDIS_IAM", "memorydb", &["REDIS_URL is not set"]),
        ("JWT_SECRET", "hunter2", &["32"]),
        ("JWT_PUBLIC_KEY", "hunter2", &["PEM"]),
        ("ARCHIVE_URL", &format!("mysql://chat:hunter2@{address}/chat"), &["postgres"]),
        ("MAX_WAIT_SECONDS", "26", &["25"]),
        ("MAX_WAIT_SECONDS", "soon", &["25"]),
    ];
    for (name, value, expected_hint) in cases {
        let directory = tempdir().unwrap();
        let env = Env::default().with(name, value);
        let (exit_code, output) =
            run_to_exit(create_cli_command(directory.path(), &env, SERVE_ARGUMENTS)).await;
        assert_eq!(exit_code, 1, "{name}={value}: {output}");
        assert_contains_all(&output, &[name]);
        assert_contains_all(&output, expected_hint);
        assert!(!output.contains("hunter2") && !output.contains("Started Redis"), "{output}");
    }
}

#[tokio::test]
async fn unusable_data_directory_is_named_in_error() {
    let directory = tempdir().unwrap();
    std::fs::write(directory.path().join("a-file"), "").unwrap();
    let serve = create_cli_command(
        directory.path(),
        &Env::default(),
        &format!("{SERVE_ARGUMENTS} --data a-file"),
    );
    let (exit_code, output) = run_to_exit(serve).await;
    assert_eq!(exit_code, 1);
    assert_contains_all(&output, &["a-file", "--data"]);
}

#[tokio::test]
async fn second_harness_cannot_use_locked_data_directory() {
    let (first, users) = start_harness(&create_test_env()).await;
    let (exit_code, output) =
        run_to_exit(create_cli_command(first.home.path(), &create_test_env(), SERVE_ARGUMENTS))
            .await;
    assert_eq!(exit_code, 1);
    assert_contains_all(&output, &["another chat-rounds", "--data"]);
    users.admin.open_conversation(json!({})).await.assert_status(201);
}

#[tokio::test]
async fn missing_redis_exits_with_code_69() {
    let (directory, env) = create_minimal_path(None);
    let (exit_code, output) =
        run_to_exit(create_cli_command(directory.path(), &env, SERVE_ARGUMENTS)).await;
    // `make run` installs Redis when it sees this code.
    assert_eq!(exit_code, 69);
    assert_contains_all(&output, &["Install redis-server or valkey-server", "REDIS_URL"]);
}

#[tokio::test]
async fn explicit_docker_option_does_not_fall_back_to_path() {
    let (directory, env) = create_minimal_path(Some("redis-server"));
    let serve =
        create_cli_command(directory.path(), &env, &format!("{SERVE_ARGUMENTS} --redis docker"));
    let (exit_code, output) = run_to_exit(serve).await;
    assert_eq!(exit_code, 1);
    assert_contains_all(&output, &["cannot run `docker`", "--redis path"]);
}

#[tokio::test]
async fn corrupt_aof_fails_startup_with_redis_log_tail() {
    let (mut harness, users) = start_harness(&create_test_env()).await;
    users.admin.open_conversation(json!({})).await.assert_status(201);
    harness.process.stop(Signal::TERM);
    let aof_directory = harness.home.path().join(".chat-rounds/redis/appendonlydir");
    let mut aof_files = chat_rounds_tests::list_files(&aof_directory).into_iter();
    let incremental_file = aof_files.find(|path| path.to_string_lossy().ends_with(".incr.aof"));
    std::fs::write(incremental_file.unwrap(), "not a command\r\n").unwrap();

    let (exit_code, output) =
        run_to_exit(create_cli_command(harness.home.path(), &create_test_env(), SERVE_ARGUMENTS))
            .await;
    assert_eq!(exit_code, 1);
    assert_contains_all(&output, &["did not start", "redis.log", "append only file"]);
}
