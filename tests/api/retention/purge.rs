//! Purging conversations and trimming streams.

use chat_rounds_tests::*;
use serde_json::json;

use crate::common::*;

#[tokio::test]
async fn default_policy_deletes_nothing() {
    let (app, users) = TestApp::with_conversation(json!({})).await;
    complete_round(&users).await;
    let direct = start_direct_conversation(&users).await;
    users.admin.close_conversation().await.assert_success();
    for _ in 0..2 {
        advance_and_sweep(&app, 3660 * DAY).await;
    }
    assert_eq!(users.patient.get_history().await.len(), 4);
    assert_eq!(direct.patient.get_history().await.len(), 1);
    assert_eq!(
        (users.doctor.get_inbox_events().await.len(), users.admin.get_feed_events().await.len()),
        (5, 5)
    );
}

#[tokio::test]
async fn only_permanent_keys_remain_after_retention() {
    let (app, users) = TestApp::start().await;
    for tenant in ["north", "south"] {
        let users = users.with_tenant(tenant).map(|user| user.with_claim("auth_time", 1));
        let TestUsers { admin, patient, doctor, stranger } = &users;
        enable_retention(admin).await;
        admin
            .update_policy(json!({"single_login": true, "responder_grant_limit": 1}))
            .await
            .assert_success();
        admin.open_conversation(json!({})).await.assert_status(201);
        complete_round(&users).await;
        patient.mark_read(3).await.assert_success();
        call_route(doctor, GRANT).await.assert_success();
        admin
            .with_conversation("untouched")
            .open_conversation(json!({"asker": "absent"}))
            .await
            .assert_status(201);
        admin.with_conversation("erased").open_conversation(json!({})).await.assert_status(201);
        admin.with_conversation("erased").erase_conversation().await.assert_status(204);
        admin.with_conversation("never-opened").erase_conversation().await.assert_status(204);
        start_direct_conversation(&users).await.doctor.mark_read(1).await.assert_success();
        admin.send_direct("never-polls", "Hello").await.assert_success();
        stranger.with_id("only-polls").drain_inbox().await;
        call_route(&stranger.with_id("only-lists"), LIST).await.assert_success();
        stranger.send_text("Only rejected").await.assert_error(404, "not_found");
    }
    for key in app.redis.list_keys().await {
        let ttl: i64 =
            app.redis.find_node(&key).await.try_run_command(&["TTL", &key]).await.unwrap();
        assert_eq!(ttl, -1, "{key} has a TTL, so Redis could evict it");
    }

    // The first sweep closes the conversations and the second purges them.
    for _ in 0..2 {
        advance_and_sweep(&app, RETENTION + 1).await;
    }
    assert_only_permanent_keys(&app.redis).await;
    let admin = users.with_tenant("north").admin;
    assert_json_includes(admin.get_feed_events().await, json!([]));
    call_route(&admin, POLICY).await.assert_json_includes(json!({"single_login": true}));
}

#[tokio::test]
async fn retention_counts_from_close_for_conversations_and_from_write_for_stream_entries() {
    let (app, TestUsers { admin, patient, doctor, .. }) =
        TestApp::with_conversation(json!({"ttl_seconds": 90 * DAY})).await;
    enable_retention(&admin).await;

    patient.send_text("Old").await.assert_success();
    doctor.drain_inbox().await;
    advance_and_sweep(&app, 20 * DAY).await;
    patient.send_text("Newer").await.assert_success();

    advance_and_sweep(&app, 10 * DAY - 1).await;
    assert_eq!(doctor.get_inbox_events().await.len(), 3);
    advance_and_sweep(&app, 2).await;
    doctor
        .poll_inbox(0)
        .await
        .assert_json_includes(json!({"events": [{"body": "Newer"}], "reset": true}));
    assert_json_includes(admin.get_feed_events().await, json!([{"body": "Newer"}]));

    patient.close_conversation().await.assert_success();
    advance_and_sweep(&app, RETENTION - 1).await;
    assert_eq!(patient.get_history().await.len(), 4);
    admin.open_conversation(json!({})).await.assert_error(409, "id_reused");
    advance_and_sweep(&app, 2).await;
    patient.get_conversation().await.assert_error(404, "not_found");
    admin.open_conversation(json!({})).await.assert_status(201);
}

