//! The function binaries, invoked through the Lambda Runtime API.

use std::assert_matches;
use std::time::Duration;

use axum::http::Request;
use chat_rounds_tests::*;
use serde_json::{Value, json};

use crate::common::*;

fn build_route_event(user: &User, route: Route) -> Value {
    let Route { method, path, body } = route;
    let request = Request::builder().method(method).uri(path).header("host", "localhost");
    let request = request.header("authorization", format!("Bearer {}", sign_token(&user.claims)));
    build_http_event(&request.body(body).unwrap(), &GatewayOptions::default())
}

#[tokio::test]
async fn consultation_succeeds_under_any_stage_with_plain_or_base64_bodies() {
    let redis = Redis::start().await;
    // The stage `v1` produces paths such as `/v1/v1/inbox`.
    for (index, (stage, base64)) in
        [("$default", false), ("Prod", true), ("v1", false)].into_iter().enumerate()
    {
        let options = GatewayOptions { stage, base64, ..Default::default() };
        let gateway = Gateway::with_options(&redis.env(), options).await;
        let users =
            TestUsers::new(&gateway.url).with_tenant(&index.to_string()).with_conversation("a:b@c");
        let TestUsers { admin, patient, doctor, .. } = &users;

        patient.with_token(None).get("/healthz").await.assert_status(200);
        admin.update_policy(json!({"rounds": 1})).await.assert_success();
        admin.open_conversation(json!({})).await.assert_status(201);
        doctor.drain_inbox().await;
        let (poll, ()) = tokio::join!(doctor.poll_inbox(25), async {
            redis.wait_for_blocked_clients(1).await;
            patient.send_text("头疼 🤕").await.assert_success();
        });
        poll.assert_json_includes(json!({"events": [{"body": "头疼 🤕"}]}));
        doctor.mark_read(2).await.assert_json_includes(json!({"unread": 0}));
        doctor.send_text("Rest").await.assert_json_includes(json!({"rounds_left": 0}));
        patient.send_text("And?").await.assert_error(409, "rounds_exhausted");
        admin.grant_rounds(json!({"id": "g", "rounds": 1})).await.assert_success();
        assert_eq!(complete_round(&users).await, 0);
        patient.close_conversation().await.assert_success();

        assert_eq!(patient.get_history().await, doctor.get_inbox_events().await);
        let list = admin.get("/v1/conversations?user=p%61tient&status=closed").await;
        list.assert_json_includes(
            json!({"conversations": [doctor.close_conversation().await.assert_success()]}),
        );
        admin.erase_conversation().await.assert_status(204);
        assert_eq!(pluck_field(admin.get_feed_events().await, "kind"), json!(["closed", "erased"]));
    }
}

#[tokio::test]
async fn each_function_serves_only_its_own_routes() {
    let redis = Redis::start().await;
    let caller = TestUsers::new("").admin.with_id("patient");
    let env = redis.env().with("SOCKET_URL", "ws://127.0.0.1:1");
    for name in ["init", "send", "poll", "records"] {
        let mut function = Function::start(name, &env).await;
        for &route in ROUTES {
            let response = function.invoke(&build_route_event(&caller, route)).await.unwrap();
            let is_unknown = response["body"].to_string().contains("no such route");
            let is_served = !is_unknown && response["statusCode"] != 405;
            assert_eq!(
                is_served,
                find_function(route.method, route.path) == Some(name),
                "{name} {route:?} {response}"
            );
        }
    }
}

#[tokio::test]
async fn invalid_utf8_and_decoded_paths_from_the_gateway_are_rejected() {
    let redis = Redis::start().await;
    let gateway = Gateway::start(&redis.env()).await;
    let TestUsers { admin, patient, .. } = TestUsers::new(&gateway.url);
    admin.open_conversation(json!({})).await.assert_status(201);
    assert_invalid_request(patient.call_raw("POST", SEND.path, [b'"', 0xff, b'"']).await, "UTF-8");

    // The gateway percent-decodes the path. None of these ids may be parsed as `consult`.
    for id in
        ["consult%3F", "consult%23x", "con%0Asult", "a%20b", "a%22%3C%5E%60", "%E5%BC%A0", "%00"]
    {
        let response = admin.with_conversation(id).get_conversation().await;
        assert_matches!(response.code(), "invalid_request" | "not_found", "{response}");
    }
}

#[tokio::test]
async fn long_poll_returns_before_the_invocation_deadline() {
    let redis = Redis::start().await;
    let mut poll = Function::start("poll", &redis.env()).await;
    let patient = TestUsers::new("").patient;
    poll.invoke(&build_route_event(&patient, INBOX)).await.unwrap();

    poll.timeout = Duration::from_secs(4);
    let response = poll
        .invoke(&build_route_event(&patient, Route::new("GET", "/v1/inbox?wait=25", "")))
        .await
        .unwrap();
    assert_eq!(response["statusCode"], 200, "{response}");
}

#[tokio::test]
async fn sweep_function_fires_deadlines_and_reports_an_unreachable_archive() {
    let (app, TestUsers { admin, .. }) = TestApp::start().await;
    app.clock.set(app.clock.now() - 3 * DAY * 1000);
    let scheduled_event =
        json!({"source": "aws.events", "detail-type": "Scheduled Event", "detail": {}});
    let env = app.redis.env().without("JWT_SECRET");

    admin.open_conversation(json!({})).await.assert_status(201);
    let mut sweep = Function::start("sweep", &env).await;
    assert_json_includes(
        sweep.invoke(&scheduled_event).await.unwrap(),
        json!({"closed": 1, "finished": true}),
    );
    assert!(
        sweep.process.read_output().contains(r#""report.closed":1"#),
        "{}",
        sweep.process.read_output()
    );

    // Deadlines wait for the first comparison with the archive, and not for later ones.
    let postgres = Postgres::start().await;
    TestServer::start(&app.redis.env().with("ARCHIVE_URL", postgres.url())).await.run_sweep().await;
    admin.with_conversation("second").open_conversation(json!({})).await.assert_status(201);
    let unused_port = Port::reserve();
    let env =
        env.with("ARCHIVE_URL", format!("postgres://chat:pw-word@{}/x", unused_port.address()));
    let error = Function::start("sweep", &env).await.invoke(&scheduled_event).await.unwrap_err();
    let message = error["errorMessage"].as_str().unwrap();
    assert!(message.contains("archive") && !message.contains("pw-word"), "{error}");
    assert_eq!(filter_by_kind(admin.get_feed_events().await, "closed").len(), 2);
}

#[tokio::test]
async fn function_with_a_missing_setting_exits_and_names_it() {
    let redis = Redis::start().await;
    for (name, missing_setting) in [
        ("init", "JWT_SECRET"),
        ("send", "REDIS_URL"),
        ("poll", "JWT_SECRET"),
        ("sweep", "REDIS_URL"),
    ] {
        let mut function = Function::start(name, &redis.env().without(missing_setting)).await;
        assert!(!function.process.wait_for_exit().await.success());
        assert!(
            function.process.read_output().contains(missing_setting),
            "{}",
            function.process.read_output()
        );
    }
}
