//! What has been erased never returns.

use super::*;

async fn erase_user(admin: &User, user_id: &str) -> Value {
    admin.call("PUT", "/v1/erasures/request", json!({"user": user_id})).await.assert_success()
}

impl RecoveryFixture {
    async fn assert_absent_everywhere(&self, texts: &[&str]) {
        for text in texts {
            assert!(!self.app.redis.contains_text(text).await, "Redis contains {text:?}");
            assert!(!self.archive_contains(text).await, "the archive contains {text:?}");
        }
    }
}

#[tokio::test]
async fn lost_erasure_of_a_user_is_applied_again() {
    let (mut fixture, users) = RecoveryFixture::start().await;
    let TestUsers { admin, patient, doctor, .. } = &users;
    doctor.with_direct_scope().send_direct("patient", "Your results").await.assert_success();
    let snapshot =
        fixture.snapshot_after_question(&users, json!({"metadata": {"name": "Li Wei"}})).await;
    doctor.send_text("Rest").await.assert_success();
    erase_user(admin, "patient").await;
    fixture.app.run_sweep().await;
    assert_eq!(erase_user(admin, "patient").await["status"], "done");
    let views = read_views(&[admin, doctor]).await;

    fixture.archive_and_restore(&snapshot).await;
    patient.send_text("Written since").await.assert_success();
    assert_eq!(fixture.repair().await, 2);
    assert_eq!(read_views(&[admin, doctor]).await, views);
    fixture
        .assert_absent_everywhere(&["patient", "My ear", "Your results", "Li Wei", "Written since"])
        .await;
    assert_json_includes(fixture.list_billed_rounds().await, json!([{"seq": 3}]));
}

#[tokio::test]
async fn direct_message_after_a_lost_erase_is_retained() {
    let (mut fixture, users) = RecoveryFixture::start().await;
    let doctor = users.doctor.with_direct_scope();
    let id =
        doctor.send_direct("patient", "Erased text").await.assert_success()["conversation"].take();
    let admin = users.admin.with_conversation(id.as_str().unwrap());
    let snapshot = fixture.app.redis.take_snapshot().await;
    admin.erase_conversation().await.assert_status(204);
    fixture.archive_and_restore(&snapshot).await;
    doctor.send_direct("patient", "New text").await.assert_success();

    fixture.repair().await;
    assert_json_includes(
        admin.get_history().await,
        json!([{"kind": "erased"}, {"seq": 3, "body": "New text"}]),
    );
    fixture.assert_absent_everywhere(&["Erased text"]).await;
}

#[tokio::test]
async fn erase_after_the_loss_covers_the_restored_events() {
    let (mut fixture, users) = RecoveryFixture::start().await;
    let snapshot = fixture.snapshot_after_question(&users, json!({})).await;
    users.doctor.send_file(&TestFile::photo()).await;
    fixture.archive_and_restore(&snapshot).await;
    users.admin.erase_conversation().await.assert_status(204);

    fixture.repair().await;
    fixture.app.run_sweep().await;
    let expected = json!([{"kind": "closed", "answered": true}, {"kind": "erased"}]);
    assert_json_includes(users.admin.get_history().await, expected);
    fixture.assert_absent_everywhere(&["My ear", "rash.png"]).await;
    assert_eq!(fixture.bucket.list_keys(), [""; 0]);
    assert_json_includes(fixture.list_billed_rounds().await, json!([{"seq": 3}]));
}

#[tokio::test]
async fn erasures_requested_after_a_wipe_cover_the_restored_conversations() {
    let (fixture, users) = RecoveryFixture::start().await;
    let TestUsers { admin, stranger, .. } = &users;
    fixture.snapshot_after_question(&users, json!({})).await;
    admin
        .with_conversation("second")
        .open_conversation(json!({"asker": "stranger"}))
        .await
        .assert_status(201);
    stranger.with_conversation("second").send_text("My knee hurts").await.assert_success();
    fixture.archive_and_wipe().await;
    admin.erase_conversation().await.assert_status(204);
    erase_user(admin, "stranger").await;

    assert_eq!(fixture.repair().await, 2);
    for id in ["consult", "second"] {
        let history = admin.with_conversation(id).get_history().await;
        assert_eq!(pluck_field(history, "kind"), json!(["closed", "erased"]), "{id}");
    }
    assert_eq!(erase_user(admin, "stranger").await["status"], "done");
    fixture.assert_absent_everywhere(&["My ear", "My knee", "stranger"]).await;
}

#[tokio::test]
async fn direct_message_after_an_erase_that_follows_a_wipe_is_retained() {
    let (fixture, users) = RecoveryFixture::start().await;
    let doctor = users.doctor.with_direct_scope();
    let id =
        doctor.send_direct("patient", "Erased text").await.assert_success()["conversation"].take();
    let admin = users.admin.with_conversation(id.as_str().unwrap());
    fixture.archive_and_wipe().await;
    admin.erase_conversation().await.assert_status(204);
    fixture.app.clock.advance(1);
    doctor.send_direct("patient", "New text").await.assert_success();

    fixture.repair().await;
    fixture.app.run_sweep().await;
    fixture.assert_absent_everywhere(&["Erased text"]).await;
    assert!(fixture.archive_contains("New text").await);
    fixture.assert_archive_matches(&admin).await;
}

#[tokio::test]
async fn erasure_that_is_pending_in_the_snapshot_is_not_applied_twice() {
    let (mut fixture, users) = RecoveryFixture::start().await;
    let patient = users.patient.with_direct_scope();
    patient.send_direct("doctor", "Erased text").await.assert_success();
    erase_user(&users.admin, "patient").await;
    let snapshot = fixture.app.redis.take_snapshot().await;
    fixture.app.clock.advance(1);
    patient.send_direct("doctor", "New text").await.assert_success();
    fixture.archive_and_restore(&snapshot).await;

    fixture.repair().await;
    fixture.app.run_sweep().await;
    fixture.assert_absent_everywhere(&["Erased text"]).await;
    assert!(fixture.app.redis.contains_text("New text").await);
    assert!(fixture.archive_contains("New text").await);
}
