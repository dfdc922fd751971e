//! Corrections and retractions that name their target by message id.

use chat_rounds_tests::*;
use serde_json::{Value, json};

use crate::common::*;

fn build_correction(id: &str, target_id: &str) -> Value {
    json!([{"id": id, "body": "Take one", "replaces_id": target_id}])
}

async fn retract_by_id(user: &User, message_id: &str) -> TestResponse {
    user.call("POST", &user.conversation_path("/retract"), json!({"message_id": message_id})).await
}

async fn list_retracted_bodies(admin: &User) -> Value {
    let retracted =
        admin.get_history().await.into_iter().filter(|event| event["retracted"] == true);
    retracted.map(|event| event["original"]["body"].clone()).collect()
}

#[tokio::test]
async fn resent_correction_follows_its_target_to_a_new_seq_after_data_loss() {
    let (app, TestUsers { admin, doctor, .. }) = TestApp::with_conversation(json!({})).await;
    let send_dose_and_correction = async || {
        doctor.send_messages(build_message("dose", "Take ten")).await.assert_success();
        doctor.send_messages(build_correction("fix", "dose")).await.assert_success();
    };
    send_dose_and_correction().await;
    assert_json_includes(&admin.get_history().await[3], json!({"replaces": 2, "free": true}));

    app.redis.run_on_all_nodes("FLUSHALL").await;
    admin.open_conversation(json!({})).await.assert_status(201);
    doctor.send_text("This one now has seq 2").await.assert_success();
    send_dose_and_correction().await;
    assert_eq!(list_retracted_bodies(&admin).await, json!(["Take ten"]));
    assert_json_includes(&admin.get_history().await[4], json!({"replaces": 3}));
}

#[tokio::test]
async fn correction_by_id_is_idempotent_even_after_an_erase() {
    let (_app, TestUsers { admin, doctor, .. }) = TestApp::with_conversation(json!({})).await;
    doctor.send_messages(build_batch("dose", 2, "Take ten")).await.assert_success();
    doctor.send_messages(build_correction("fix", "dose0")).await.assert_success();
    doctor.send_messages(build_correction("fix", "dose1")).await.assert_error(409, "id_reused");

    admin.erase_conversation().await.assert_status(204);
    let duplicate = json!({"messages": [{"seq": 5, "duplicate": true}]});
    doctor.send_messages(build_correction("fix", "dose0")).await.assert_json_includes(duplicate);
}

#[tokio::test]
async fn correction_prefers_the_senders_own_message_and_rejects_an_ambiguous_id() {
    let (_app, TestUsers { admin, doctor, .. }) = TestApp::with_conversation(json!({})).await;
    let (nurse, surgeon) = (doctor.with_id("nurse"), doctor.with_id("surgeon"));
    doctor.send_messages(build_message("shared", "The doctor's")).await.assert_success();
    doctor.send_messages(build_message("unique", "Only the doctor's")).await.assert_success();
    admin.reassign("doctor", "nurse").await.assert_success();
    nurse.send_messages(build_message("shared", "The nurse's")).await.assert_success();
    nurse.send_messages(build_correction("a", "shared")).await.assert_success();
    assert_eq!(list_retracted_bodies(&admin).await, json!(["The nurse's"]));

    admin.reassign("nurse", "surgeon").await.assert_success();
    let ambiguous = surgeon.send_messages(build_correction("b", "shared")).await;
    assert_invalid_request(ambiguous, "replaces_id");
    surgeon.send_messages(build_correction("b", "unique")).await.assert_success();
    assert_eq!(list_retracted_bodies(&admin).await, json!(["Only the doctor's", "The nurse's"]));
}

#[tokio::test]
async fn invalid_replaces_id_is_rejected_and_stores_nothing() {
    let (_app, users) = TestApp::with_conversation(json!({})).await;
    let TestUsers { admin, patient, doctor, stranger } = &users;
    patient.send_messages(build_message("question", "A rash")).await.assert_success();
    doctor.send_messages(build_message("dose", "Take ten")).await.assert_success();

    for messages in [
        build_correction("fix", "unknown"),
        build_correction("fix", "question"),
        json!([{"id": "new", "body": "Ten"}, {"id": "fix", "body": "One", "replaces_id": "new"}]),
        json!([{"id": "fix", "body": "One", "replaces_id": "dose", "replaces": 3}]),
        json!([{"id": "fix", "body": "One", "replaces_id": "dose", "free": false}]),
    ] {
        assert_invalid_request(doctor.send_messages(messages).await, "replaces_id");
    }
    patient.send_messages(build_correction("fix", "question")).await.assert_error(403, "forbidden");
    stranger.send_messages(build_correction("fix", "dose")).await.assert_error(404, "not_found");
    assert_eq!(admin.get_history().await.len(), 3);
}

#[tokio::test]
async fn retraction_by_id_finds_the_callers_own_message_or_for_an_admin_anyones() {
    let (_app, users) = TestApp::with_conversation(json!({})).await;
    let TestUsers { admin, patient, doctor, stranger } = &users;
    patient.send_messages(build_message("shared", "The patient's")).await.assert_success();
    doctor.send_messages(build_message("shared", "The doctor's")).await.assert_success();
    doctor.send_messages(build_message("dose", "Take ten")).await.assert_success();
    call_route(admin, NOTICE).await.assert_success();

    assert_invalid_request(retract_by_id(admin, "shared").await, "several");
    assert_invalid_request(retract_by_id(patient, "dose").await, "message_id");
    for message_id in ["dose", "unknown"] {
        retract_by_id(stranger, message_id).await.assert_error(404, "not_found");
    }
    for body in [json!({}), json!({"seq": 3, "message_id": "shared"})] {
        assert_invalid_request(doctor.call("POST", RETRACT.path, body).await, "exactly one");
    }
    assert_eq!(list_retracted_bodies(admin).await, json!([]));

    admin.reassign("doctor", "nurse").await.assert_success();
    for (user, message_id) in [(patient, "shared"), (admin, "dose"), (admin, "n"), (admin, "n")] {
        retract_by_id(user, message_id).await.assert_status(204);
    }
    assert_eq!(list_retracted_bodies(admin).await, json!(["The patient's", "Take ten", "Hello"]));
    assert_eq!(filter_by_kind(admin.get_history().await, "retracted").len(), 3);
}
