//! Voided rounds that are lost, or written after the loss.

use super::*;

/// Voids an answer whose follow-up is retracted, and answers again.
async fn void_and_answer_again(doctor: &User) {
    let mut seqs = Vec::new();
    for (id, is_free) in [("wrong", false), ("aside", true), ("follow-up", false)] {
        let response = doctor.send_messages(json!([{"id": id, "body": id, "free": is_free}])).await;
        seqs.push(response.assert_success()["messages"][0]["seq"].as_u64().unwrap());
    }
    doctor.retract_message(seqs[2]).await.assert_status(204);
    doctor.void_round(seqs[0]).await.assert_status(204);
    doctor.send_messages(build_message("right", "Rest")).await.assert_success();
}

#[tokio::test]
async fn answer_after_a_void_is_billed_when_both_follow_the_loss() {
    let (mut fixture, users) = RecoveryFixture::start().await;
    let snapshot = fixture.snapshot_after_question(&users, json!({})).await;
    users.patient.send_text("Since Monday").await.assert_success();
    fixture.archive_and_restore(&snapshot).await;
    void_and_answer_again(&users.doctor).await;

    fixture.repair().await;
    fixture.app.run_sweep().await;
    users.admin.get_conversation().await.assert_json_includes(json!({"rounds_used": 1}));
    assert_json_includes(fixture.list_billed_rounds().await, json!([{"seq": 9}]));
}

#[tokio::test]
async fn restored_answer_that_followed_a_void_can_be_voided() {
    let (mut fixture, users) = RecoveryFixture::start().await;
    let snapshot = fixture.snapshot_after_question(&users, json!({})).await;
    void_and_answer_again(&users.doctor).await;
    fixture.archive_and_restore(&snapshot).await;

    fixture.repair().await;
    users.doctor.void_round(8).await.assert_status(204);
    users.admin.get_conversation().await.assert_json_includes(json!({"rounds_used": 0}));
}

#[tokio::test]
async fn void_after_the_loss_does_not_count_for_the_restored_answer_with_its_seq() {
    let (mut fixture, users) = RecoveryFixture::start().await;
    let snapshot = fixture.snapshot_after_question(&users, json!({})).await;
    users.doctor.send_messages(build_message("lost", "Rest")).await.assert_success();
    fixture.archive_and_restore(&snapshot).await;
    users.doctor.send_messages(build_message("new", "Wrong patient")).await.assert_success();
    users.doctor.void_round(3).await.assert_status(204);

    fixture.repair().await;
    users.doctor.void_round(3).await.assert_status(204);
    users.admin.get_conversation().await.assert_json_includes(json!({"rounds_used": 0}));
}

#[tokio::test]
async fn voided_round_of_an_erased_consultation_is_not_billed_after_a_restore() {
    let (mut fixture, users) = RecoveryFixture::start().await;
    fixture.snapshot_after_question(&users, json!({})).await;
    users.doctor.send_text("Rest").await.assert_success();
    let snapshot = fixture.app.redis.take_snapshot().await;
    fixture.app.clock.advance(1);
    users.doctor.void_round(3).await.assert_status(204);
    users.admin.erase_conversation().await.assert_status(204);
    fixture.archive_and_restore(&snapshot).await;

    fixture.repair().await;
    fixture.app.run_sweep().await;
    assert_eq!(fixture.list_billed_rounds().await, json!([]));
}
