//! The sweep's processing of due timers.

use chat_rounds_shared::db::scripts::list_scripts;
use chat_rounds_tests::*;
use serde_json::json;

use crate::common::*;

#[tokio::test]
async fn harness_fires_deadlines_periodically() {
    let redis = Redis::start().await;
    let harness = Harness::start(&redis.env()).await;
    let TestUsers { admin, patient, .. } = TestUsers::new(&harness.url);
    admin.open_conversation(json!({"ttl_seconds": 1})).await.assert_status(201);
    let closed_event = wait_until("the conversation closes", async || {
        filter_by_kind(patient.drain_inbox().await, "closed").pop()
    });
    assert_json_includes(closed_event.await, json!({"seq": 2, "reason": "unanswered"}));
}

#[tokio::test]
async fn failing_timers_do_not_block_deadlines() {
    let (app, TestUsers { admin, .. }) =
        TestApp::with_conversation(json!({"ttl_seconds": 60})).await;
    let node = app.redis.find_node("cr:{default}:timers").await;
    for index in 0..150 {
        node.run_command::<()>(&format!("SET cr:{{default}}:a:broken-{index} {}", "x".repeat(200)))
            .await;
        node.run_command::<()>(&format!("ZADD cr:{{default}}:timers 1 behind:broken-{index}"))
            .await;
    }
    app.clock.advance(60);
    assert!(app.try_run_sweep().await.is_err());
    assert_eq!(pluck_field(admin.get_history().await, "kind"), json!(["opened", "closed"]));
}

#[tokio::test]
async fn failing_format_1_upgrade_is_retried_after_a_delay() {
    let (app, _users) = TestApp::with_conversation(json!({})).await;
    let node = app.redis.find_node("cr:{default}:due").await;
    node.run_command::<()>("ZADD cr:{default}:due -1 cbroken").await;
    node.run_command::<()>("RPUSH cr:{default}:s:broken not-a-state").await;

    let sweep = tokio::time::timeout(std::time::Duration::from_secs(5), app.try_run_sweep());
    sweep.await.expect("the sweep retries the upgrade in a loop").unwrap_err();
    advance_and_sweep(&app, 4).await;
    app.clock.advance(1);
    app.try_run_sweep().await.unwrap_err();
}

#[tokio::test]
async fn sockets_get_behind_when_the_reply_to_a_sweeps_write_is_lost() {
    for path in
        ["timers/close_expired", "timers/send_reminder", "erasure/erase_backlog_conversation"]
    {
        let redis = Redis::plain().await;
        let proxy = Proxy::start(&redis.port);
        let harness = Harness::start(&proxy.configure_env(redis.env())).await;
        let TestUsers { admin, patient, doctor, .. } = TestUsers::new(&harness.url);
        let script = list_scripts().find(|script| script.path == path).unwrap().select_source();
        redis.try_run_command::<()>(&["SCRIPT", "LOAD", script.text]).await.unwrap();
        proxy.drop_reply_to(script.sha1);

        let terms = match path {
            "timers/close_expired" => json!({"ttl_seconds": 3}),
            "timers/send_reminder" => json!({"ttl_seconds": 603, "remind_before_seconds": 600}),
            _ => json!({}),
        };
        admin.open_conversation(terms).await.assert_status(201);
        let sockets = [patient.connect_socket().await, doctor.connect_socket().await];
        if path.starts_with("erasure") {
            admin.call("PUT", "/v1/erasures/1", json!({"user": "patient"})).await.assert_success();
        }
        for mut socket in sockets {
            assert_eq!(socket.expect_frame().await["type"], "behind", "{path}");
        }
        assert_eq!(proxy.dropped_reply_count(), 1);
    }
}
