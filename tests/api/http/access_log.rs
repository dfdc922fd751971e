//! Logs are JSON lines with a request id. No log line or error holds a token or message text.

use chat_rounds_tests::*;
use serde_json::{Value, json};

use crate::common::*;

const PRIVATE_TEXT: &str = "my-private-ailment";

/// Sends valid and invalid requests with `PRIVATE_TEXT` or a token in each position that an error
/// could echo. Kills Redis before the last one.
async fn send_private_requests(users: &TestUsers, redis: &mut Redis) -> Vec<TestResponse> {
    let TestUsers { admin, patient, .. } = users;
    let token = sign_token(&patient.claims);
    let mut responses = vec![
        admin.open_conversation(json!({"metadata": PRIVATE_TEXT})).await,
        admin.open_conversation(json!({"metadata": {"about": PRIVATE_TEXT}})).await,
        patient.send_messages(build_message("m", PRIVATE_TEXT)).await,
        patient.send_messages(build_message("m", &PRIVATE_TEXT.repeat(2))).await,
        patient.send_text(&PRIVATE_TEXT.repeat(2000)).await,
        patient.send_messages(json!(PRIVATE_TEXT)).await,
        patient.send_messages(json!([PRIVATE_TEXT])).await,
        patient.call("POST", SEND.path, json!(PRIVATE_TEXT)).await,
        patient.call_raw("POST", SEND.path, PRIVATE_TEXT).await,
        patient.get(&format!("/v1/inbox?access_token={token}")).await,
        patient.get(&format!("/v1/inbox?after={token}")).await,
        patient.with_token(Some(&format!("{token}x"))).get_conversation().await,
        call_route(patient, INBOX).await,
    ];
    for fields in
        [r#""data":"?""#, r#""body":["?"]"#, r#""body":"?\x""#, r#""body":"a","free":"?""#]
    {
        responses.push(send_raw_message(patient, "n", &fields.replace('?', PRIVATE_TEXT)).await);
    }
    redis.nodes.iter_mut().for_each(RedisNode::kill);
    responses.push(patient.send_text(PRIVATE_TEXT).await);
    responses
}

fn assert_no_secrets(text: &str) {
    // Every token starts with the base64 of `{"`.
    for secret in [PRIVATE_TEXT, "eyJ", JWT_SECRET, "chat-password"] {
        assert!(!text.contains(secret), "found `{secret}` in: {text}");
    }
}

fn assert_logged_without_secrets(responses: &[TestResponse], log: &str) {
    assert_no_secrets(log);
    let lines: Vec<Value> = log.lines().filter_map(|line| line.parse().ok()).collect();
    for response in responses {
        if response.status >= 400 {
            assert_no_secrets(&response.text);
        }
        let (request_id, status_field) =
            (response.header("x-request-id"), format!(r#""status":{}"#, response.status));
        let is_match = |line: &String| {
            line.contains(&json!(request_id).to_string()) && line.contains(&status_field)
        };
        assert!(
            lines.iter().map(Value::to_string).any(|line| is_match(&line)),
            "no log line for {response} in {log}"
        );
    }
}

#[tokio::test]
async fn harness_logs_each_request_without_secrets() {
    let mut redis = Redis::start().await;
    let mut harness = Harness::start(&redis.env().with("LOG_LEVEL", "trace")).await;
    let responses = send_private_requests(&TestUsers::new(&harness.url), &mut redis).await;
    harness.process.stop(Signal::TERM);
    assert_logged_without_secrets(&responses, &harness.process.read_output());
}

#[tokio::test]
async fn functions_log_each_request_as_json_without_secrets() {
    let mut redis = Redis::start().await;
    let gateway = Gateway::start(&redis.env().with("LOG_LEVEL", "trace")).await;
    let responses = send_private_requests(&TestUsers::new(&gateway.url), &mut redis).await;
    let log = gateway.map_idle_instances(|_, function| function.process.read_output()).concat();
    assert_logged_without_secrets(&responses, &log);
    assert!(log.lines().all(|line| line.parse::<Value>().is_ok()), "{log}");
}
