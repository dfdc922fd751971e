//! The options of the standalone server.

use chat_rounds_tests::{Env, Port, Process, Proxy, Redis, TestUsers};
use serde_json::json;
use tempfile::tempdir;

use crate::support::*;

#[tokio::test]
async fn demo_off_serves_the_client_and_the_element_but_no_page_or_token() {
    let env = Env::default().with("CHAT_ROUNDS_DEMO", "off");
    let (harness, users) = start_harness(&env).await;
    let browser = users.stranger.with_token(None);
    for path in ["/", "/index.html", "/patient", "/doctor", "/supervisor", "/demo/main.js"] {
        browser.get(path).await.assert_error(404, "not_found");
    }
    browser.call_raw("POST", "/demo/token", "{}").await.assert_error(404, "not_found");
    for path in ["/chat-rounds.js", "/element.js", "/healthz"] {
        assert_eq!(browser.get(path).await.status, 200, "{path}");
    }
    assert!(!harness.process.read_output().contains("Chat in a browser"));
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn server_has_a_worker_thread_for_each_core_unless_configured() {
    let redis = Redis::plain().await;
    let core_count = std::thread::available_parallelism().unwrap().get();
    let count_threads = async |env: Env| {
        let (harness, _) = start_harness(&env).await;
        std::fs::read_dir(format!("/proc/{}/task", harness.process.id())).unwrap().count()
    };
    // With one thread, the main thread is the worker.
    assert_eq!(count_threads(redis.env().with("CHAT_ROUNDS_THREADS", "1")).await, 1);
    assert_eq!(count_threads(redis.env().with("CHAT_ROUNDS_THREADS", "3")).await, 1 + 3);
    assert_eq!(count_threads(redis.env()).await, core_count + usize::from(core_count > 1));
}

#[tokio::test]
async fn other_instances_push_to_the_peer_url() {
    let (redis, port) = (Redis::plain().await, Port::reserve());
    let proxy = Proxy::start(&port);
    let env = redis.env().with("CHAT_ROUNDS_PEER_URL", format!("http://{}/", proxy.address));
    let directory = tempdir().unwrap();
    let arguments = format!("serve --listen {}", port.address());
    let mut holder = Process::spawn(&mut create_cli_command(directory.path(), &env, &arguments));
    holder.wait_until_listening(&port).await;
    let (_writer, TestUsers { admin, doctor, .. }) = start_harness(&redis.env()).await;

    let mut socket = doctor.with_url(&format!("http://{}", port.address())).connect_socket().await;
    admin.open_conversation(json!({})).await.assert_status(201);
    assert_eq!(socket.expect_events().await[0]["kind"], "opened");
    assert_eq!(proxy.connection_count(), 1);
}
