//! Which objects the sweep deletes from the bucket, and when.

use super::*;

#[tokio::test]
async fn upload_not_sent_within_a_day_is_deleted() {
    let (bucket, app, TestUsers { patient, doctor, .. }) = start_with_bucket().await;
    let now = app.clock.now();
    let sent = patient.send_file(&TestFile::photo()).await;
    let abandoned = TestFile::new("abandoned.txt", "", "Never sent");
    let unsent = patient.upload_file(&abandoned).await;
    create_pending_upload(&patient, &TestFile::new("abandoned.png", "", "Never uploaded")).await;

    advance_and_sweep(&app, DAY - 1).await;
    assert_eq!(bucket.list_keys().len(), 2);
    advance_and_sweep(&app, 2).await;
    assert_eq!(bucket.list_keys().len(), 1);
    assert!(!app.redis.contains_text("abandoned").await);
    patient
        .send_messages(build_file_message("m", &[&unsent]))
        .await
        .assert_error(409, "file_missing");

    app.clock.set(now);
    doctor.download_file(&sent).await.assert_status(200);
    assert_eq!(
        patient.send_file(&abandoned).await,
        unsent,
        "an expired upload's id can be used again"
    );
    advance_and_sweep(&app, 5 * DAY).await;
    assert!(bucket.contains_text("Never sent"));
}

#[tokio::test]
async fn retried_create_upload_restarts_the_upload_expiry() {
    let (bucket, app, TestUsers { patient, .. }) = start_with_bucket().await;
    let photo = TestFile::photo();
    let file = patient.upload_file(&photo).await;
    advance_and_sweep(&app, DAY - 1).await;
    create_pending_upload(&patient, &photo).await;
    advance_and_sweep(&app, DAY - 1).await;
    patient.send_messages(build_file_message("m", &[&file])).await.assert_success();

    create_pending_upload(&patient, &photo).await;
    advance_and_sweep(&app, 2 * DAY).await;
    assert_eq!(bucket.list_keys().len(), 1);
}

#[tokio::test]
async fn erase_deletes_sent_and_unsent_files() {
    let (bucket, app, TestUsers { admin, patient, doctor, .. }) = start_with_bucket().await;
    admin.with_conversation("other").open_conversation(json!({})).await.assert_status(201);
    let retained =
        patient.with_conversation("other").send_file(&TestFile::new("other", "", "Retained")).await;
    let photo = TestFile::photo();
    let sent = patient.send_file(&photo).await;
    doctor.upload_file(&TestFile::photo()).await;

    admin.erase_conversation().await.assert_status(204);
    assert!(!app.redis.contains_text("rash.png").await);
    for user in [&patient, &doctor, &admin] {
        user.get_download_url(&sent).await.assert_error(404, "not_found");
    }
    let retry = patient.send_messages(build_file_message(&photo.id, &[&sent])).await;
    retry.assert_json_includes(json!({"messages": [{"duplicate": true}]}));

    assert_eq!(app.run_sweep().await.files_deleted, 2);
    assert_eq!(bucket.list_keys().len(), 1);
    assert_eq!(doctor.with_conversation("other").download_file(&retained).await.text, "Retained");
}

#[tokio::test]
async fn upload_that_completes_after_an_erase_is_deleted() {
    let (bucket, app, TestUsers { admin, patient, .. }) = start_with_bucket().await;
    let (late, sent) = (TestFile::photo(), TestFile::photo());
    patient.send_file(&sent).await;
    // Once an object is deleted, its presigned upload works again.
    let uploads = [
        create_pending_upload(&patient, &late).await.1,
        create_pending_upload(&patient, &sent).await.1,
    ];
    admin.erase_conversation().await.assert_status(204);
    app.run_sweep().await;

    // First uploads that finish before their URLs expire, then uploads that take hours.
    for seconds in [HOUR, DAY] {
        for upload in &uploads {
            upload_presigned(upload, &late.bytes).await.assert_status(200);
        }
        advance_and_sweep(&app, seconds).await;
        assert_eq!(bucket.list_keys(), [""; 0]);
    }
}

