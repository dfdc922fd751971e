//! `POST /v1/conversations/{id}/read`

use chat_rounds_tests::*;
use serde_json::json;

use crate::common::*;

#[tokio::test]
async fn read_mark_advances_only_over_unread_messages_from_the_other_participant() {
    let (_app, TestUsers { admin, patient, doctor, .. }) =
        TestApp::with_conversation(json!({})).await;
    doctor.send_text("Hello").await.assert_success();
    patient.send_messages(build_batch("m", 2, "A question")).await.assert_success();
    let last_message = doctor.get_history().await.pop().unwrap();

    for (up_to, unread, read_seq) in [(2, 2, 0), (3, 1, 3), (3, 1, 3), (1, 1, 3)] {
        let read_mark = json!({"unread": unread, "read_seq": read_seq});
        assert_eq!(doctor.mark_read(up_to).await.assert_success(), read_mark);
        let participants = json!({"doctor": read_mark, "patient": {"unread": 1, "read_seq": 0}});
        patient.get_conversation().await.assert_json_includes(
            json!({"participants": participants, "last_message": last_message}),
        );
    }
    assert_invalid_request(doctor.mark_read(6).await, "up_to");

    admin.close_conversation().await.assert_success();
    doctor.mark_read(5).await.assert_json_includes(json!({"unread": 0, "read_seq": 5}));
    doctor.mark_read(7).await.assert_json_includes(json!({"unread": 0, "read_seq": 5}));
    let read_events = json!([{"seq": 5, "from": "doctor", "up_to": 3}, {"seq": 7, "up_to": 5}]);
    assert_json_includes(filter_by_kind(patient.get_inbox_events().await, "read"), read_events);
}
