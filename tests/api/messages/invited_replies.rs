//! `invites_reply`: a free question from the responder, whose reply needs no round.

use chat_rounds_tests::*;
use serde_json::{Value, json};

use crate::common::*;

fn build_invitation(id: &str) -> Value {
    json!([{"id": id, "body": "Any allergies?", "free": true, "invites_reply": true}])
}

#[tokio::test]
async fn invited_reply_needs_no_round_and_its_answer_spends_none() {
    let (_app, users) =
        TestApp::with_conversation(json!({"rounds": 1, "messages_per_turn": 2})).await;
    let TestUsers { admin, patient, doctor, .. } = &users;
    complete_round(&users).await;
    assert_invalid_request(
        doctor.send_messages(json!([{"id": "i", "body": "?", "invites_reply": true}])).await,
        "free",
    );
    admin.send_on_behalf_of(patient, build_invitation("i")).await.assert_error(403, "forbidden");

    doctor.send_messages(build_invitation("i")).await.assert_success();
    patient
        .send_messages(build_batch("r", 2, "Penicillin"))
        .await
        .assert_json_includes(json!({"rounds_left": 0}));
    patient.send_text("A third").await.assert_error(409, "turn_full");
    patient
        .get_conversation()
        .await
        .assert_json_includes(json!({"reply_invited": true, "waiting_on": "responder"}));
    doctor.send_text("Then take the other").await.assert_success();
    patient.send_text("And now?").await.assert_error(409, "rounds_exhausted");
    patient
        .get_conversation()
        .await
        .assert_json_includes(json!({"reply_invited": false, "rounds_used": 1}));
    assert_eq!(
        pluck_field(&patient.get_history().await[2..], "reply_invited"),
        json!([false, true, true, true, false])
    );

    doctor.send_messages(build_invitation("j")).await.assert_success();
    admin.reassign("doctor", "nurse").await.assert_json_includes(json!({"reply_invited": false}));
    patient.send_text("For the nurse").await.assert_error(409, "rounds_exhausted");
}

#[tokio::test]
async fn invitation_does_not_make_the_first_answer_or_a_pending_question_free() {
    let (_app, TestUsers { patient, doctor, .. }) = TestApp::with_conversation(json!({})).await;
    doctor.send_messages(build_invitation("greeting")).await.assert_success();
    patient.send_text("A cough").await.assert_success();
    doctor.send_text("Rest").await.assert_json_includes(json!({"rounds_left": 5}));

    patient.send_text("And my knee?").await.assert_success();
    doctor.send_messages(build_invitation("i")).await.assert_success();
    patient.send_text("None").await.assert_success();
    doctor.send_text("Ice it").await.assert_json_includes(json!({"rounds_left": 4}));
}
