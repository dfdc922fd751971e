//! The table `rounds` has every answer that spent a round, even one that was erased first.

use super::*;

#[tokio::test]
async fn answer_erased_before_the_sweep_is_billed_once_to_its_author() {
    for erases_user in [false, true] {
        let (postgres, app, users) = start_with_archive().await;
        let TestUsers { admin, patient, doctor, .. } = &users;
        complete_round(&users).await;
        app.run_sweep().await;
        complete_round(&users).await;
        doctor.send_text("A follow-up, which spends no round").await.assert_success();
        admin.reassign("doctor", "second").await.assert_success();
        patient.with_recipient("second").send_text("Another question").await.assert_success();
        app.clock.advance(60);
        doctor.with_id("second").send_text("Another answer").await.assert_success();
        let direct = start_direct_conversation(&users).await;
        complete_round(&direct).await;

        if erases_user {
            admin.call("PUT", "/v1/erasures/1", json!({"user": "patient"})).await.assert_success();
        } else {
            admin.erase_conversation().await.assert_status(204);
            direct.admin.erase_conversation().await.assert_status(204);
        }
        let answered_at = app.clock.now() / 1000;
        advance_and_sweep(&app, 60).await;
        let query = "SELECT seq, responder, extract(epoch FROM at)::bigint AS at
            FROM chat_rounds.rounds ORDER BY seq";
        assert_json_includes(
            postgres.query_rows(query).await,
            json!([
                {"seq": 3, "responder": "doctor"},
                {"seq": 5, "responder": "doctor"},
                {"seq": 9, "responder": "second", "at": answered_at},
            ]),
        );
        assert!(!archive_contains(&postgres, "Another answer").await);
    }
}
