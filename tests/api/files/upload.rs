//! `POST /v1/conversations/{id}/files` and its presigned URLs.

use std::assert_matches;

use super::*;

#[tokio::test]
async fn create_upload_put_and_send_are_idempotent() {
    let (bucket, _app, TestUsers { patient, doctor, .. }) = start_with_bucket().await;
    let photo = TestFile::photo();
    let file = patient.send_file(&photo).await;
    let round_trips_before = bucket.proxy.round_trip_count();

    let (retried_file, upload) = create_pending_upload(&patient, &photo).await;
    assert_eq!(retried_file, file);
    upload_presigned(&upload, &photo.bytes).await.assert_status(412);
    let retry = patient.send_messages(build_file_message(&photo.id, &[&file])).await;
    retry.assert_json_includes(json!({"messages": [{"seq": 2, "duplicate": true}]}));
    assert_eq!(
        (bucket.proxy.round_trip_count(), bucket.list_keys().len()),
        (round_trips_before, 1)
    );

    for change in
        [json!({"name": "other.png"}), json!({"size": 3}), json!({"sha256": "0".repeat(64)})]
    {
        patient
            .create_upload(merge_json(photo.to_upload_request(), change))
            .await
            .assert_error(409, "id_reused");
    }
    let other_file = patient.upload_file(&TestFile::photo()).await;
    patient
        .send_messages(build_file_message(&photo.id, &[&other_file]))
        .await
        .assert_error(409, "id_reused");
    assert_ne!(doctor.upload_file(&photo).await, file, "upload ids are scoped to the sender");
}

#[tokio::test]
async fn presigned_upload_accepts_only_the_declared_bytes_and_only_once() {
    let (bucket, _app, TestUsers { patient, doctor, .. }) = start_with_bucket().await;
    let report = TestFile::new("dose.txt", "text/plain", "Take 10 mg");
    let (file, upload) = create_pending_upload(&patient, &report).await;
    let altered_report = TestFile::new("dose.txt", "text/plain", "Take 90 mg");
    let (_, altered_upload) = create_pending_upload(&patient, &altered_report).await;

    upload_presigned(&upload, "Take 90 mg").await.assert_status(400);
    upload_presigned(&upload, "Take 100 mg").await.assert_status(403);
    upload_presigned(&upload, "Take").await.assert_status(403);
    upload_presigned(&merge_json(altered_upload, json!({"url": upload["url"]})), "Take 90 mg")
        .await
        .assert_status(403);
    for name in ["content-type", "if-none-match", "x-amz-checksum-sha256"] {
        let mut without_header = upload.clone();
        without_header["headers"].as_object_mut().unwrap().remove(name).unwrap();
        let status = upload_presigned(&without_header, "Take 10 mg").await.status;
        assert_matches!(status, 400 | 403, "without {name}");
    }
    assert_eq!(bucket.list_keys(), [""; 0]);

    upload_presigned(&upload, "Take 10 mg").await.assert_status(200);
    patient.send_messages(build_file_message("m", &[&file])).await.assert_success();
    upload_presigned(&upload, "Take 10 mg").await.assert_status(412);
    assert_matches!(upload_presigned(&upload, "Take 90 mg").await.status, 400 | 412);
    assert_eq!(doctor.download_file(&file).await.text, "Take 10 mg");
}

#[tokio::test]
async fn expired_presigned_url_is_rejected_and_urls_are_never_stored() {
    let (_bucket, app, TestUsers { admin, patient, doctor, .. }) = start_with_bucket().await;
    let file = patient.send_file(&TestFile::photo()).await;
    let second_photo = TestFile::photo();

    // The bucket uses the system clock, so these URLs are signed with a time one hour in the past.
    let now = app.clock.now();
    app.clock.set(now - HOUR * 1000);
    let expired_download = doctor
        .get_download_url(&file)
        .await
        .assert_json_includes(json!({"expires_at": app.clock.format_after(60)}));
    let (_, expired_upload) = create_pending_upload(&patient, &second_photo).await;
    app.clock.set(now);

    download_presigned(&expired_download).await.assert_status(403);
    doctor.download_file(&file).await.assert_status(200);
    upload_presigned(&expired_upload, &second_photo.bytes).await.assert_status(403);
    patient.send_file(&second_photo).await;
    assert!(!app.redis.contains_text("X-Amz").await);
    assert!(!json!(admin.get_feed_events().await).to_string().contains("http"));
}

