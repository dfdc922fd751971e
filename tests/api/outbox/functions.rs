//! Webhooks from the harness and the Lambda function, on the system clock.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use chat_rounds_tests::*;
use serde_json::{Value, json};

use super::reject_poison;

const OTHER_SECRET: &str = "whsec_+/+/bm90IHRoZSBzYW1lIHNlY3JldCBhdCBhbGwhIQ";

#[tokio::test]
async fn harness_delivers_webhooks_and_logs_no_text_or_secret() {
    let (redis, receiver) = (Redis::start().await, WebhookReceiver::start().await);
    receiver.set_status_handler(reject_poison(500));
    let url = format!("{}?token=hidden", receiver.url);
    let env =
        receiver.configure_env(redis.env()).with("WEBHOOK_URL", url).with("LOG_LEVEL", "trace");
    let mut harness = Harness::start(&env).await;
    let users = TestUsers::new(&harness.url);
    users.admin.open_conversation(json!({})).await.assert_status(201);
    users.patient.send_text("Poison").await.assert_success();
    let id = receiver.wait_for_message("Poison").await.id().to_owned();
    receiver.wait_for_webhooks(1, |webhook| webhook.json["type"] == "conversation.opened").await;

    wait_until("the failure is logged", async || {
        harness.process.read_output().contains(&id).then_some(())
    })
    .await;
    assert!(harness.process.stop(Signal::TERM).success());
    let log = harness.process.read_output();
    assert!(log.contains("the webhook endpoint returned 500"), "{log}");
    assert!(!["Poison", "hidden", WEBHOOK_SECRET].iter().any(|text| log.contains(text)), "{log}");
}

#[tokio::test]
async fn function_delivers_during_its_invocation_and_fails_without_redis() {
    let (mut redis, receiver) = (Redis::start().await, WebhookReceiver::start().await);
    let env = receiver.configure_env(redis.env());
    let server = TestServer::start(&env).await;
    let mut function = Function::start("webhooks", &env.without("JWT_SECRET")).await;
    function.timeout = Duration::from_secs(4);
    let (scheduled_event, users) = (json!({}), TestUsers::new(&server.url));
    assert_json_includes(function.invoke(&scheduled_event).await.unwrap(), json!({"taken": 0}));

    server.clock.set(jiff::Timestamp::now().as_millisecond() as u64);
    let (report, open_response) =
        tokio::join!(function.invoke(&scheduled_event), users.admin.open_conversation(json!({})));
    open_response.assert_status(201);
    assert_json_includes(report.unwrap(), json!({"taken": 1, "failed": 0}));

    redis.nodes.iter_mut().for_each(RedisNode::kill);
    function.timeout = Duration::from_secs(10);
    let error = function.invoke(&scheduled_event).await.unwrap_err();
    assert!(error["errorMessage"].as_str().unwrap().starts_with("Redis: "), "{error}");
}

/// Returns the payload if the `standardwebhooks` library accepts `body` and the headers of
/// `webhook` under `secret`.
fn verify_with_library(secret: &str, webhook: &ReceivedWebhook, body: &str) -> Option<Value> {
    let headers =
        webhook.headers.iter().map(|(name, value)| (name.as_str(), value.to_str().unwrap()));
    let headers = json!(headers.collect::<BTreeMap<_, _>>()).to_string();
    let mut python = create_isolated_command(
        get_repository_root().join(".tools/webhooks/bin/python"),
        &Env::default(),
    );
    python
        .arg(get_repository_root().join("tests/api/outbox/verify_signature.py"))
        .args([secret, body, &headers]);
    let output = python.output().unwrap();
    let error = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success() || error.contains("No matching signature"), "{error}");
    serde_json::from_slice(&output.stdout).ok()
}

#[tokio::test]
#[ignore = "needs standardwebhooks from PyPI: `make check-webhooks` runs it"]
async fn reference_library_verifies_a_request_and_its_retry_with_either_secret() {
    let (redis, receiver) = (Redis::start().await, WebhookReceiver::start().await);
    let is_first = AtomicBool::new(true);
    receiver.set_status_handler(
        move |_| if is_first.swap(false, Ordering::SeqCst) { 500 } else { 200 },
    );
    let secrets = format!("{WEBHOOK_SECRET}  {OTHER_SECRET}\n");
    let env = receiver.configure_env(redis.env()).with("WEBHOOK_SECRET", secrets);
    let harness = Harness::start(&env).await;
    let patient = TestUsers::new(&harness.url).patient.with_direct_scope();
    patient.send_direct("doctor", "ñ🤨<&>").await.assert_success();

    let webhooks =
        receiver.wait_for_webhooks(2, |webhook| webhook.has_message_body("ñ🤨<&>")).await;
    assert_eq!(webhooks[0].id(), webhooks[1].id());
    assert_ne!(webhooks[0].headers["webhook-timestamp"], webhooks[1].headers["webhook-timestamp"]);
    for webhook in &webhooks {
        for secret in [WEBHOOK_SECRET, OTHER_SECRET] {
            assert_eq!(
                verify_with_library(secret, webhook, &webhook.body).as_ref(),
                Some(&webhook.json)
            );
        }
        assert_eq!(
            verify_with_library(WEBHOOK_SECRET, webhook, &webhook.body.replace('ñ', "n")),
            None
        );
    }
}
