//! The participants' `online` and `last_seen_at`.

use chat_rounds_tests::*;
use serde_json::{Value, json};

#[tokio::test]
async fn user_is_online_for_60_seconds_after_a_poll_to_permitted_viewers() {
    let (app, TestUsers { admin, patient, doctor, .. }) =
        TestApp::with_conversation(json!({})).await;
    let assert_doctor_presence = async |viewer: &User, online: Value, last_seen_at: Value| {
        let expected =
            json!({"participants": {"doctor": {"online": online, "last_seen_at": last_seen_at}}});
        viewer.get_conversation().await.assert_json_includes(expected.clone());
        let user_filter = if viewer.id == "backend" { "patient" } else { "" };
        let list = viewer.get(&format!("/v1/conversations?user={user_filter}")).await;
        list.assert_json_includes(json!({"conversations": [expected]}));
    };
    assert_doctor_presence(&admin, json!(false), json!(null)).await;

    doctor.drain_inbox().await;
    let polled_at = json!(app.clock.format_after(0));
    app.clock.advance(59);
    assert_doctor_presence(&admin, json!(true), polled_at.clone()).await;
    assert_doctor_presence(&doctor, json!(true), polled_at.clone()).await;
    assert_doctor_presence(&patient, json!(null), json!(null)).await;

    admin.update_policy(json!({"share_presence": true})).await.assert_success();
    assert_doctor_presence(&patient, json!(true), polled_at.clone()).await;
    app.clock.advance(2);
    assert_doctor_presence(&patient, json!(false), polled_at).await;
}

#[tokio::test]
async fn online_period_starts_when_a_long_poll_ends() {
    let (app, TestUsers { admin, doctor, .. }) = TestApp::with_conversation(json!({})).await;
    doctor.drain_inbox().await;
    let (response, ()) = tokio::join!(doctor.poll_inbox(25), async {
        app.redis.wait_for_blocked_clients(1).await;
        app.clock.advance(20);
        admin.close_conversation().await.assert_success();
    });
    response.assert_success();
    for (seconds, online) in [(59, true), (10, false)] {
        app.clock.advance(seconds);
        admin
            .get_conversation()
            .await
            .assert_json_includes(json!({"participants": {"doctor": {"online": online}}}));
    }
}
