//! `DELETE /v1/conversations/{id}`

use chat_rounds_tests::*;
use serde_json::json;

use crate::common::*;

#[tokio::test]
async fn erase_leaves_only_the_closed_and_erased_events() {
    let terms = json!({"metadata": {"note": "private"}});
    let (app, users) = TestApp::with_conversation(terms.clone()).await;
    let TestUsers { admin, patient, doctor, .. } = &users;
    patient.send_messages(build_message("private-id", "private words")).await.assert_success();
    doctor.send_text("private answer").await.assert_success();
    doctor.drain_inbox().await;
    assert!(app.redis.contains_text("private").await);

    for _ in 0..2 {
        let response = admin.erase_conversation().await;
        assert_eq!((response.status, response.text.as_str()), (204, ""));
    }

    let remaining_events = json!([
        {"seq": 4, "kind": "closed", "reason": "ended", "answered": true},
        {"seq": 5, "kind": "erased"},
    ]);
    for events in [
        patient.get_inbox_events().await,
        doctor.drain_inbox().await,
        admin.get_feed_events().await,
        patient.get_history().await,
    ] {
        assert_json_includes(events, remaining_events.clone());
    }
    patient.get_conversation().await.assert_json_includes(json!({
        "status": "closed", "metadata": null, "last_message": null, "last_seq": 5,
        "participants": {"patient": {"unread": 0}, "doctor": {"unread": 0}},
    }));
    assert!(!app.redis.contains_text("private").await);
    admin.open_conversation(terms).await.assert_error(409, "id_reused");
    let retry = patient.send_messages(build_message("private-id", "private words")).await;
    retry.assert_json_includes(json!({"messages": [{"seq": 2, "duplicate": true}]}));
    patient.send_text("More words").await.assert_error(409, "conversation_closed");
    assert!(!app.redis.contains_text("private").await);
}

#[tokio::test]
async fn erase_after_the_deadline_preserves_the_close_reason() {
    let (app, TestUsers { admin, .. }) =
        TestApp::with_conversation(json!({"ttl_seconds": 60})).await;
    app.clock.advance(60);
    admin.erase_conversation().await.assert_status(204);
    app.run_sweep().await;
    assert_json_includes(
        admin.get_feed_events().await,
        json!([{"reason": "unanswered"}, {"kind": "erased"}]),
    );
}

#[tokio::test]
async fn erase_of_an_unknown_id_succeeds_and_does_not_reserve_it() {
    let (_app, TestUsers { admin, .. }) = TestApp::start().await;
    admin.erase_conversation().await.assert_status(204);
    admin.get_conversation().await.assert_error(404, "not_found");
    assert_json_includes(admin.get_feed_events().await, json!([]));
    admin.open_conversation(json!({})).await.assert_status(201);
}

#[tokio::test]
async fn retried_write_after_an_erase_is_still_a_duplicate() {
    let (app, users) = TestApp::with_conversation(json!({})).await;
    let direct = start_direct_conversation(&users).await;
    direct.patient.send_messages(build_message("m", "private words")).await.assert_success();
    call_route(&users.admin, GRANT).await.assert_success();
    for users in [&users, &direct] {
        users.admin.erase_conversation().await.assert_status(204);
    }

    call_route(&users.admin, GRANT)
        .await
        .assert_json_includes(json!({"rounds": 7, "status": "closed"}));
    let retry = direct.patient.send_messages(build_message("m", "private words")).await;
    retry.assert_json_includes(json!({"messages": [{"seq": 2, "duplicate": true}]}));
    direct
        .patient
        .send_messages(build_message("m", "other words"))
        .await
        .assert_error(409, "id_reused");
    assert!(!app.redis.contains_text("private").await);
}
