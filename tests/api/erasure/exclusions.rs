//! What an erasure does not delete.

use super::*;

#[tokio::test]
async fn consultations_in_which_the_user_is_the_responder_are_retained() {
    let (fixture, users) = ErasureFixture::start().await;
    let TestUsers { admin, patient, doctor, .. } = &users;
    complete_round(&users).await;
    let direct_id =
        patient.send_direct("doctor", "A personal word").await.assert_success()["conversation"]
            .take();
    doctor.drain_inbox().await;

    request_erasure(admin, "doctor").await;
    fixture.app.run_sweep().await;
    assert_eq!(request_erasure(admin, "doctor").await, "done");
    assert_eq!(fixture.find_stores_containing("A personal word").await, [""; 0]);
    assert_eq!(fixture.find_stores_containing("An answer").await, ["Redis", "archive"]);
    assert_json_includes(
        doctor.drain_inbox().await,
        json!([{"conversation": direct_id, "kind": "erased"}]),
    );
    assert_json_includes(
        list_conversations(doctor).await,
        json!([{"id": "consult", "responder": "doctor"}]),
    );
    complete_round(&users).await;
}

#[tokio::test]
async fn writes_after_the_request_are_retained_even_before_the_sweep_runs() {
    let (fixture, users) = ErasureFixture::start().await;
    let TestUsers { admin, patient, doctor, .. } = &users;
    let earlier_send = json!({"to": "doctor", "messages": build_message("m", "A private word")});
    let direct_id = patient.call("POST", SEND.path, earlier_send.clone()).await.assert_success()["conversation"].take();
    fixture.app.run_sweep().await;

    request_erasure(admin, "patient").await;
    patient.send_direct("doctor", "Later, to the doctor").await.assert_success();
    patient.send_direct("nurse", "Later, to a nurse").await.assert_success();
    admin.with_conversation("later").open_conversation(json!({})).await.assert_status(201);
    patient.with_conversation("later").send_text("Later, in a consultation").await.assert_success();
    // The send is rejected, because the pending erasure would delete it.
    patient.send_text("Too late").await.assert_error(404, "not_found");
    erase_patient(&fixture.app, admin).await;

    patient
        .call("POST", SEND.path, earlier_send)
        .await
        .assert_json_includes(json!({"messages": [{"duplicate": true}]}));
    assert_eq!(fixture.find_stores_containing("private").await, [""; 0]);
    for text in ["Later, to the doctor", "Later, to a nurse", "Later, in a consultation"] {
        assert_eq!(fixture.find_stores_containing(text).await, ["Redis", "archive"], "{text}");
    }
    assert_eq!(filter_by_kind(patient.get_inbox_events().await, "message").len(), 3);
    assert_json_includes(
        doctor.with_conversation(direct_id.as_str().unwrap()).get_history().await,
        json!([{"kind": "erased"}, {"from": "patient", "body": "Later, to the doctor"}]),
    );
    let patient_query = "SELECT id FROM chat_rounds.conversations WHERE asker = 'patient'";
    assert_eq!(fixture.postgres.query_rows(patient_query).await.len(), 3);
}

#[tokio::test]
async fn erased_direct_conversation_resumes_on_a_send_that_names_the_recipient() {
    let (fixture, users) = ErasureFixture::start().await;
    let TestUsers { admin, patient, doctor, stranger } = &users;
    let direct_id =
        doctor.send_direct("patient", "A private note").await.assert_success()["conversation"]
            .take();
    erase_patient(&fixture.app, admin).await;

    let without_recipient =
        json!({"conversation": direct_id, "messages": build_message("m", "Hello?")});
    doctor
        .call("POST", SEND.path, without_recipient)
        .await
        .assert_error(409, "conversation_closed");
    let third_user = stranger.with_conversation(direct_id.as_str().unwrap());
    third_user.send_text("Hello").await.assert_error(404, "not_found");
    doctor.send_direct("patient", "A private welcome").await.assert_success();
    assert_json_includes(
        list_conversations(patient).await,
        json!([{"participants": {"patient": {"unread": 1}}}]),
    );

    let request_second_erasure =
        async || admin.call("PUT", "/v1/erasures/again", json!({"user": "patient"})).await;
    request_second_erasure().await.assert_json_includes(json!({"status": "pending"}));
    fixture.app.run_sweep().await;
    request_second_erasure().await.assert_json_includes(json!({"status": "done"}));
    fixture.assert_patient_is_erased().await;
}