#[tokio::test]
async fn admin_can_upload_and_send_on_behalf_of_a_participant() {
    let (_bucket, _app, TestUsers { admin, patient, doctor, .. }) = start_with_bucket().await;
    let lab_result = TestFile::new("blood.pdf", "application/pdf", "All is well");
    let build_request_from =
        |sender| merge_json(lab_result.to_upload_request(), json!({"from": sender}));
    admin.create_upload(lab_result.to_upload_request()).await.assert_error(403, "forbidden");
    admin.create_upload(build_request_from("stranger")).await.assert_error(403, "forbidden");
    patient.create_upload(build_request_from("doctor")).await.assert_error(403, "forbidden");

    let created = admin.create_upload(build_request_from("doctor")).await.assert_success();
    upload_presigned(&created["upload"], &lab_result.bytes).await.assert_status(200);
    let messages = json!([{"id": "m", "files": [created["file"]], "free": true}]);
    admin.send_on_behalf_of(&patient, messages.clone()).await.assert_error(409, "file_missing");
    admin.send_on_behalf_of(&doctor, messages).await.assert_success();
    assert_eq!(patient.download_file(created["file"].as_str().unwrap()).await.text, "All is well");
}

#[tokio::test]
async fn file_routes_are_not_found_without_files_url() {
    let (_app, TestUsers { patient, .. }) = TestApp::with_conversation(json!({})).await;
    let detail = patient
        .create_upload(TestFile::photo().to_upload_request())
        .await
        .assert_error(404, "not_found");
    assert!(detail.contains("FILES_URL"), "{detail}");
    patient.get_download_url("any").await.assert_error(404, "not_found");
    patient
        .send_messages(build_file_message("m", &["any"]))
        .await
        .assert_error(409, "file_missing");
}

#[tokio::test]
async fn functions_sign_with_the_lambda_environment_credentials() {
    let (bucket, redis) = (Bucket::start().await, Redis::start().await);
    let mut env = bucket.configure_env(redis.env());
    for key in ["ACCESS_KEY_ID", "SECRET_ACCESS_KEY"] {
        let value = env.0.remove(&format!("FILES_{key}")).unwrap();
        env = env.with(&format!("AWS_{key}"), value);
    }
    let gateway = Gateway::start(&env).await;
    let TestUsers { admin, patient, doctor, .. } = TestUsers::new(&gateway.url);
    admin.open_conversation(json!({})).await.assert_status(201);
    doctor.download_file(&patient.send_file(&TestFile::photo()).await).await.assert_status(200);

    admin.erase_conversation().await.assert_status(204);
    Function::start("sweep", &env).await.invoke(&json!({})).await.unwrap();
    assert_eq!(bucket.list_keys(), [""; 0]);
}

#[tokio::test]
async fn documented_upload_and_download_commands_work() {
    let (_bucket, app, TestUsers { admin, patient, doctor, .. }) = start_with_bucket().await;
    admin.with_conversation("consult-1").open_conversation(json!({})).await.assert_status(201);
    let page = std::fs::read_to_string(get_repository_root().join("docs/files.md")).unwrap();
    let script: String = page.split("```").filter_map(|part| part.strip_prefix("sh\n")).collect();
    let working_directory = tempfile::tempdir().unwrap();
    let bytes: Vec<u8> = (0..=255).cycle().take(2_000_000).collect();
    std::fs::write(working_directory.path().join("rash.jpg"), &bytes).unwrap();

    let env = Env::default()
        .with("API", &app.url)
        .with("PATIENT", sign_token(&patient.claims))
        .with("DOCTOR", sign_token(&doctor.claims));
    let mut shell = create_isolated_command("sh", &env);
    shell.current_dir(&working_directory).args(["-e", "-c", &script]);
    tokio::task::spawn_blocking(move || run_command(&mut shell)).await.unwrap();
    assert!(std::fs::read(working_directory.path().join("received.jpg")).unwrap() == bytes);
}
