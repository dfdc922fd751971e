//! Notes, which the asker cannot read.

use chat_rounds_tests::*;
use serde_json::{Value, json};

use crate::common::*;

fn build_note() -> Value {
    json!({"id": "secret-id", "body": "A secret suspicion", "data": {"secret": 1}})
}

fn build_admin_note() -> Value {
    merge_json(build_note(), json!({"author": "secret-bot"}))
}

#[tokio::test]
async fn note_reaches_the_asker_nowhere() {
    let (_app, TestUsers { admin, patient, doctor, .. }) =
        TestApp::with_conversation(json!({})).await;
    patient.send_text("A question").await.assert_success();
    let mut socket = patient.connect_socket().await;

    doctor.post_note(build_note()).await.assert_success();
    admin.post_note(build_admin_note()).await.assert_success();
    doctor.retract_message(3).await.assert_status(204);
    let mut pushed = Vec::new();
    for _ in 0..3 {
        pushed.extend(socket.expect_events().await);
    }

    let masked = json!({
        "kind": "note", "id": null, "author": null, "from": null, "body": "", "data": null, "files": [],
    });
    let expected = json!([masked, masked, {"kind": "retracted", "target": 3, "from": null}]);
    let history = patient.get_history().await.split_off(2);
    for events in [pushed, history, patient.get_inbox_events().await.split_off(2)] {
        assert_json_includes(&events, expected.clone());
        let text = json!(events).to_string();
        assert!(["secret", "doctor", "backend"].iter().all(|word| !text.contains(word)), "{text}");
    }
    let state = json!({
        "last_message": {"body": "A question"}, "waiting_on": "responder", "rounds_used": 0,
        "participants": {"patient": {"unread": 0}, "doctor": {"unread": 1}},
    });
    call_route(&patient, LIST).await.assert_json_includes(json!({"conversations": [state]}));
    patient.retract_message(4).await.assert_error(403, "forbidden");
    let by_id = patient.call("POST", RETRACT.path, json!({"message_id": "secret-id"})).await;
    assert_invalid_request(by_id, "matches nothing");
}

#[tokio::test]
async fn current_responder_admins_and_readers_read_a_note() {
    let (_app, TestUsers { admin, doctor, .. }) = TestApp::with_conversation(json!({})).await;
    let mut socket = doctor.connect_socket().await;
    doctor
        .post_note(build_note())
        .await
        .assert_json_includes(json!({"seq": 2, "duplicate": false}));
    let own_note =
        merge_json(build_note(), json!({"kind": "note", "from": "doctor", "author": null}));
    assert_json_includes(socket.expect_events().await, json!([own_note]));
    admin.post_note(build_admin_note()).await.assert_success();

    let expected = json!([own_note, merge_json(build_admin_note(), json!({"from": null}))]);
    assert_json_includes(&doctor.get_inbox_events().await[1..], expected.clone());
    admin.reassign("doctor", "nurse").await.assert_success();
    for reader in [doctor.with_id("nurse"), admin.as_reader(), admin] {
        assert_json_includes(&reader.get_history().await[1..3], expected.clone());
    }
    assert_eq!(pluck_field(doctor.get_inbox_events().await, "kind"), json!(["assigned"]));
}

#[tokio::test]
async fn note_is_idempotent_and_accepted_until_the_consultation_is_erased() {
    let (app, TestUsers { admin, doctor, .. }) = TestApp::with_conversation(json!({})).await;
    doctor.send_messages(build_message("secret-id", "Same id")).await.assert_success();
    doctor.close_conversation().await.assert_success();
    doctor
        .post_note(build_note())
        .await
        .assert_json_includes(json!({"seq": 4, "duplicate": false}));
    doctor
        .post_note(json!({"id": "secret-id", "body": "Other"}))
        .await
        .assert_error(409, "id_reused");

    admin.erase_conversation().await.assert_status(204);
    doctor.post_note(build_note()).await.assert_json_includes(json!({"seq": 4, "duplicate": true}));
    admin.post_note(build_admin_note()).await.assert_error(409, "conversation_closed");
    assert!(!app.redis.contains_text("secret").await);
}

#[tokio::test]
async fn retracted_note_leaves_the_unread_count_and_names_its_actor_to_admins() {
    let (_app, TestUsers { admin, patient, doctor, .. }) =
        TestApp::with_conversation(json!({})).await;
    doctor.send_text("Hello").await.assert_success();
    doctor.post_note(build_note()).await.assert_success();
    doctor.call("POST", RETRACT.path, json!({"message_id": "secret-id"})).await.assert_status(204);

    let unread = json!({"participants": {"patient": {"unread": 1}}});
    patient.get_conversation().await.assert_json_includes(unread);
    assert!(!json!(doctor.get_history().await).to_string().contains("suspicion"));
    let expected = json!([{"original": {"body": "A secret suspicion"}}, {"actor": "doctor"}]);
    assert_json_includes(&admin.get_history().await[2..], expected);
}

#[tokio::test]
async fn note_is_rejected_from_other_callers_with_bad_input_or_over_the_quota() {
    let (_app, users) = TestApp::with_conversation(json!({})).await;
    let TestUsers { admin, patient, doctor, stranger } = &users;
    patient.post_note(build_note()).await.assert_error(403, "forbidden");
    stranger.post_note(build_note()).await.assert_error(404, "not_found");
    doctor.post_note(build_admin_note()).await.assert_error(403, "forbidden");
    assert_invalid_request(admin.post_note(build_note()).await, "author");
    assert_invalid_request(doctor.post_note(json!({"id": "n", "body": " "})).await, "blank");
    let too_large = json!({"id": "n", "body": "x".repeat(33_000)});
    doctor.post_note(too_large).await.assert_error(413, "too_large");
    let direct_users = start_direct_conversation(&users).await;
    direct_users.doctor.post_note(build_note()).await.assert_error(403, "forbidden");

    admin.update_policy(json!({"messages_per_minute": 1})).await.assert_success();
    doctor.send_text("Hello").await.assert_success();
    doctor.post_note(build_note()).await.assert_error(429, "rate_limited");
    assert_eq!(admin.get_history().await.len(), 2);
}
