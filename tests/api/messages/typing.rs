//! `POST /v1/conversations/{id}/typing`

use chat_rounds_tests::*;
use serde_json::json;

#[tokio::test]
async fn typing_is_pushed_only_to_the_other_participant_and_writes_no_event() {
    let (_app, TestUsers { admin, patient, doctor, .. }) =
        TestApp::with_conversation(json!({})).await;
    let (mut patient_socket, mut doctor_socket) =
        (patient.connect_socket().await, doctor.connect_socket().await);
    let before = (admin.get_conversation().await.assert_success(), admin.get_feed_events().await);

    patient.send_typing().await.assert_status(204);
    let frame = json!({"type": "typing", "conversation": "consult", "from": "patient"});
    assert_eq!(doctor_socket.expect_frame().await, frame);
    patient_socket.assert_no_pending_frames().await;
    assert_eq!(
        (admin.get_conversation().await.assert_success(), admin.get_feed_events().await),
        before
    );
}

#[tokio::test]
async fn typing_is_throttled_to_once_in_3_seconds_per_participant_and_conversation() {
    let (app, TestUsers { admin, patient, doctor, .. }) =
        TestApp::with_conversation(json!({})).await;
    admin.with_conversation("second").open_conversation(json!({})).await.assert_status(201);
    let (mut patient_socket, mut doctor_socket) =
        (patient.connect_socket().await, doctor.connect_socket().await);

    for is_pushed in [true, false, false, true, false] {
        patient.send_typing().await.assert_status(204);
        if is_pushed {
            assert_eq!(doctor_socket.expect_frame().await["type"], "typing");
        }
        doctor_socket.assert_no_pending_frames().await;
        app.clock.advance(1);
    }
    patient.with_conversation("second").send_typing().await.assert_status(204);
    assert_eq!(doctor_socket.expect_frame().await["conversation"], "second");
    doctor.send_typing().await.assert_status(204);
    assert_eq!(patient_socket.expect_frame().await["from"], "doctor");
}

#[tokio::test]
async fn typing_is_pushed_only_from_a_participant_of_an_open_conversation() {
    let (_app, TestUsers { admin, patient, doctor, stranger }) =
        TestApp::with_conversation(json!({})).await;
    let mut socket = doctor.connect_socket().await;
    stranger.send_typing().await.assert_error(404, "not_found");
    patient.with_conversation("missing").send_typing().await.assert_error(404, "not_found");
    admin.send_typing().await.assert_error(403, "forbidden");
    admin.close_conversation().await.assert_success();
    socket.expect_events().await;
    patient.send_typing().await.assert_status(204);
    socket.assert_no_pending_frames().await;
}

#[tokio::test]
async fn typing_in_a_queued_conversation_succeeds() {
    let (_app, TestUsers { admin, patient, .. }) = TestApp::start().await;
    let terms = json!({"asker": "patient", "queue": "triage"});
    admin.call("PUT", &admin.conversation_path(""), terms).await.assert_status(201);
    patient.send_typing().await.assert_status(204);
}
