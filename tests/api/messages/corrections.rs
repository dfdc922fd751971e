//! Retractions, and corrections: messages that replace an earlier one.

use chat_rounds_tests::*;
use serde_json::{Value, json};

use crate::common::*;

fn build_correction(id: &str, replaced_seq: u64) -> Value {
    json!([{"id": id, "body": "Take 50 mg", "replaces": replaced_seq}])
}

#[tokio::test]
async fn retracted_content_is_visible_only_to_admins_and_readers() {
    let (_app, TestUsers { admin, patient, doctor, .. }) =
        TestApp::with_conversation(json!({})).await;
    patient.send_text("How much?").await.assert_success();
    doctor
        .send_messages(json!([{"id": "a", "body": "Take 500 mg", "data": {"mg": 500}}]))
        .await
        .assert_success();
    patient.retract_message(3).await.assert_error(403, "forbidden");
    for seq in [1, 9] {
        assert_invalid_request(doctor.retract_message(seq).await, "`seq`");
    }
    doctor.close_conversation().await.assert_success();
    for _ in 0..2 {
        doctor.retract_message(3).await.assert_status(204);
    }

    let masked = json!({"seq": 3, "retracted": true, "body": "", "data": null});
    let expected_events = json!([{}, {"retracted": false}, masked, {}, {"kind": "retracted", "target": 3, "from": "doctor"}]);
    for actual_events in [
        patient.get_inbox_events().await,
        doctor.get_inbox_events().await,
        patient.get_history().await,
    ] {
        assert!(!json!(actual_events).to_string().contains("500 mg"));
        assert_json_includes(actual_events, expected_events.clone());
    }
    let state = json!({"rounds_used": 1, "last_message": masked, "participants": {"patient": {"unread": 0}}});
    assert!(
        !patient
            .get_conversation()
            .await
            .assert_json_includes(state)
            .to_string()
            .contains("500 mg")
    );
    let with_original =
        merge_json(masked, json!({"original": {"body": "Take 500 mg", "data": {"mg": 500}}}));
    for viewer in [admin.as_reader(), admin] {
        assert_json_includes(&viewer.get_history().await[2], with_original.clone());
        assert_json_includes(&viewer.get_feed_events().await[2], with_original.clone());
    }
}

#[tokio::test]
async fn current_responder_can_correct_any_responder_message_for_free() {
    let (_app, TestUsers { admin, patient, doctor, .. }) =
        TestApp::with_conversation(json!({})).await;
    patient.send_text("How much?").await.assert_success();
    doctor.send_text("Take 500 mg").await.assert_success();
    patient.send_text("Really?").await.assert_success();
    admin.reassign("doctor", "nurse").await.assert_success();
    let nurse = doctor.with_id("nurse");
    patient.send_messages(build_correction("c", 3)).await.assert_error(403, "forbidden");
    for seq in [1, 2, 5, 99] {
        assert_invalid_request(nurse.send_messages(build_correction("c", seq)).await, "replaces");
    }
    assert_invalid_request(
        nurse.send_messages(json!([{"id": "c", "body": "x", "replaces": 3, "free": false}])).await,
        "free",
    );

    for duplicate in [false, true] {
        let receipt = json!({"rounds_left": 5, "messages": [{"seq": 7, "duplicate": duplicate}]});
        nurse.send_messages(build_correction("c", 3)).await.assert_json_includes(receipt);
    }
    nurse.send_messages(build_correction("c", 7)).await.assert_error(409, "id_reused");
    let history = patient.get_history().await;
    assert_json_includes(&history[2], json!({"from": "doctor", "retracted": true}));
    assert_json_includes(
        &history[5..],
        json!([{"kind": "retracted", "target": 3}, {"replaces": 3, "free": true}]),
    );
    patient.get_conversation().await.assert_json_includes(
        json!({"waiting_on": "responder", "participants": {"patient": {"unread": 1}}}),
    );
}

#[tokio::test]
async fn closed_conversation_accepts_10_corrections_and_erased_accepts_none() {
    let (app, users) = TestApp::with_conversation(json!({})).await;
    let TestUsers { admin, patient, doctor, .. } = &users;
    enable_retention(admin).await;
    complete_round(&users).await;
    app.clock.advance(3 * DAY);
    app.run_sweep().await;
    app.clock.advance(RETENTION - 1);

    doctor.send_free_text("No correction").await.assert_error(409, "conversation_closed");
    for index in 0..10 {
        doctor.send_messages(build_correction(&index.to_string(), 3)).await.assert_success();
    }
    assert!(
        doctor
            .send_messages(build_correction("c", 3))
            .await
            .assert_error(409, "conversation_closed")
            .contains("10")
    );
    app.clock.advance(DAY);
    app.run_sweep().await;
    assert_eq!(
        patient.get_inbox_events().await.len(),
        11,
        "a correction restarts the retention period"
    );

    let other = users.with_conversation("other");
    other.admin.open_conversation(json!({})).await.assert_status(201);
    complete_round(&other).await;
    other.admin.erase_conversation().await.assert_status(204);
    other
        .doctor
        .send_messages(build_correction("c", 3))
        .await
        .assert_error(409, "conversation_closed");
    other.doctor.retract_message(3).await.assert_status(204);
}
