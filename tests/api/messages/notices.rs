//! `POST /v1/conversations/{id}/notices`

use chat_rounds_tests::*;
use serde_json::json;

use crate::common::*;

#[tokio::test]
async fn notice_has_its_own_author_and_does_not_affect_rounds() {
    let (_app, TestUsers { admin, patient, doctor, .. }) =
        TestApp::with_conversation(json!({})).await;
    patient.send_text("A question").await.assert_success();
    let notice =
        json!({"id": "n", "author": "triage-bot", "body": "A doctor will be with you soon"});
    for duplicate in [false, true] {
        admin
            .post_notice(notice.clone())
            .await
            .assert_json_includes(json!({"seq": 3, "duplicate": duplicate}));
    }
    admin
        .post_notice(merge_json(notice.clone(), json!({"author": "x"})))
        .await
        .assert_error(409, "id_reused");
    assert_invalid_request(
        admin.post_notice(json!({"id": "b", "author": "bot", "body": " "})).await,
        "blank",
    );
    for participant in [&patient, &doctor] {
        assert_json_includes(
            &participant.get_inbox_events().await[2],
            merge_json(notice.clone(), json!({"kind": "notice", "from": null})),
        );
    }
    let unchanged_state = json!({"waiting_on": "responder", "rounds_used": 0, "participants": {"patient": {"unread": 0}}});
    patient.get_conversation().await.assert_json_includes(unchanged_state);

    doctor.retract_message(3).await.assert_error(403, "forbidden");
    admin.retract_message(3).await.assert_status(204);
    assert_json_includes(&patient.get_history().await[2], json!({"retracted": true, "body": ""}));
    admin.close_conversation().await.assert_success();
    admin
        .post_notice(json!({"id": "r", "author": "billing", "data": {"refund": 20}}))
        .await
        .assert_success();
    admin.erase_conversation().await.assert_status(204);
    admin
        .post_notice(json!({"id": "s", "author": "bot", "body": "x"}))
        .await
        .assert_error(409, "conversation_closed");
}
