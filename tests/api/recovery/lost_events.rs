//! Events that a restored snapshot lacks return with their effects.

use super::*;
use crate::common::{DAY, HOUR};

#[tokio::test]
async fn every_kind_of_lost_event_returns_unchanged() {
    let (mut fixture, users) = RecoveryFixture::start().await;
    let TestUsers { admin, patient, doctor, .. } = &users;
    let nurse = doctor.with_id("nurse");
    let snapshot = fixture
        .snapshot_after_question(&users, json!({"rounds": 2, "metadata": {"order": 7}}))
        .await;
    doctor.send_messages(build_message("a", "Take ten\0")).await.assert_success();
    let correction =
        json!([{"id": "c", "body": "Take one", "replaces_id": "a", "data": {"b": 1, "a": 2}}]);
    doctor.send_messages(correction.clone()).await.assert_success();
    patient.mark_read(5).await.assert_success();
    let grant = json!({"id": "order", "rounds": 3, "extend_seconds": 60});
    admin.grant_rounds(grant.clone()).await.assert_success();
    let file_id = patient.send_file(&TestFile::photo()).await;
    let notice = json!({"id": "n", "author": "bot", "body": "Soon"});
    admin.post_notice(notice.clone()).await.assert_success();
    admin.reassign("doctor", "nurse").await.assert_success();
    let note = json!({"id": "note", "body": "Allergic"});
    nurse.post_note(note).await.assert_success();
    let answer_seq =
        nurse.send_text("Wrong patient").await.assert_success()["messages"][0]["seq"].take();
    nurse.void_round(answer_seq.as_u64().unwrap()).await.assert_status(204);
    let (views, feed) =
        (read_views(&[admin, patient, &nurse]).await, admin.get_feed_events().await);
    let inboxes = [
        patient.get_inbox_events().await,
        doctor.get_inbox_events().await,
        nurse.get_inbox_events().await,
    ];

    fixture.archive_and_restore(&snapshot).await;
    assert_eq!(patient.get_history().await.len(), 2);
    assert_eq!(fixture.repair().await, 1);
    assert_eq!(read_views(&[admin, patient, &nurse]).await, views);
    assert_eq!(admin.get_feed_events().await, feed);
    assert_eq!(
        [
            patient.get_inbox_events().await,
            doctor.get_inbox_events().await,
            nurse.get_inbox_events().await
        ],
        inboxes
    );
    doctor.get_conversation().await.assert_error(404, "not_found");
    doctor
        .get("/v1/conversations?status=open")
        .await
        .assert_json_includes(json!({"conversations": []}));
    let waiting = json!({"conversations": [{"id": "consult"}]});
    nurse.get("/v1/conversations?waiting_on=responder").await.assert_json_includes(waiting);
    assert_eq!(nurse.download_file(&file_id).await.text, "The pixels of a rash");

    let duplicate = json!({"messages": [{"duplicate": true}]});
    doctor
        .send_messages(build_message("a", "Take ten\0"))
        .await
        .assert_json_includes(duplicate.clone());
    doctor.send_messages(correction).await.assert_json_includes(duplicate);
    admin.post_notice(notice).await.assert_json_includes(json!({"duplicate": true}));
    admin.grant_rounds(grant).await.assert_json_includes(json!({"rounds": 5, "rounds_used": 1}));
    admin
        .grant_rounds(json!({"id": "next", "rounds": 1}))
        .await
        .assert_json_includes(json!({"rounds": 6}));
    assert_eq!(fixture.repair().await, 0);
    assert_eq!(
        fixture.list_billed_rounds().await,
        json!([{"conversation": "consult", "seq": 3, "responder": "doctor"}])
    );
    fixture.assert_archive_matches(admin).await;
}

#[tokio::test]
async fn answered_consultation_is_not_closed_as_unanswered() {
    let (mut fixture, users) = RecoveryFixture::start().await;
    let terms = json!({"answer_within_seconds": HOUR, "ttl_seconds": DAY});
    let snapshot = fixture.snapshot_after_question(&users, terms).await;
    users.doctor.send_text("Rest").await.assert_success();
    fixture.archive_and_restore(&snapshot).await;

    fixture.app.clock.advance(2 * HOUR);
    let report = fixture.app.run_sweep().await;
    assert_eq!((report.restored, report.closed), (1, 0));
    users
        .admin
        .get_conversation()
        .await
        .assert_json_includes(json!({"status": "open", "rounds_used": 1}));
    fixture.app.clock.advance(DAY);
    assert_eq!(fixture.app.run_sweep().await.closed, 1);
    users.admin.get_conversation().await.assert_json_includes(json!({"close_reason": "expired"}));
}

#[tokio::test]
async fn lost_reminder_and_close_are_not_written_again() {
    let (mut fixture, users) = RecoveryFixture::start().await;
    let terms = json!({"ttl_seconds": HOUR, "remind_before_seconds": 600});
    let snapshot = fixture.snapshot_after_question(&users, terms).await;
    for (seconds, expected_kinds) in [
        (HOUR - 300, json!(["opened", "message", "expiring"])),
        (HOUR, json!(["opened", "message", "expiring", "closed"])),
    ] {
        fixture.app.clock.advance(seconds);
        fixture.archive_and_restore(&snapshot).await;
        let report = fixture.app.run_sweep().await;
        assert_eq!((report.restored, report.closed), (1, 0));
        assert_eq!(pluck_field(users.admin.get_history().await, "kind"), expected_kinds);
        fixture.assert_archive_matches(&users.admin).await;
    }
}

#[tokio::test]
async fn restart_that_loses_nothing_repairs_nothing() {
    let (mut fixture, users) = RecoveryFixture::start().await;
    fixture.snapshot_after_question(&users, json!({})).await;
    fixture.app.run_sweep().await;
    users.doctor.send_text("Not archived yet").await.assert_success();
    let feed_cursor = users.admin.get("/v1/feed").await.assert_success()["cursor"].take();
    let snapshot = fixture.app.redis.take_snapshot().await;
    fixture.app.redis.restore_snapshot(&snapshot).await;

    let report = fixture.app.run_sweep().await;
    assert_eq!((report.restored, report.archived), (0, 1));
    let path = format!("/v1/feed?after={}", feed_cursor.as_str().unwrap());
    users.admin.get(&path).await.assert_json_includes(json!({"reset": false, "events": []}));
}

#[tokio::test]
async fn policy_returns_except_for_fields_changed_since_the_loss() {
    let (mut fixture, users) = RecoveryFixture::start().await;
    let snapshot = fixture.snapshot_after_question(&users, json!({})).await;
    users
        .admin
        .update_policy(json!({"rounds": 2, "messages_per_turn": 4, "single_login": true}))
        .await
        .assert_success();
    fixture.archive_and_restore(&snapshot).await;
    users.admin.update_policy(json!({"rounds": 9})).await.assert_success();

    fixture.repair().await;
    let expected = json!({"rounds": 9, "messages_per_turn": 4, "single_login": true});
    users.admin.get("/v1/policy").await.assert_json_includes(expected);
}
