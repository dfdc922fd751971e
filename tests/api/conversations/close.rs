//! `POST /v1/conversations/{id}/close`

use chat_rounds_tests::*;
use serde_json::json;

use crate::common::*;

#[tokio::test]
async fn close_by_a_participant_or_admin_writes_one_closed_event() {
    let (app, users) = TestApp::start().await;
    for (caller, from) in [
        (&users.patient, json!("patient")),
        (&users.doctor, json!("doctor")),
        (&users.admin, json!(null)),
    ] {
        let TestUsers { admin, patient, doctor, .. } = users.with_conversation(&caller.id);
        admin.open_conversation(json!({})).await.assert_status(201);
        patient.send_text("Anyone there?").await.assert_success();
        let closed_state = json!({"status": "closed", "close_reason": "ended", "closed_at": app.clock.format_after(0)});
        let state = caller
            .with_conversation(&caller.id)
            .close_conversation()
            .await
            .assert_json_includes(closed_state);

        app.clock.advance(3 * DAY);
        assert_eq!(doctor.close_conversation().await.assert_success(), state);
        doctor.send_text("Yes").await.assert_error(409, "conversation_closed");
        assert_eq!(app.run_sweep().await.closed, 0);
        assert_json_includes(
            filter_by_kind(patient.get_history().await, "closed"),
            json!([{
                "seq": 3, "from": from, "reason": "ended",
                "answered": false, "rounds_used": 0, "waiting_on": "responder",
            }]),
        );
    }
}
