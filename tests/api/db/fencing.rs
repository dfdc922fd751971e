//! A delayed attempt must not take effect after its request has received a response.

use chat_rounds_tests::*;
use serde_json::{Value, json};

use crate::common::*;

/// Opens `consult`, and loads the scripts that the tests use.
async fn start_with_proxy(terms: Value) -> (Redis, Proxy, TestServer, TestUsers) {
    let redis = Redis::plain().await;
    let proxy = Proxy::start(&redis.port);
    let server = TestServer::start(&proxy.configure_env(redis.env())).await;
    let users = TestUsers::new(&server.url);
    users.admin.update_policy(json!({"rounds": 6})).await.assert_success();
    users.admin.open_conversation(terms).await.assert_status(201);
    users.doctor.send_text("Hello").await.assert_success();
    (redis, proxy, server, users)
}

#[tokio::test]
async fn stale_attempt_of_a_rejected_send_is_not_applied_after_a_grant() {
    let (_redis, proxy, _server, TestUsers { admin, patient, .. }) =
        start_with_proxy(json!({"rounds": 0})).await;
    proxy.hold_request_containing("late words");
    patient.send_text("late words").await.assert_error(409, "rounds_exhausted");
    call_route(&admin, GRANT).await.assert_success();
    assert!(proxy.release_held_request());
    assert_eq!(
        pluck_field(patient.get_history().await, "kind"),
        json!(["opened", "message", "granted"])
    );
    patient.send_text("In time").await.assert_success();
}

#[tokio::test]
async fn stale_policy_update_does_not_overwrite_a_newer_one() {
    let (_redis, proxy, _server, TestUsers { admin, .. }) = start_with_proxy(json!({})).await;
    proxy.hold_request_containing("EVALSHA");
    admin.update_policy(json!({"rounds": 1})).await.assert_success();
    admin.update_policy(json!({"rounds": 2})).await.assert_success();
    assert!(proxy.release_held_request());
    call_route(&admin, POLICY).await.assert_json_includes(json!({"rounds": 2}));
}

#[tokio::test]
async fn stale_attempt_of_a_503_request_does_not_overwrite_later_writes() {
    let (redis, proxy, server, TestUsers { admin, .. }) = start_with_proxy(json!({})).await;
    proxy.hold_request_containing("EVALSHA");
    let round_trips_before = proxy.round_trip_count();
    let (timed_out, ()) = tokio::join!(admin.update_policy(json!({"rounds": 1})), async {
        wait_until("the proxy holds the request", async || {
            (proxy.round_trip_count() > round_trips_before).then_some(())
        })
        .await;
        proxy.set_unreachable(true);
    });
    timed_out.assert_error(503, "unavailable");
    proxy.set_unreachable(false);
    server.clock.advance(3);

    let second_server =
        TestServer::with_clock(&proxy.configure_env(redis.env()), server.clock.clone()).await;
    let admin = admin.with_url(&second_server.url);
    admin.update_policy(json!({"rounds": 2})).await.assert_success();
    assert!(proxy.release_held_request());
    call_route(&admin, POLICY).await.assert_json_includes(json!({"rounds": 2}));
}