#[tokio::test]
async fn file_sent_in_a_direct_conversation_after_an_erase_is_retained() {
    let (bucket, app, users) = start_with_bucket().await;
    let TestUsers { admin, patient, doctor, .. } = start_direct_conversation(&users).await;
    // More objects than one deletion batch.
    for _ in 0..130 {
        patient.upload_file(&TestFile::photo()).await;
    }
    admin.erase_conversation().await.assert_status(204);
    let file = patient.send_file(&TestFile::photo()).await;

    app.run_sweep().await;
    doctor.download_file(&file).await.assert_status(200);
    advance_and_sweep(&app, 2 * DAY).await;
    assert_eq!(bucket.list_keys().len(), 1);
    doctor.get_download_url(&file).await.assert_success();
}

#[tokio::test]
async fn retried_upload_request_stores_nothing_after_its_direct_conversation_is_erased() {
    let (_bucket, app, users) = start_with_bucket().await;
    let TestUsers { admin, patient, .. } = start_direct_conversation(&users).await;
    let [sent, unsent, between_erases] =
        [(); 3].map(|()| TestFile::new("private.png", "image/png", "A scan"));
    patient.send_file(&sent).await;
    patient.upload_file(&unsent).await;
    admin.erase_conversation().await.assert_status(204);
    // The second erase writes no event, since none follows the first.
    patient.upload_file(&between_erases).await;
    admin.erase_conversation().await.assert_status(204);

    for file in [sent, unsent, between_erases] {
        patient.create_upload(file.to_upload_request()).await.assert_error(409, "id_reused");
    }
    assert!(!app.redis.contains_text("private.png").await);
}

#[tokio::test]
async fn expired_upload_of_a_direct_conversation_can_be_created_again() {
    let (_bucket, app, users) = start_with_bucket().await;
    let TestUsers { patient, doctor, .. } = start_direct_conversation(&users).await;
    let photo = TestFile::photo();
    let now = app.clock.now();
    patient.upload_file(&photo).await;
    advance_and_sweep(&app, DAY + 1).await;

    // A real bucket rejects a URL that was signed in the future.
    app.clock.set(now);
    let file = patient.send_file(&photo).await;
    doctor.download_file(&file).await.assert_status(200);
}

#[tokio::test]
async fn retention_deletes_files_with_their_conversation() {
    let (bucket, app, TestUsers { admin, patient, .. }) = start_with_bucket().await;
    patient.send_file(&TestFile::photo()).await;
    admin.close_conversation().await.assert_success();
    advance_and_sweep(&app, 400 * DAY).await;
    assert_eq!(bucket.list_keys().len(), 1, "the default policy deletes nothing");

    admin.update_policy(json!({"retention_seconds": DAY})).await.assert_success();
    app.run_sweep().await;
    assert_eq!(bucket.list_keys(), [""; 0]);
    advance_and_sweep(&app, 2 * DAY).await;
    assert_only_permanent_keys(&app.redis).await;
}

#[tokio::test]
async fn trimming_a_direct_conversation_deletes_the_files_of_old_messages() {
    let (bucket, app, users) = start_with_bucket().await;
    users.admin.update_policy(json!({"retention_seconds": HOUR})).await.assert_success();
    let TestUsers { patient, doctor, .. } = start_direct_conversation(&users).await;
    let recent = patient.upload_file(&TestFile::new("recent", "", "Recent bytes")).await;
    let ancient = patient.send_file(&TestFile::new("ancient", "", "Ancient bytes")).await;
    app.clock.advance(HOUR - 60);
    patient.send_messages(build_file_message("m", &[&recent])).await.assert_success();

    advance_and_sweep(&app, 120).await;
    assert_eq!((bucket.contains_text("Ancient"), bucket.contains_text("Recent")), (false, true));
    assert!(!app.redis.contains_text("ancient").await);
    doctor.get_download_url(&ancient).await.assert_error(404, "not_found");
    doctor.get_download_url(&recent).await.assert_success();
}
