//! Servers whose clocks disagree.

use chat_rounds_tests::*;
use serde_json::json;

#[tokio::test]
async fn lagging_clock_preserves_event_order_and_does_not_reopen() {
    let (app, TestUsers { patient, doctor, .. }) =
        TestApp::with_conversation(json!({"ttl_seconds": 60})).await;
    let lagging_server = TestServer::start(&app.redis.env()).await;
    lagging_server.clock.set(app.clock.now() - 30 * 60_000);

    patient.send_text("First").await.assert_success();
    doctor.drain_inbox().await;
    patient.with_url(&lagging_server.url).send_text("Second").await.assert_success();
    assert_json_includes(
        doctor.drain_inbox().await,
        json!([{"seq": 3, "at": app.clock.format_after(0)}]),
    );

    app.clock.advance(60);
    app.run_sweep().await;
    patient
        .with_url(&lagging_server.url)
        .send_text("Third")
        .await
        .assert_error(409, "conversation_closed");
    patient
        .with_url(&lagging_server.url)
        .get_conversation()
        .await
        .assert_json_includes(json!({"status": "closed"}));
}

#[tokio::test]
async fn write_with_a_clock_past_the_deadline_closes_for_every_operation() {
    let (app, TestUsers { admin, patient, doctor, .. }) =
        TestApp::with_conversation(json!({"ttl_seconds": 60})).await;
    doctor.send_text("Hello").await.assert_success();
    let leading_server = TestServer::start(&app.redis.env()).await;
    leading_server.clock.set(app.clock.now() + 120_000);
    patient.with_url(&leading_server.url).mark_read(2).await.assert_success();

    patient.get_conversation().await.assert_json_includes(json!({"status": "closed"}));
    patient.send_text("Too late").await.assert_error(409, "conversation_closed");
    admin.close_conversation().await.assert_json_includes(json!({"status": "closed"}));
    patient
        .get("/v1/conversations?status=closed")
        .await
        .assert_json_includes(json!({"conversations": [{}]}));
    assert_eq!(app.run_sweep().await.closed, 1);
}
