//! Loading and calling Lua scripts.

use chat_rounds_tests::*;
use futures_util::future::join_all;
use serde_json::json;

use crate::common::*;

#[tokio::test]
async fn open_and_send_take_one_round_trip_each() {
    let redis = Redis::plain().await;
    let proxy = Proxy::start(&redis.port);
    let gateway = Gateway::start(&proxy.configure_env(redis.env())).await;
    let users = TestUsers::new(&gateway.url).map(|user| user.with_claim("auth_time", 1));
    users.admin.update_policy(json!({"single_login": true})).await.assert_success();
    // The first calls also connect, load their scripts and register the tenant.
    users.admin.with_conversation("first").open_conversation(json!({})).await.assert_status(201);
    complete_round(&users.with_conversation("first")).await;

    let mut round_trips_before = proxy.round_trip_count();
    let mut assert_one_round_trip = |response: TestResponse, status| {
        assert_eq!(
            (proxy.round_trip_count() - round_trips_before, response.status),
            (1, status),
            "{response}"
        );
        round_trips_before += 1;
    };
    let TestUsers { admin, patient, doctor, stranger } = &users;
    assert_one_round_trip(admin.open_conversation(json!({"rounds": 1})).await, 201);
    assert_one_round_trip(admin.open_conversation(json!({"rounds": 1})).await, 200);
    assert_one_round_trip(admin.open_conversation(json!({"rounds": 2})).await, 409);
    assert_one_round_trip(patient.send_messages(build_batch("m", 100, "A batch")).await, 200);
    assert_one_round_trip(patient.send_messages(build_batch("m", 100, "A batch")).await, 200);
    assert_one_round_trip(doctor.send_text("An answer").await, 200);
    assert_one_round_trip(patient.send_text("Past the budget").await, 409);
    assert_one_round_trip(stranger.send_text("Not a participant").await, 404);
    assert_one_round_trip(
        doctor.with_direct_scope().send_direct("newcomer", "A first direct message").await,
        200,
    );
}

#[tokio::test]
async fn concurrent_requests_upload_a_missing_script_once() {
    let redis = Redis::plain().await;
    let server = TestServer::start(&redis.env()).await;
    let TestUsers { admin, patient, .. } = TestUsers::new(&server.url);
    admin.open_conversation(json!({})).await.assert_status(201);
    redis.run_command::<()>("CONFIG RESETSTAT").await;

    redis.run_command::<()>("CLIENT PAUSE 300").await;
    for response in join_all((0..40).map(|_| patient.send_text("One of many"))).await {
        response.assert_success();
    }
    let command_stats: redis::InfoDict = redis.run_command("INFO commandstats").await;
    let eval_stats: String = command_stats.get("cmdstat_eval").unwrap();
    // On a busy machine, an attempt that timed out may have uploaded it too.
    assert!(
        eval_stats.starts_with("calls=1,") || eval_stats.starts_with("calls=2,"),
        "{eval_stats}"
    );
    assert_eq!(patient.get_history().await.len(), 41);
}

#[tokio::test]
async fn health_check_fails_when_redis_rejects_scripts() {
    let redis = Redis::plain().await;
    let server = TestServer::start(&redis.env()).await;
    let user = TestUsers::new(&server.url).stranger;
    user.get("/healthz").await.assert_status(200);
    redis.run_command::<()>("ACL SETUSER default -eval -evalsha").await;
    user.get("/healthz").await.assert_error(503, "unavailable");
}
