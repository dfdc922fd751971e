//! How the archive records voided rounds and notes.

use super::*;

async fn query_billed_seqs(postgres: &Postgres) -> Value {
    pluck_field(postgres.query_rows("SELECT seq FROM chat_rounds.rounds ORDER BY seq").await, "seq")
}

#[tokio::test]
async fn voided_answer_has_no_row_whenever_the_sweep_runs() {
    let (postgres, app, users) = start_with_archive().await;
    let mut expected_ids = Vec::new();
    for is_answer_archived in [false, true] {
        for is_erased in [false, true] {
            let id = format!("archived-{is_answer_archived}-erased-{is_erased}");
            let users = users.with_conversation(&id);
            users.admin.open_conversation(json!({})).await.assert_status(201);
            complete_round(&users).await;
            if is_answer_archived {
                app.run_sweep().await;
            }
            users.doctor.void_round(3).await.assert_status(204);
            users.doctor.send_text("The right answer").await.assert_success();
            if is_erased {
                users.admin.erase_conversation().await.assert_status(204);
            }
            app.run_sweep().await;
            expected_ids.push(json!({"conversation": id, "seq": 5, "rounds_used": 1}));
        }
    }
    let query = "SELECT conversation, seq, rounds_used FROM chat_rounds.rounds \
                 JOIN chat_rounds.conversations ON id = conversation ORDER BY conversation";
    assert_eq!(postgres.query_rows(query).await, expected_ids);
}

#[tokio::test]
async fn voided_answer_has_no_row_after_a_backfill() {
    let (postgres, app, users) = start_with_archive().await;
    complete_round(&users).await;
    app.run_sweep().await;
    assert_eq!(query_billed_seqs(&postgres).await, json!([3]));

    complete_round(&users).await;
    complete_round(&users).await;
    for seq in [3, 5] {
        users.admin.void_round(seq).await.assert_status(204);
    }
    delete_feed(&app).await;
    users.patient.send_text("Another question").await.assert_success();
    app.run_sweep().await;
    assert_eq!(query_billed_seqs(&postgres).await, json!([7]));
}

#[tokio::test]
async fn notes_and_voids_are_archived_with_their_details() {
    let (postgres, app, users) = start_with_archive().await;
    complete_round(&users).await;
    users.doctor.post_note(json!({"id": "n", "body": "A suspicion"})).await.assert_success();
    call_route(&users.admin, NOTE).await.assert_success();
    users.doctor.void_round(3).await.assert_status(204);
    app.run_sweep().await;

    let expected = json!([
        {"kind": "note", "id": "n", "sender": "doctor", "recipient": null, "body": "A suspicion"},
        {"kind": "note", "sender": null, "actor": "backend", "details": {"author": "bot"}},
        {"kind": "retracted", "details": {"target": 3, "round_voided": true}},
    ]);
    assert_json_includes(&query_events(&postgres).await[3..], expected);
    let unanswered = json!([{"rounds_used": 0, "answered_at": null}]);
    assert_json_includes(query_conversations(&postgres).await, unanswered);
}
