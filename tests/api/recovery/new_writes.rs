//! What is written between the loss and the repair is retained, after the restored events.

use super::*;

#[tokio::test]
async fn second_answer_to_one_question_is_retained_and_not_billed() {
    let (mut fixture, users) = RecoveryFixture::start().await;
    let TestUsers { admin, patient, doctor, .. } = &users;
    let snapshot = fixture.snapshot_after_question(&users, json!({})).await;
    doctor.send_text("Lost answer").await.assert_success();
    fixture.archive_and_restore(&snapshot).await;
    let answer = build_message("again", "New answer");
    doctor
        .send_messages(answer.clone())
        .await
        .assert_json_includes(json!({"messages": [{"seq": 3}]}));
    patient.send_text("Thanks").await.assert_success();
    // Each cursor is then on another conversation's event, which the repair does not change.
    admin.with_conversation("other").open_conversation(json!({})).await.assert_status(201);
    patient.drain_inbox().await;
    let feed_cursor = admin.get("/v1/feed").await.assert_success()["cursor"].take();

    assert_eq!(fixture.repair().await, 1);
    let expected = json!([
        {"seq": 1}, {"seq": 2},
        {"seq": 3, "body": "Lost answer", "rounds_left": 5},
        {"seq": 4, "body": "New answer", "rounds_left": 5},
        {"seq": 5, "body": "Thanks"},
    ]);
    let feed = admin.get(&format!("/v1/feed?after={}", feed_cursor.as_str().unwrap())).await;
    for page in [patient.poll_inbox(0).await, feed] {
        let mut events = page.assert_json_includes(json!({"reset": true}))["events"].take();
        events.as_array_mut().unwrap().retain(|event| event["conversation"] == "consult");
        assert_json_includes(events, expected.clone());
    }
    assert_json_includes(patient.get_history().await, expected);
    doctor
        .send_messages(answer)
        .await
        .assert_json_includes(json!({"messages": [{"seq": 4, "duplicate": true}]}));
    assert_json_includes(fixture.list_billed_rounds().await, json!([{"seq": 3}]));
    fixture.assert_archive_matches(admin).await;
}

#[tokio::test]
async fn requests_that_were_sent_again_are_stored_once() {
    let (mut fixture, users) = RecoveryFixture::start().await;
    let TestUsers { admin, patient, doctor, .. } = &users;
    let snapshot = fixture.snapshot_after_question(&users, json!({})).await;
    let send_requests = async || {
        doctor.send_messages(build_message("a", "Take ten")).await.assert_success();
        admin.grant_rounds(json!({"id": "order", "rounds": 2})).await.assert_success();
        admin.retract_message(2).await.assert_status(204);
    };
    patient.send_text("Lost").await.assert_success();
    send_requests().await;
    fixture.archive_and_restore(&snapshot).await;
    send_requests().await;
    let correction = json!([{"id": "c", "body": "Take one", "replaces_id": "a"}]);
    doctor.send_messages(correction).await.assert_success();

    fixture.repair().await;
    let expected = json!([
        {"kind": "opened"},
        {"id": "q", "retracted": true},
        {"body": "Lost", "retracted": false},
        {"seq": 4, "id": "a", "retracted": true},
        {"kind": "granted", "rounds_left": 7},
        {"kind": "retracted", "target": 2},
        {"kind": "retracted", "target": 4},
        {"body": "Take one", "replaces": 4, "rounds_left": 7},
    ]);
    assert_json_includes(patient.get_history().await, expected);
    fixture.assert_archive_matches(admin).await;
}

