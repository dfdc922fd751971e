//! `chat-rounds check`, against a healthy deployment and against one with each component broken.

use axum::{
    Router,
    http::{StatusCode, request::Parts},
};
use chat_rounds_tests::{
    Bucket, Env, MockServer, Port, Postgres, Redis, SocketGateway, TestServer, TestUsers, User,
    pluck_field, sign_token, wait_until,
};
use serde_json::{Value, json};

use crate::support::*;

const STEPS: [&str; 9] = [
    "reach Redis",
    "open a consultation",
    "send a message",
    "receive by poll",
    "receive by socket",
    "send and fetch a file",
    "spend a round",
    "read the archive",
    "erase it all",
];

struct CheckResult {
    exit_code: i32,
    output: String,
}

impl CheckResult {
    /// Returns the steps whose output line starts with `status`.
    fn list_steps(&self, status: &str) -> Vec<&'static str> {
        let lines = self.output.lines().filter(|line| line.starts_with(status));
        let step_lines = lines.filter(|line| line.ends_with(" ms"));
        step_lines.map(|line| *STEPS.iter().find(|step| line.contains(**step)).unwrap()).collect()
    }

    #[track_caller]
    fn assert_passed_except(&self, absent_steps: &[&str]) {
        assert_eq!(
            (self.exit_code, self.list_steps("absent")),
            (0, absent_steps.into()),
            "{}",
            self.output
        );
        assert_eq!(
            self.list_steps("ok").len() + absent_steps.len(),
            STEPS.len(),
            "{}",
            self.output
        );
    }

    #[track_caller]
    fn assert_failed_at(&self, step: &str, expected_text: &[&str]) {
        assert_eq!((self.exit_code, self.list_steps("FAILED")), (1, vec![step]), "{}", self.output);
        assert_contains_all(&self.output, expected_text);
    }
}

async fn run_check_with(token: &str, arguments: &str) -> CheckResult {
    let (directory, env) = (tempfile::tempdir().unwrap(), Env::default());
    let env = env.with("CHAT_ROUNDS_TOKEN", token);
    let (exit_code, output) =
        run_to_exit(create_cli_command(directory.path(), &env, &format!("check {arguments}")))
            .await;
    CheckResult { exit_code, output }
}

async fn run_check(user: &User) -> CheckResult {
    run_check_with(&sign_token(&user.claims), &user.url).await
}

/// For a step that is expected to time out.
async fn run_check_with_short_timeout(user: &User) -> CheckResult {
    run_check_with(&sign_token(&user.claims), &format!("{} --timeout 4", user.url)).await
}

/// Starts a reverse proxy for `upstream_url`. It responds with `status` and `response_body` itself
/// if a request's method, URI and body together contain every word of `route`.
async fn start_intercepting_proxy(
    upstream_url: &str,
    route: &'static str,
    status: StatusCode,
    response_body: Value,
) -> MockServer {
    let upstream_url = upstream_url.to_owned();
    MockServer::start(Router::new().fallback(async move |parts: Parts, body: String| {
        let request_text = format!("{} {} {body}", parts.method, parts.uri);
        if route.split(' ').all(|word| request_text.contains(word)) {
            (status, response_body.to_string())
        } else {
            forward_request(&upstream_url, parts, body).await
        }
    }))
    .await
}

async fn forward_request(url: &str, parts: Parts, body: String) -> (StatusCode, String) {
    let token = parts.headers["authorization"].to_str().unwrap().strip_prefix("Bearer ");
    let user = User::new(url, "proxy").with_token(token);
    let request = user.build_request(parts.method.as_str(), &parts.uri.to_string());
    let response = request.body(body).send().await.unwrap();
    (response.status(), response.text().await.unwrap())
}

