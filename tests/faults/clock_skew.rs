//! Clock skew between handlers. These tests use in-process servers, whose clocks can be set.

use chat_rounds_tests::{TestApp, TestClock, TestServer, TestUsers, pluck_field};
use serde_json::json;

/// Starts a second server on the same Redis with its clock 30 minutes behind, and returns it with
/// its users.
async fn start_lagging_server(app: &TestApp) -> (TestServer, TestUsers) {
    let clock = TestClock::default();
    clock.set(app.clock.now() - 1_800_000);
    let server = TestServer::with_clock(&app.redis.env(), clock).await;
    let users = TestUsers::new(&server.url);
    (server, users)
}

#[tokio::test]
async fn message_from_lagging_clock_is_delivered_in_order() {
    let (app, TestUsers { patient, .. }) = TestApp::with_conversation(json!({})).await;
    let (_lagging_server, lagging_users) = start_lagging_server(&app).await;
    patient.send_text("first").await.assert_success();
    patient.drain_inbox().await;

    let (page, ()) = tokio::join!(patient.poll_inbox(20), async {
        app.redis.wait_for_blocked_clients(1).await;
        lagging_users
            .doctor
            .send_text("second")
            .await
            .assert_json_includes(json!({"rounds_left": 5}));
    });
    page.assert_json_includes(
        json!({"events": [{"seq": 3, "body": "second", "at": app.clock.format_after(0)}]}),
    );
    assert_eq!(pluck_field(lagging_users.doctor.get_inbox_events().await, "seq"), json!([1, 2, 3]));
}

#[tokio::test]
async fn lagging_clock_does_not_reopen_expired_conversation() {
    let (app, TestUsers { admin, .. }) =
        TestApp::with_conversation(json!({"ttl_seconds": 60})).await;
    app.clock.advance(60);
    assert_eq!(app.run_sweep().await.closed, 1);

    let (lagging_server, lagging_users) = start_lagging_server(&app).await;
    lagging_users.patient.send_text("in time?").await.assert_error(409, "conversation_closed");
    let extension = json!({"id": "more", "extend_seconds": 3600});
    lagging_users.admin.grant_rounds(extension).await.assert_error(409, "conversation_closed");
    lagging_users
        .patient
        .get_conversation()
        .await
        .assert_json_includes(json!({"status": "closed"}));
    assert_eq!(lagging_server.run_sweep().await.closed, 0);
    assert_eq!(pluck_field(admin.get_history().await, "kind"), json!(["opened", "closed"]));
}
