//! The consultations that need a responder's answer.

use super::*;
use crate::common::*;

const WAITING: &str = "waiting_on=responder";

/// Opens `id` for `responder`, in which the patient then asks a question.
async fn ask_question(app: &TestApp, users: &TestUsers, id: &str, responder: &str) {
    let TestUsers { admin, patient, .. } = users.with_conversation(id);
    admin.open_conversation(json!({"responder": responder})).await.assert_status(201);
    app.clock.advance(1);
    patient.with_recipient(responder).send_text("A question").await.assert_success();
}

#[tokio::test]
async fn responder_gets_only_their_own_with_the_longest_wait_first() {
    let (app, users) = TestApp::with_conversation(json!({})).await;
    let TestUsers { admin, patient, doctor, .. } = &users;
    // One id is a prefix of the other.
    for (id, responder) in
        [("c", "doctor"), ("other", "doctor:2"), ("a", "doctor"), ("b", "doctor")]
    {
        ask_question(&app, &users, id, responder).await;
    }
    patient.with_conversation("c").send_text("Still waiting").await.assert_success();

    assert_eq!(list_ids(doctor, &format!("{WAITING}&limit=2")).await, json!(["c", "a", "b"]));
    assert_eq!(list_ids(admin, &format!("{WAITING}&user=doctor:2")).await, json!(["other"]));
    assert_eq!(list_ids(admin, WAITING).await, json!(["c", "other", "a", "b"]));
    assert_eq!(list_ids(patient, WAITING).await, json!([]));

    let page = doctor.get(&format!("/v1/conversations?{WAITING}")).await.assert_success();
    doctor.with_conversation("c").send_text("An answer").await.assert_success();
    admin.with_conversation("a").reassign("doctor", "doctor:2").await.assert_success();
    admin.with_conversation("b").close_conversation().await.assert_success();
    assert_eq!(list_ids(doctor, WAITING).await, json!([]));
    assert_eq!(list_ids(&doctor.with_id("doctor:2"), WAITING).await, json!(["other", "a"]));

    let inbox_path = format!("/v1/inbox?after={}", page["cursor"].as_str().unwrap());
    let later_events = doctor.get(&inbox_path).await.assert_success()["events"].take();
    assert_eq!(pluck_field(later_events, "kind"), json!(["message", "assigned", "closed"]));
}

#[tokio::test]
async fn consultation_is_omitted_while_it_waits_for_an_invited_reply() {
    let (app, users) = TestApp::start().await;
    let TestUsers { admin, patient, doctor, .. } = &users;
    ask_question(&app, &users, "consult", "doctor").await;
    let assert_lists = async |expected: Value| {
        for user in [doctor, admin] {
            assert_eq!(list_ids(user, WAITING).await, expected, "{}", user.id);
        }
    };

    doctor.send_free_text("One moment").await.assert_success();
    assert_lists(json!(["consult"])).await;
    let invitation =
        json!([{"id": "i", "body": "Allergies?", "free": true, "invites_reply": true}]);
    doctor.send_messages(invitation).await.assert_success();
    assert_lists(json!([])).await;
    patient.send_text("None").await.assert_success();
    assert_lists(json!(["consult"])).await;
}

#[tokio::test]
async fn waiting_list_draws_on_the_read_quota_and_has_no_closed_consultations() {
    let (_app, TestUsers { admin, doctor, .. }) = TestApp::start().await;
    let path = format!("/v1/conversations?{WAITING}");
    assert_invalid_request(doctor.get(&format!("{path}&status=closed")).await, "status");
    admin.update_policy(json!({"read_bytes_per_minute": 1})).await.assert_success();
    doctor.get(&path).await.assert_success();
    doctor.get(&path).await.assert_error(429, "rate_limited");
}