#[tokio::test]
async fn healthy_deployment_passes_and_retains_no_message() {
    let postgres = Postgres::start().await;
    let (harness, users) =
        start_harness(&create_test_env().with("ARCHIVE_URL", postgres.url())).await;
    wait_until("the sweep has created the tables", async || {
        (users.admin.get_conversation().await.code() == "not_found").then_some(())
    })
    .await;
    let strict_policy = json!({"rounds": 0, "messages_per_turn": 1, "answer_within_seconds": 1});
    users.admin.update_policy(strict_policy).await.assert_success();

    let result = run_check(&users.admin).await;
    result.assert_passed_except(&[]);
    assert_eq!(result.list_steps("ok"), STEPS);
    assert!(!result.output.contains(&sign_token(&users.admin.claims)));
    assert_eq!(
        pluck_field(users.admin.get_feed_events().await, "kind"),
        json!(["closed", "erased"])
    );

    let pasted_token = format!("Bearer {}\n", sign_token(&users.admin.claims));
    run_check_with(&pasted_token, &format!("{}/v1/", harness.url)).await.assert_passed_except(&[]);
}

#[tokio::test]
async fn deployment_without_push_files_or_long_polls_passes() {
    let redis = Redis::start().await;
    let env = redis.env().with("SOCKET_URL", "off").with("MAX_WAIT_SECONDS", "0");
    let server = TestServer::start(&env).await;
    let result = run_check(&TestUsers::new(&server.url).admin).await;
    result.assert_passed_except(&[
        "receive by socket",
        "send and fetch a file",
        "read the archive",
    ]);
    assert_contains_all(&result.output, &["Push is not deployed", "Files are not deployed"]);
}

#[tokio::test]
async fn unreachable_archive_is_reported() {
    let closed_port = Port::reserve();
    let url = format!("postgres://chat@{}/archive", closed_port.address());
    let (_harness, users) = start_harness(&create_test_env().with("ARCHIVE_URL", url)).await;
    let result = run_check(&users.admin).await;
    result.assert_failed_at("read the archive", &["503 Service Unavailable", "PostgreSQL"]);
}

#[tokio::test]
async fn unreachable_api_or_redis_is_reported() {
    let closed_port = Port::reserve();
    let admin = TestUsers::new(&format!("http://{}", closed_port.address())).admin;
    run_check(&admin).await.assert_failed_at("reach Redis", &["got no response", "base URL"]);

    let env = create_test_env().with("REDIS_URL", format!("redis://{}", closed_port.address()));
    let (_harness, users) = start_harness(&env).await;
    run_check(&users.admin).await.assert_failed_at("reach Redis", &["503", "request_id"]);
}

#[tokio::test]
async fn expired_or_non_admin_token_is_reported() {
    let (_harness, users) = start_harness(&create_test_env()).await;
    let expired = users.admin.with_claim("exp", 1);
    run_check(&expired).await.assert_failed_at("open a consultation", &["401", "has not expired"]);
    for non_admin in [users.patient.clone(), users.patient.with_claim("scope", "chat-rounds/read")]
    {
        run_check(&non_admin)
            .await
            .assert_failed_at("open a consultation", &["403", "chat-rounds/admin"]);
    }
}

#[tokio::test]
async fn invalid_token_or_url_is_rejected_before_any_step() {
    let url = format!("http://{}", Port::reserve().address());
    let cases = [
        ("", url.clone(), "CHAT_ROUNDS_TOKEN"),
        ("{\"access_token\": \"x\"}", url.clone(), "CHAT_ROUNDS_TOKEN"),
        ("x", url.replace("http", "ftp"), "https://"),
        ("x", format!("{url}?a=b"), "no query"),
    ];
    for (token, arguments, expected_text) in cases {
        let result = run_check_with(token, &arguments).await;
        assert!(result.exit_code != 0 && result.list_steps("").is_empty(), "{}", result.output);
        assert_contains_all(&result.output, &[expected_text]);
    }
}

#[tokio::test]
async fn failing_route_is_reported_and_consultation_is_erased() {
    let (harness, users) = start_harness(&create_test_env()).await;
    let routes = [
        ("POST /assign", "open a consultation", "`init`"),
        ("POST /v1/messages", "send a message", "`send`"),
        ("GET /v1/inbox", "receive by poll", "PollConcurrency"),
        ("POST /v1/sockets", "receive by socket", "SOCKET_URL"),
        ("POST /files", "send and fetch a file", "FILES_URL"),
    ];
    let checks = routes.map(async |(route, step, expected_hint)| {
        let error = json!({"message": "No function"});
        let proxy =
            start_intercepting_proxy(&harness.url, route, StatusCode::SERVICE_UNAVAILABLE, error)
                .await;
        let result = run_check(&users.admin.with_id(step).as_admin().with_url(&proxy.url)).await;
        result.assert_failed_at(step, &["503 Service Unavailable. No function", expected_hint]);
        assert_eq!(result.list_steps("ok").last(), Some(&"erase it all"));
    });
    futures_util::future::join_all(checks).await;
}

