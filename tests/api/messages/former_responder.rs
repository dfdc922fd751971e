//! What a former responder learns by retrying a message.

use chat_rounds_tests::*;
use serde_json::json;

use crate::common::*;

#[tokio::test]
async fn retry_returns_the_values_stored_with_the_message_and_pushes_nothing() {
    let (_app, users) = TestApp::with_conversation(json!({})).await;
    let TestUsers { admin, patient, doctor, stranger } = &users;
    patient.send_text("A question").await.assert_success();
    let answer = build_message("answer", "Rest");
    let mut expected = doctor.send_messages(answer.clone()).await.assert_success();
    expected["messages"][0]["duplicate"] = true.into();
    admin.reassign("doctor", "nurse").await.assert_success();
    let grant = json!({"id": "top-up", "rounds": 10, "extend_seconds": HOUR});
    admin.grant_rounds(grant).await.assert_success();

    let mut socket = stranger.connect_socket().await;
    for recipient in ["patient", "nurse", "stranger"] {
        let retry = doctor.with_recipient(recipient).send_messages(answer.clone()).await;
        assert_eq!(retry.assert_success(), expected, "to {recipient}");
    }
    socket.assert_no_pending_frames().await;

    admin.erase_conversation().await.assert_status(204);
    let without_values = merge_json(expected, json!({"rounds_left": null, "expires_at": null}));
    assert_eq!(doctor.send_messages(answer).await.assert_success(), without_values);
}
