//! `REDIS_URL`, `ARCHIVE_URL` and `CORS_ORIGINS` in the harness, and its background sweep.

use chat_rounds_tests::{
    Postgres, Redis, TestResponse, User, assert_json_includes, pluck_field, wait_until,
};
use serde_json::{Value, json};

use crate::support::*;

const ORIGIN: &str = "http://localhost:3000";

#[tokio::test]
async fn configured_redis_is_used_once_reachable() {
    let mut redis = Redis::plain().await;
    redis.kill();
    let (mut harness, users) = start_harness(&redis.env()).await;
    wait_for_output(&mut harness.process, "REDIS_URL does not respond").await;
    users.stranger.get("/healthz").await.assert_error(503, "unavailable");

    redis.restart().await;
    users.admin.with_retries().open_conversation(json!({})).await.assert_status(201);
    assert!(!redis.list_keys().await.is_empty());
    assert!(!harness.home.path().join(".chat-rounds").exists(), "a data directory was created");
}

#[tokio::test]
async fn background_sweep_closes_expired_conversation() {
    let (_harness, users) = start_harness(&create_test_env()).await;
    users.admin.open_conversation(json!({"ttl_seconds": 1})).await.assert_status(201);
    let last_event = wait_until("the sweep closes the conversation", async || {
        users.patient.drain_inbox().await.pop().filter(|event| event["kind"] != "opened")
    });
    assert_json_includes(last_event.await, json!({"kind": "closed", "reason": "unanswered"}));
}

#[tokio::test]
async fn harness_starts_while_archive_is_down_and_catches_up() {
    let mut postgres = Postgres::dedicated().await;
    postgres.stop();
    let (mut harness, users) =
        start_harness(&create_test_env().with("ARCHIVE_URL", postgres.url())).await;
    users.stranger.get("/healthz").await.assert_success();
    users.admin.open_conversation(json!({})).await.assert_status(201);
    users.patient.send_text("I have a cough").await.assert_success();
    wait_for_output(&mut harness.process, "archive").await;

    postgres.restart().await;
    let client = postgres.connect().await.unwrap();
    wait_until("both events are archived", async || {
        client.query("SELECT FROM chat_rounds.events", &[]).await.ok().filter(|rows| rows.len() > 1)
    })
    .await;
    let rows = postgres.query_rows("SELECT kind FROM chat_rounds.events ORDER BY seq").await;
    assert_eq!(pluck_field(rows, "kind"), json!(["opened", "message"]));
}

async fn call_with_origin(
    origin: &str,
    user: &User,
    method: &str,
    path: &str,
    body: Value,
) -> TestResponse {
    user.send_request(user.build_request(method, path).header("origin", origin).json(&body)).await
}

#[tokio::test]
async fn every_error_response_has_cors_headers_for_allowed_origin() {
    let mut redis = Redis::plain().await;
    let (_harness, users) = start_harness(&redis.env().with("CORS_ORIGINS", ORIGIN)).await;
    let (patient, anonymous) = (&users.patient, users.patient.with_token(None));
    users.admin.update_policy(json!({"messages_per_minute": 2})).await.assert_success();
    users.admin.open_conversation(json!({})).await.assert_status(201);
    patient.send_text("The first of this minute's two").await.assert_success();
    let build_send = |to: &str, body: &str| {
        let messages = json!([{"id": "m1", "body": body}, {"id": "m2", "body": body}]);
        json!({"to": to, "conversation": "consult", "messages": messages})
    };

    let preflight = anonymous.build_request("OPTIONS", "/v1/messages").header("origin", ORIGIN);
    let preflight = preflight.header("access-control-request-method", "POST");
    let preflight = preflight.header("access-control-request-headers", "authorization");
    let preflight = anonymous.send_request(preflight).await;
    assert_contains_all(preflight.header("access-control-allow-headers"), &["authorization"]);
    assert_eq!(preflight.header("access-control-allow-origin"), ORIGIN);

    let mut responses = vec![
        (
            400,
            call_with_origin(ORIGIN, patient, "POST", "/v1/messages", json!({"too": "doctor"}))
                .await,
        ),
        (
            401,
            call_with_origin(
                ORIGIN,
                &anonymous,
                "POST",
                "/v1/messages",
                build_send("doctor", "hi"),
            )
            .await,
        ),
        (403, call_with_origin(ORIGIN, patient, "PATCH", "/v1/policy", json!({})).await),
        (404, call_with_origin(ORIGIN, patient, "POST", "/v1/unknown", json!({})).await),
        (405, call_with_origin(ORIGIN, patient, "PUT", "/v1/messages", json!({})).await),
        (
            409,
            call_with_origin(ORIGIN, patient, "POST", "/v1/messages", build_send("stranger", "hi"))
                .await,
        ),
        (
            413,
            call_with_origin(
                ORIGIN,
                patient,
                "POST",
                "/v1/messages",
                build_send("doctor", &"x".repeat(33_000)),
            )
            .await,
        ),
        (
            429,
            call_with_origin(ORIGIN, patient, "POST", "/v1/messages", build_send("doctor", "hi"))
                .await,
        ),
    ];
    redis.kill();
    responses.push((
        503,
        call_with_origin(ORIGIN, patient, "POST", "/v1/messages", build_send("doctor", "hi")).await,
    ));
    for (status, response) in responses {
        assert_eq!(
            (response.status, response.header("access-control-allow-origin")),
            (status, ORIGIN)
        );
        assert_contains_all(response.header("access-control-expose-headers"), &["retry-after"]);
    }

    let disallowed =
        call_with_origin("http://localhost:3001", &anonymous, "POST", "/v1/messages", json!({}))
            .await;
    assert_eq!(disallowed.header("access-control-allow-origin"), "");
}