#[tokio::test]
async fn success_response_without_effect_is_detected() {
    let (harness, users) = start_harness(&create_test_env()).await;
    let closed_port = Port::reserve();
    let closed_socket_url =
        json!({"url": format!("ws://{}/?ticket=SECRET", closed_port.address())});
    let wrong_download_url = json!({"url": format!("{}/healthz", harness.url)});
    let empty_page = json!({"events": [], "cursor": "", "retry_after_ms": 500});
    let cases = [
        ("GET /v1/inbox", empty_page, "receive by poll", "No poll returned"),
        ("POST /v1/sockets", closed_socket_url, "receive by socket", "got no response"),
        ("GET /files/", wrong_download_url, "send and fetch a file", "differs"),
        ("/v1/messages answer", json!({"rounds_left": 1}), "spend a round", "did not spend"),
        ("/v1/messages unpaid", json!({}), "spend a round", "With no round left"),
        ("DELETE", json!({}), "erase it all", "still there"),
    ];
    let checks = cases.map(async |(route, body, step, expected_text)| {
        let proxy = start_intercepting_proxy(&harness.url, route, StatusCode::OK, body).await;
        let result = run_check_with_short_timeout(
            &users.admin.with_id(expected_text).as_admin().with_url(&proxy.url),
        )
        .await;
        result.assert_failed_at(step, &[expected_text]);
        assert!(!result.output.contains("SECRET"));
    });
    futures_util::future::join_all(checks).await;
}

#[tokio::test]
async fn push_rejected_by_gateway_is_reported() {
    let redis = Redis::start().await;
    let gateway = SocketGateway::start(&redis.env()).await;
    let server =
        TestServer::start(&gateway.env.clone().with("AWS_SECRET_ACCESS_KEY", "wrong")).await;
    let result = run_check_with_short_timeout(&TestUsers::new(&server.url).admin).await;
    result.assert_failed_at(
        "receive by socket",
        &["the message was not pushed", "ManageConnections"],
    );
}

#[tokio::test]
async fn unreachable_management_api_is_reported() {
    let (redis, closed_port) = (Redis::start().await, Port::reserve());
    let env = redis.env().with("SOCKET_POST_URL", format!("http://{}", closed_port.address()));
    let gateway = SocketGateway::start(&env).await;
    let server = TestServer::start(&gateway.env).await;
    let result = run_check_with_short_timeout(&TestUsers::new(&server.url).admin).await;
    result.assert_failed_at("receive by socket", &["returned no page", "egress"]);
}

#[tokio::test]
async fn rejected_upload_is_distinguished_from_unreachable_bucket() {
    let (redis, bucket) = tokio::join!(Redis::start(), Bucket::start());
    let env = bucket.configure_env(redis.env());
    let server = TestServer::start(&env.clone().with("FILES_SECRET_ACCESS_KEY", "wrong")).await;
    let result = run_check(&TestUsers::new(&server.url).admin).await;
    result.assert_failed_at("send and fetch a file", &["The upload returned 403", "permissions"]);

    bucket.proxy.set_unreachable(true);
    let server = TestServer::start(&env).await;
    let result = run_check(&TestUsers::new(&server.url).admin).await;
    result.assert_failed_at("send and fetch a file", &["POST /v1/messages returned 503", "route"]);
}

#[tokio::test]
async fn gateway_frame_without_a_type_is_reported() {
    let redis = Redis::start().await;
    let gateway = SocketGateway::start(&redis.env()).await;
    gateway.set_throttling(true);
    let server = TestServer::start(&gateway.env).await;
    let result = run_check_with_short_timeout(&TestUsers::new(&server.url).admin).await;
    result.assert_failed_at("receive by socket", &["Too Many Requests"]);
}