#[tokio::test]
async fn changed_retention_applies_to_existing_data() {
    let (app, users) = TestApp::with_conversation(json!({})).await;
    start_direct_conversation(&users).await;
    users.admin.close_conversation().await.assert_success();

    users.admin.update_policy(json!({"retention_seconds": 100 * DAY})).await.assert_success();
    app.clock.advance(2 * RETENTION);
    app.run_sweep().await;
    assert_eq!(users.patient.get_inbox_events().await.len(), 3);

    users.admin.update_policy(json!({"retention_seconds": DAY})).await.assert_success();
    app.clock.advance(2 * DAY);
    app.run_sweep().await;
    assert_only_permanent_keys(&app.redis).await;
}

#[tokio::test]
async fn reopened_id_exposes_nothing_to_the_previous_participants() {
    let (app, TestUsers { admin, patient, doctor, stranger }) =
        TestApp::with_conversation(json!({})).await;
    enable_retention(&admin).await;
    patient.send_messages(build_message("m", "The first pair's")).await.assert_success();
    admin.close_conversation().await.assert_success();
    // The inbox entries of this `read` event outlive the conversation.
    app.clock.advance(RETENTION - 10);
    doctor.mark_read(2).await.assert_success();
    app.clock.advance(11);
    app.run_sweep().await;

    admin
        .open_conversation(json!({"asker": "stranger", "responder": "nurse"}))
        .await
        .assert_status(201);
    stranger
        .with_recipient("nurse")
        .send_messages(build_batch("m", 6, "The second pair's"))
        .await
        .assert_success();
    for participant in [patient, doctor] {
        assert_json_includes(participant.get_inbox_events().await, json!([]));
        call_route(&participant, LIST).await.assert_json_includes(json!({"conversations": []}));
        call_route(&participant, HISTORY).await.assert_error(404, "not_found");
    }
    assert_eq!(pluck_field(admin.get_feed_events().await, "seq"), json!([1, 2, 3, 4, 5, 6, 7]));
}

#[tokio::test]
async fn active_direct_conversation_is_trimmed_of_old_messages_and_their_ids() {
    let (app, users) = TestApp::start().await;
    enable_retention(&users.admin).await;
    let TestUsers { patient, doctor, .. } = start_direct_conversation(&users).await;
    patient.send_messages(build_message("ancient-id", "ancient words")).await.assert_success();
    app.clock.advance(20 * DAY);
    patient.send_messages(build_message("recent-id", "recent words")).await.assert_success();
    app.clock.advance(20 * DAY);
    app.run_sweep().await;

    assert!(!app.redis.contains_text("ancient").await);
    assert_json_includes(doctor.get_history().await, json!([{"seq": 3}]));
    doctor
        .get_conversation()
        .await
        .assert_json_includes(json!({"participants": {"doctor": {"unread": 1}}}));
    let both_messages =
        json!([{"id": "ancient-id", "body": "New"}, {"id": "recent-id", "body": "recent words"}]);
    patient
        .send_messages(both_messages)
        .await
        .assert_json_includes(json!({"messages": [{"seq": 4}, {"seq": 3, "duplicate": true}]}));
}

#[tokio::test]
async fn erase_on_the_last_day_of_retention_reaches_the_inbox() {
    let (app, TestUsers { admin, patient, .. }) = TestApp::with_conversation(json!({})).await;
    enable_retention(&admin).await;
    admin.close_conversation().await.assert_success();
    advance_and_sweep(&app, 20 * DAY).await;
    admin
        .with_conversation("other")
        .open_conversation(json!({"ttl_seconds": 90 * DAY}))
        .await
        .assert_status(201);
    patient.drain_inbox().await;
    advance_and_sweep(&app, 9 * DAY).await;
    admin.erase_conversation().await.assert_status(204);
    advance_and_sweep(&app, 2 * DAY).await;
    patient
        .poll_inbox(0)
        .await
        .assert_json_includes(json!({"events": [{"kind": "erased"}], "reset": false}));
}
