//! An empty Redis gets its working set back.

use super::*;
use crate::common::{DAY, HOUR};

#[tokio::test]
async fn policy_and_open_consultations_return_with_their_terms() {
    let (fixture, users) = RecoveryFixture::start().await;
    let TestUsers { admin, patient, doctor, .. } =
        &users.with_tenant("north").map(User::with_retries);
    let policy = admin
        .update_policy(json!({"rounds": 3, "retention_seconds": 30 * DAY}))
        .await
        .assert_success();
    let terms = json!({"answer_within_seconds": HOUR, "ttl_seconds": DAY, "messages_per_turn": 1, "metadata": {"order": 7}});
    admin.open_conversation(terms.clone()).await.assert_status(201);
    patient.send_text("My ear hurts").await.assert_success();
    let queued = json!({"responder": null, "queue": "skin"});
    admin.with_conversation("queued").open_conversation(queued).await.assert_status(201);
    let views = read_views(&[admin, patient, doctor]).await;

    fixture.archive_and_wipe().await;
    assert_eq!(fixture.repair().await, 2);
    assert_eq!(admin.get("/v1/policy").await.assert_success(), policy);
    assert_eq!(read_views(&[admin, patient, doctor]).await, views);
    admin
        .get("/v1/conversations?queue=skin")
        .await
        .assert_json_includes(json!({"conversations": [{"id": "queued"}]}));
    admin.open_conversation(terms).await.assert_status(200);
    patient.send_text("Hello?").await.assert_error(409, "turn_full");
    let expected = json!({"rounds_left": 2, "expires_at": fixture.app.clock.format_after(DAY)});
    doctor.send_text("Rest").await.assert_json_includes(expected);
}

#[tokio::test]
async fn old_closed_consultation_stays_in_the_archive() {
    let (fixture, users) = RecoveryFixture::start().await;
    for (id, seconds) in [("old", 2 * DAY), ("recent", HOUR)] {
        let admin = users.admin.with_conversation(id);
        admin.open_conversation(json!({})).await.assert_status(201);
        admin.close_conversation().await.assert_success();
        fixture.app.clock.advance(seconds);
    }
    fixture.archive_and_wipe().await;

    assert_eq!(fixture.repair().await, 1);
    for (id, is_archived) in [("old", true), ("recent", false)] {
        users
            .patient
            .with_conversation(id)
            .get_conversation()
            .await
            .assert_json_includes(json!({"archived": is_archived}));
    }
}

#[tokio::test]
async fn conversations_started_again_are_merged_into_the_restored_ones() {
    let (fixture, users) = RecoveryFixture::start().await;
    let TestUsers { admin, patient, doctor, .. } = &users;
    fixture.snapshot_after_question(&users, json!({"rounds": 2})).await;
    doctor.send_text("Rest").await.assert_success();
    let direct_id = doctor
        .with_direct_scope()
        .send_direct("patient", "Before")
        .await
        .assert_success()["conversation"]
        .take();
    fixture.archive_and_wipe().await;
    admin.open_conversation(json!({"rounds": 2})).await.assert_status(201);
    patient.send_text("Still sore").await.assert_success();
    patient.with_direct_scope().send_direct("doctor", "After").await.assert_success();
    doctor.drain_inbox().await;

    assert_eq!(fixture.repair().await, 2);
    let expected = json!([{"kind": "opened"}, {"id": "q"}, {"body": "Rest"}, {"body": "Still sore", "rounds_left": 1}]);
    assert_json_includes(patient.get_history().await, expected);
    let expected = json!([{"from": "doctor", "body": "Before"}, {"seq": 2, "from": "patient", "body": "After"}]);
    assert_json_includes(
        patient.with_conversation(direct_id.as_str().unwrap()).get_history().await,
        expected,
    );
    let page = doctor.poll_inbox(0).await.assert_json_includes(json!({"reset": true}));
    assert_eq!(page["events"].as_array().unwrap().len(), 6);
    admin
        .get("/v1/conversations?all=true")
        .await
        .assert_json_includes(json!({"conversations": [{"id": "consult"}]}));
    assert_eq!(fixture.postgres.query_rows("TABLE chat_rounds.conversations").await.len(), 2);
}

#[tokio::test]
async fn id_reused_for_another_asker_is_not_merged() {
    let (fixture, users) = RecoveryFixture::start().await;
    fixture.snapshot_after_question(&users, json!({})).await;
    fixture.archive_and_wipe().await;
    users.admin.open_conversation(json!({"asker": "stranger"})).await.assert_status(201);

    assert_eq!(fixture.repair().await, 0);
    assert_eq!(pluck_field(users.stranger.get_history().await, "kind"), json!(["opened"]));
}

#[tokio::test]
async fn long_direct_history_continues_into_the_archive() {
    let (fixture, users) = RecoveryFixture::start().await;
    users.admin.update_policy(json!({"messages_per_minute": 10_000})).await.assert_success();
    let mut doctor = users.doctor.with_direct_scope();
    for number in 0..11 {
        let messages: Value = (0..100)
            .map(|index| json!({"id": format!("{number}-{index}"), "body": "Hello"}))
            .collect();
        let sent = doctor
            .call("POST", "/v1/messages", json!({"to": "patient", "messages": messages}))
            .await;
        doctor = doctor.with_conversation(sent.assert_success()["conversation"].as_str().unwrap());
    }
    let history = doctor.get_history().await;
    fixture.archive_and_wipe().await;

    assert_eq!(fixture.repair().await, 1);
    assert_eq!(doctor.get_inbox_events().await, history[100..]);
    assert_eq!(doctor.get_history().await, history);
}