#[tokio::test]
async fn closed_consultation_retains_its_outcome() {
    let (mut fixture, users) = RecoveryFixture::start().await;
    let TestUsers { admin, patient, doctor, .. } = &users;
    let snapshot = fixture.snapshot_after_question(&users, json!({})).await;
    doctor.send_text("Rest").await.assert_success();
    let closed_at = doctor.close_conversation().await.assert_success()["closed_at"].take();
    fixture.archive_and_restore(&snapshot).await;
    patient.send_text("Anyone there?").await.assert_success();
    patient.close_conversation().await.assert_json_includes(json!({"rounds_used": 0}));

    fixture.repair().await;
    let expected = json!([
        {}, {}, {"body": "Rest"},
        {"kind": "closed", "from": "doctor", "answered": true, "rounds_used": 1},
        {"body": "Anyone there?", "free": true},
    ]);
    assert_json_includes(patient.get_history().await, expected);
    let outcome = json!({"rounds_used": 1, "close_reason": "ended"});
    assert_eq!(
        admin.get_conversation().await.assert_json_includes(outcome.clone())["closed_at"],
        closed_at
    );
    assert_json_includes(
        fixture.postgres.query_rows("TABLE chat_rounds.conversations").await,
        json!([outcome]),
    );
}

#[tokio::test]
async fn question_beyond_the_restored_budget_spends_no_round() {
    let (mut fixture, users) = RecoveryFixture::start().await;
    let snapshot = fixture.snapshot_after_question(&users, json!({"rounds": 1})).await;
    users.doctor.send_text("Lost answer").await.assert_success();
    fixture.archive_and_restore(&snapshot).await;
    users.patient.send_text("Another question").await.assert_success();
    users.doctor.send_text("New answer").await.assert_success();

    fixture.repair().await;
    let expected = json!([{}, {}, {}, {"free": true}, {"body": "New answer", "rounds_left": 0}]);
    assert_json_includes(users.patient.get_history().await, expected);
    users
        .admin
        .get_conversation()
        .await
        .assert_json_includes(json!({"rounds": 1, "rounds_used": 1}));
    assert_json_includes(fixture.list_billed_rounds().await, json!([{"seq": 3}]));
}

#[tokio::test]
async fn former_responder_remains_the_author_of_what_they_wrote() {
    let (mut fixture, users) = RecoveryFixture::start().await;
    let TestUsers { admin, patient, doctor, .. } = &users;
    let snapshot = fixture.snapshot_after_question(&users, json!({})).await;
    admin.reassign("doctor", "nurse").await.assert_success();
    fixture.archive_and_restore(&snapshot).await;
    doctor.send_text("Take one").await.assert_success();
    let note = json!({"id": "note", "body": "Allergic"});
    doctor.post_note(note).await.assert_success();

    fixture.repair().await;
    let expected = json!([
        {}, {}, {"kind": "assigned", "responder": "nurse"},
        {"kind": "notice", "author": "doctor", "body": "Take one"},
        {"kind": "note", "author": "doctor", "body": "Allergic"},
    ]);
    assert_json_includes(doctor.with_id("nurse").get_history().await, expected);
    assert!(!json!(patient.get_history().await).to_string().contains("Allergic"));
    doctor.get_conversation().await.assert_error(404, "not_found");
    assert_eq!(fixture.list_billed_rounds().await, json!([]));
}

#[tokio::test]
async fn writes_during_the_repair_are_retained_in_order() {
    let (mut fixture, users) = RecoveryFixture::start().await;
    let snapshot = fixture.snapshot_after_question(&users, json!({})).await;
    for number in 0..3 {
        let batch =
            (0..100).map(|index| json!({"id": format!("{number}-{index}"), "body": "Lost"}));
        users.doctor.send_messages(batch.collect()).await.assert_success();
    }
    fixture.archive_and_restore(&snapshot).await;
    let send_concurrently = async {
        for number in 0..20 {
            users.patient.send_text(&number.to_string()).await.assert_success();
            tokio::time::sleep(std::time::Duration::from_millis(10)).await;
        }
    };
    assert_eq!(tokio::join!(fixture.repair(), send_concurrently).0, 1);

    let history = users.patient.get_history().await;
    assert_eq!(pluck_field(&history, "seq"), json!(Vec::from_iter(1..=322)));
    let expected_bodies: Value = (0..20).map(|number| number.to_string()).collect();
    assert_eq!(pluck_field(&history[302..], "body"), expected_bodies);
    assert_eq!(users.patient.get_inbox_events().await, history);
    assert_eq!(
        pluck_field(users.admin.get_feed_events().await, "seq"),
        pluck_field(&history, "seq")
    );
}
