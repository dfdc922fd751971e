//! Files of archived conversations.

use super::*;

/// Also sets `retention_seconds` to one hour.
async fn start_with_archive() -> (Postgres, Bucket, TestApp, TestUsers) {
    let postgres = Postgres::start().await;
    let (bucket, app, users) =
        start_with_settings(Env::default().with("ARCHIVE_URL", postgres.url())).await;
    users.admin.update_policy(json!({"retention_seconds": HOUR})).await.assert_success();
    (postgres, bucket, app, users)
}

async fn query_archived_files(postgres: &Postgres) -> Value {
    let query = "SELECT files FROM chat_rounds.events WHERE files IS NOT NULL ORDER BY seq";
    pluck_field(postgres.query_rows(query).await, "files")
}

#[tokio::test]
async fn archived_files_survive_retention_until_the_conversation_is_erased() {
    let (postgres, bucket, app, TestUsers { admin, patient, .. }) = start_with_archive().await;
    let file =
        patient.send_file(&TestFile::new("化验单 \"1\".pdf", "application/pdf", "Sent")).await;
    let key = bucket.list_keys().remove(0);
    patient
        .call("POST", &patient.conversation_path("/retract"), json!({"seq": 2}))
        .await
        .assert_status(204);
    patient.send_text("No file").await.assert_success();
    patient.upload_file(&TestFile::photo()).await;
    admin.close_conversation().await.assert_success();

    for seconds in [2 * HOUR, 2 * DAY, 2 * DAY] {
        advance_and_sweep(&app, seconds).await;
    }
    assert_only_permanent_keys(&app.redis).await;
    let row = json!({
        "file": file, "name": "化验单 \"1\".pdf", "content_type": "application/pdf", "size": 4, "key": key,
    });
    assert_eq!(query_archived_files(&postgres).await, json!([[row]]));
    assert_eq!(bucket.list_keys(), [key]);

    admin.erase_conversation().await.assert_status(204);
    app.run_sweep().await;
    assert_eq!(bucket.list_keys(), [""; 0]);
    assert_eq!(query_archived_files(&postgres).await, json!([]));
}

#[tokio::test]
async fn archived_file_is_downloaded_by_those_who_may_read_its_message() {
    let (_postgres, _bucket, app, TestUsers { admin, patient, doctor, stranger }) =
        start_with_archive().await;
    let now = app.clock.now();
    let file = patient.send_file(&TestFile::new("lab.txt", "text/plain", "Sent")).await;
    let retracted_file = patient.send_file(&TestFile::photo()).await;
    patient.retract_message(3).await.assert_status(204);
    let unsent_file = patient.upload_file(&TestFile::new("unsent", "", "Unsent")).await;
    admin.close_conversation().await.assert_success();
    advance_and_sweep(&app, 2 * HOUR).await;
    // The bucket checks presigned URLs against the system clock.
    app.clock.set(now);

    doctor.get_conversation().await.assert_json_includes(json!({"archived": true}));
    doctor.download_file(&file).await.assert_success();
    admin.get_download_url(&retracted_file).await.assert_success();
    for (user, file) in [(&stranger, &file), (&doctor, &retracted_file), (&patient, &unsent_file)] {
        user.get_download_url(file).await.assert_error(404, "not_found");
    }
    admin.erase_conversation().await.assert_status(204);
    admin.get_download_url(&file).await.assert_error(404, "not_found");
}

#[tokio::test]
async fn erase_of_a_reused_id_retains_the_previous_askers_files() {
    let (_postgres, bucket, app, TestUsers { admin, patient, stranger, .. }) =
        start_with_archive().await;
    let now = app.clock.now();
    patient.send_file(&TestFile::new("first", "", "The first patient's")).await;
    admin.close_conversation().await.assert_success();
    advance_and_sweep(&app, 2 * HOUR).await;

    admin.open_conversation(json!({"asker": "stranger"})).await.assert_status(201);
    // The bucket checks presigned URLs against the system clock.
    app.clock.set(now);
    stranger.send_file(&TestFile::new("second", "", "The second patient's")).await;
    advance_and_sweep(&app, 2 * HOUR).await;
    admin.erase_conversation().await.assert_status(204);
    app.run_sweep().await;
    assert_eq!(
        (bucket.contains_text("The first"), bucket.contains_text("The second")),
        (true, false)
    );
}

#[tokio::test]
async fn files_of_trimmed_direct_messages_are_retained_until_an_erase() {
    let (_postgres, bucket, app, users) = start_with_archive().await;
    let TestUsers { admin, patient, .. } = start_direct_conversation(&users).await;
    let old_file = patient.send_file(&TestFile::photo()).await;
    app.clock.advance(HOUR - 60);
    patient.send_text("Still here").await.assert_success();
    advance_and_sweep(&app, 120).await;
    patient.get_download_url(&old_file).await.assert_success();
    assert_eq!(bucket.list_keys().len(), 1);

    admin.erase_conversation().await.assert_status(204);
    patient.get_download_url(&old_file).await.assert_error(404, "not_found");
    app.run_sweep().await;
    assert_eq!(bucket.list_keys(), [""; 0]);
}

#[tokio::test]
async fn file_erased_before_archiving_is_deleted() {
    let (_postgres, bucket, app, TestUsers { admin, patient, .. }) = start_with_archive().await;
    patient.send_file(&TestFile::photo()).await;
    admin.erase_conversation().await.assert_status(204);
    advance_and_sweep(&app, 2 * HOUR).await;
    assert_eq!(bucket.list_keys(), [""; 0]);
}
