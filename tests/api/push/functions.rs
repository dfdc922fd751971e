//! The function binaries, behind a mock gateway that verifies their signatures and can fail
//! deliveries.

use axum::http::Request;
use chat_rounds_tests::*;
use serde_json::{Value, json};

use crate::common::*;

struct Stack {
    sockets: SocketGateway,
    http: Gateway,
    sweep: Function,
    redis: Redis,
}

impl Stack {
    /// Also opens `consult`.
    async fn start() -> (Self, TestUsers) {
        let redis = Redis::start().await;
        let sockets = SocketGateway::start(&redis.env()).await;
        let (http, sweep) =
            (Gateway::start(&sockets.env).await, Function::start("sweep", &sockets.env).await);
        let users = TestUsers::new(&http.url);
        users.admin.open_conversation(json!({})).await.assert_status(201);
        (Self { sockets, http, sweep, redis }, users)
    }

    async fn run_sweep(&mut self) {
        self.sweep.invoke(&json!({})).await.unwrap();
    }
}

/// Botocore 1.43.127 generated these signatures for `post_to_connection` and `delete_connection`.
#[test]
fn mock_gateway_accepts_only_signatures_that_match_botocore() {
    let is_accepted = |method, body: &str, signature| {
        let authorization = format!(
            "AWS4-HMAC-SHA256 Credential=ASIATESTKEY/20270104/eu-west-1/execute-api/aws4_request, \
             SignedHeaders=host;x-amz-date;x-amz-security-token, Signature={signature}"
        );
        let request = Request::builder()
            .method(method)
            .uri("/live/@connections/Qx7-b_1kDoECJfA%3D")
            .header("host", "127.0.0.1:9")
            .header("x-amz-date", "20270104T174507Z")
            .header("x-amz-security-token", "a+session/token==")
            .header("authorization", authorization);
        has_valid_signature(&request.body(()).unwrap().into_parts().0, body.as_bytes())
    };
    let post_signature = "3084e3104bf97038bd600134ec0cd90df4a620d7a52bf98e65772b483452f79c";
    let delete_signature = "3ded7c92af2816846a6d394638ffe567f66e5cd4ce9874253857c16f8999e0e1";
    assert!(
        is_accepted("POST", r#"{"type":"behind"}"#, post_signature)
            && is_accepted("DELETE", "", delete_signature)
    );
    assert!(
        !is_accepted("POST", r#"{"type":"typing"}"#, post_signature)
            && !is_accepted("POST", "", delete_signature)
    );
}

#[tokio::test]
async fn init_send_and_sweep_functions_push_to_sockets() {
    let (mut stack, TestUsers { admin, patient, doctor, .. }) = Stack::start().await;
    let url = doctor.create_socket_url().await;
    let mut socket = TestSocket::open(&url).await.unwrap();
    assert_eq!(TestSocket::open(&url).await.err(), Some(401));
    assert_eq!(TestSocket::open(url.split('?').next().unwrap()).await.err(), Some(401));
    assert_json_includes(socket.sync_events().await, json!([{"kind": "opened"}]));

    patient.send_typing().await.assert_status(204);
    assert_eq!(socket.expect_frame().await["type"], "typing");
    patient.send_text("ñ🤨<&>").await.assert_success();
    assert_json_includes(socket.expect_events().await, json!([{"body": "ñ🤨<&>"}]));
    admin
        .with_conversation("brief")
        .open_conversation(json!({"ttl_seconds": 1}))
        .await
        .assert_status(201);
    assert_json_includes(socket.expect_events().await, json!([{"kind": "opened"}]));
    let pushes_before = stack.sockets.push_count(0);
    wait_until("the sweep pushes", async || {
        stack.run_sweep().await;
        (stack.sockets.push_count(0) > pushes_before).then_some(())
    })
    .await;
    assert_json_includes(
        socket.expect_events().await,
        json!([{"kind": "closed", "reason": "unanswered"}]),
    );

    drop(socket);
    wait_until("the socket is unregistered", async || {
        (!stack.redis.contains_text("Qx7-b_").await).then_some(())
    })
    .await;
}

#[tokio::test]
async fn gone_socket_is_unregistered_and_other_sockets_receive_the_event() {
    let (stack, TestUsers { patient, doctor, .. }) = Stack::start().await;
    let (_gone_socket, mut live_socket) =
        (doctor.connect_socket().await, doctor.connect_socket().await);
    stack.sockets.set_push_behavior(0, PushBehavior::Reject(410));
    let pushes_before = stack.sockets.push_count(0);
    for body in ["One", "Two"] {
        patient.send_text(body).await.assert_success();
        assert_json_includes(live_socket.expect_events().await, json!([{"body": body}]));
    }
    assert_eq!(stack.sockets.push_count(0), pushes_before + 1);
    assert!(!stack.redis.contains_text("Qx7-b_0").await);
}

#[tokio::test]
async fn failed_push_does_not_fail_the_write_and_the_sweep_resyncs() {
    let (mut stack, TestUsers { patient, doctor, .. }) = Stack::start().await;
    let mut socket = doctor.connect_socket().await;
    let mut other_socket = patient.connect_socket().await;
    for behavior in
        [403, 413, 429, 500].map(PushBehavior::Reject).into_iter().chain([PushBehavior::Hang])
    {
        stack.sockets.set_push_behavior(0, behavior);
        patient.send_text("Hello").await.assert_success();
        assert_eq!(other_socket.expect_events().await.len(), 1, "{behavior:?}");

        stack.sockets.set_push_behavior(0, PushBehavior::Deliver);
        stack.run_sweep().await;
        assert_eq!(socket.expect_frame().await, json!({"type": "behind"}), "{behavior:?}");
        assert_eq!(socket.sync_events().await.len(), 1);
        stack.run_sweep().await;
        socket.assert_no_pending_frames().await;
    }
    let logs = stack.http.map_idle_instances(|_, function| function.process.read_output()).concat();
    assert!(logs.contains("429 Too Many Requests") && !logs.contains("Hello"), "{logs}");
}

#[tokio::test]
async fn failed_push_logs_a_line_that_matches_the_templates_metric_filter() {
    let template = std::fs::read_to_string(get_repository_root().join("template.yaml")).unwrap();
    let (_, resource) = template.split_once("\n  FailedPosts:").unwrap();
    let (_, pattern) = resource.split_once("FilterPattern: '{ $.").unwrap();
    let (field, value) = pattern.split_once(" }'").unwrap().0.split_once(" = ").unwrap();
    let value: Value = value.parse().unwrap();

    let (stack, TestUsers { patient, doctor, .. }) = Stack::start().await;
    let _socket = doctor.connect_socket().await;
    let count_matching_lines = || {
        let logs = stack.http.map_idle_instances(|_, function| function.process.read_output());
        let is_match = |line: &&str| line.parse::<Value>().unwrap()[field] == value;
        logs.concat().lines().filter(is_match).count()
    };
    patient.send_text("Delivered").await.assert_success();
    assert_eq!(count_matching_lines(), 0);
    stack.sockets.set_push_behavior(0, PushBehavior::Reject(500));
    patient.send_text("Not delivered").await.assert_success();
    assert_eq!(count_matching_lines(), 1);
}

#[tokio::test]
async fn retry_after_send_is_killed_during_its_push_notifies_the_socket() {
    let (stack, TestUsers { patient, doctor, .. }) = Stack::start().await;
    let mut socket = doctor.connect_socket().await;
    let body =
        json!({"to": "doctor", "conversation": "consult", "messages": [{"id": "1", "body": "Hi"}]});
    let request = Request::post("/v1/messages")
        .header("authorization", format!("Bearer {}", sign_token(&patient.claims)));
    let event =
        build_http_event(&request.body(body.to_string()).unwrap(), &GatewayOptions::default());

    stack.sockets.set_push_behavior(0, PushBehavior::Hang);
    let (mut send_function, pushes_before) =
        (Function::start("send", &stack.sockets.env).await, stack.sockets.push_count(0));
    tokio::select! {
        result = send_function.invoke(&event) => panic!("send returned before its push completed: {result:?}"),
        () = wait_until("send starts its push", async || (stack.sockets.push_count(0) > pushes_before).then_some(())) => {}
    }
    send_function.process.stop(Signal::KILL);

    stack.sockets.set_push_behavior(0, PushBehavior::Deliver);
    patient
        .call("POST", "/v1/messages", body)
        .await
        .assert_json_includes(json!({"messages": [{"duplicate": true}]}));
    assert_eq!(socket.expect_frame().await, json!({"type": "behind"}));
    assert_json_includes(socket.sync_events().await, json!([{"body": "Hi"}]));
}

#[tokio::test]
async fn failed_resync_is_retried_by_a_later_sweep() {
    let redis = Redis::start().await;
    let gateway = SocketGateway::start(&redis.env()).await;
    let server = TestServer::start(&gateway.env).await;
    let TestUsers { admin, doctor, .. } = TestUsers::new(&server.url);
    let mut socket = doctor.connect_socket().await;

    gateway.set_push_behavior(0, PushBehavior::Reject(429));
    admin.open_conversation(json!({})).await.assert_status(201);
    server.run_sweep().await;
    gateway.set_push_behavior(0, PushBehavior::Deliver);
    server.clock.advance(60);
    server.run_sweep().await;
    assert_eq!(socket.expect_frame().await, json!({"type": "behind"}));

    server.clock.advance(3 * HOUR);
    server.run_sweep().await;
    socket.expect_closing_frame("token_expired").await;
}

#[tokio::test]
async fn ticket_request_is_not_found_without_a_socket_api() {
    let redis = Redis::start().await;
    let gateway = Gateway::start(&redis.env()).await;
    let patient = TestUsers::new(&gateway.url).patient;
    patient.call("POST", "/v1/sockets", Value::Null).await.assert_error(404, "not_found");
}

#[tokio::test]
async fn socket_works_again_after_the_gateways_own_frame_for_a_throttled_request() {
    let (stack, TestUsers { patient, doctor, .. }) = Stack::start().await;
    let mut socket = doctor.connect_socket().await;
    stack.sockets.set_throttling(true);
    socket.request_sync().await;
    let frame = socket.expect_frame().await;
    assert_eq!((&frame["type"], &frame["message"]), (&Value::Null, &json!("Too Many Requests")));

    stack.sockets.set_throttling(false);
    patient.send_text("Hello").await.assert_success();
    assert_json_includes(socket.expect_events().await, json!([{"body": "Hello"}]));
}
