//! Other users' writes and polls between the request of an erasure and the sweep.

use super::*;

#[tokio::test]
async fn answer_is_rejected_and_the_consultation_stays_refundable() {
    let (fixture, TestUsers { admin, patient, doctor, .. }) = ErasureFixture::start().await;
    patient.send_text("A private question").await.assert_success();
    request_erasure(&admin, "patient").await;

    doctor.send_text("An answer").await.assert_error(404, "not_found");
    erase_patient(&fixture.app, &admin).await;
    let closed_events = filter_by_kind(admin.get_feed_events().await, "closed");
    assert_json_includes(closed_events, json!([{"answered": false, "rounds_used": 0}]));
    assert_eq!(json!(fixture.postgres.query_rows("TABLE chat_rounds.rounds").await), json!([]));
    fixture.assert_patient_is_erased().await;
}

#[tokio::test]
async fn grant_notice_and_assignment_are_rejected() {
    let (_app, TestUsers { admin, .. }) = TestApp::start().await;
    for (index, route) in [GRANT, NOTICE, ASSIGN].into_iter().enumerate() {
        let admin = admin.with_claim("tenant", format!("clinic-{index}"));
        admin.open_conversation(json!({})).await.assert_status(201);
        request_erasure(&admin, "patient").await;
        call_route(&admin, route).await.assert_error(404, "not_found");
        assert_eq!(pluck_field(admin.get_history().await, "kind"), json!(["closed", "erased"]));
    }
}

#[tokio::test]
async fn direct_message_to_the_user_is_retained() {
    let (fixture, TestUsers { admin, patient, doctor, .. }) = ErasureFixture::start().await;
    patient.send_direct("doctor", "A private word").await.assert_success();
    request_erasure(&admin, "patient").await;

    doctor.send_direct("patient", "A later word").await.assert_success();
    erase_patient(&fixture.app, &admin).await;
    assert_eq!(fixture.find_stores_containing("private").await, [""; 0]);
    assert_eq!(fixture.find_stores_containing("A later word").await, ["Redis", "archive"]);
}

#[tokio::test]
async fn consultation_continues_while_its_responders_erasure_is_pending() {
    let (fixture, users) = ErasureFixture::start().await;
    request_erasure(&users.admin, "doctor").await;
    complete_round(&users).await;
    fixture.app.run_sweep().await;
    assert_eq!(users.patient.get_history().await.len(), 3);
}

#[tokio::test]
async fn inboxes_and_the_feed_hide_only_what_a_pending_erasure_will_delete() {
    let (_app, users) = TestApp::with_conversation(json!({})).await;
    let TestUsers { admin, patient, doctor, .. } = &users;
    patient.send_text("A private question").await.assert_success();
    patient.close_conversation().await.assert_success();
    let answered = json!({"asker": "doctor", "responder": "patient"});
    admin.with_conversation("answered").open_conversation(answered).await.assert_status(201);
    request_erasure(admin, "patient").await;

    let inbox = doctor.get("/v1/inbox").await.assert_success()["events"].take();
    let expected = json!([{"kind": "closed"}, {"kind": "opened", "conversation": "answered"}]);
    assert_json_includes(inbox, expected.clone());
    assert_json_includes(admin.get_feed_events().await, expected);
}
