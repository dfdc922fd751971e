//! Who may download a file, and with which response headers.

use std::assert_matches;

use super::*;

#[tokio::test]
async fn file_is_readable_only_by_users_who_can_read_its_message() {
    let (_bucket, _app, users) = start_with_bucket().await;
    let TestUsers { admin, patient, doctor, stranger } = &users;
    let reader = stranger.as_reader();
    let file = patient.upload_file(&TestFile::photo()).await;
    for user in [patient, doctor, admin] {
        user.get_download_url(&file).await.assert_error(404, "not_found");
    }

    patient.send_messages(build_file_message("m", &[&file])).await.assert_success();
    for authorized_user in [patient, doctor, admin, &reader] {
        authorized_user.download_file(&file).await.assert_status(200);
    }
    admin
        .with_conversation("other")
        .open_conversation(json!({"asker": "stranger"}))
        .await
        .assert_status(201);
    let other_tenant = users.with_tenant("elsewhere");
    other_tenant.admin.open_conversation(json!({})).await.assert_status(201);
    for unauthorized_user in
        [stranger, &stranger.with_conversation("other"), &other_tenant.patient, &other_tenant.admin]
    {
        unauthorized_user.get_download_url(&file).await.assert_error(404, "not_found");
    }
    assert_eq!(
        stranger.get_download_url(&file).await.json,
        stranger.get_download_url("none").await.json
    );
    stranger
        .create_upload(TestFile::photo().to_upload_request())
        .await
        .assert_error(404, "not_found");
    stranger.send_messages(build_file_message("m", &[&file])).await.assert_error(404, "not_found");
    reader
        .create_upload(TestFile::photo().to_upload_request())
        .await
        .assert_error(403, "forbidden");
}

#[tokio::test]
async fn reassignment_moves_file_access_to_the_new_responder() {
    let (_bucket, _app, TestUsers { admin, patient, doctor, .. }) = start_with_bucket().await;
    let sent =
        [patient.send_file(&TestFile::photo()).await, doctor.send_file(&TestFile::photo()).await];
    let unsent = doctor.upload_file(&TestFile::photo()).await;
    let assignment = json!({"id": "h", "responder": "specialist", "replaces": "doctor"});
    admin.call("POST", &admin.conversation_path("/assign"), assignment).await.assert_success();

    let specialist = doctor.with_id("specialist");
    for file in &sent {
        doctor.get_download_url(file).await.assert_error(404, "not_found");
        specialist.download_file(file).await.assert_status(200);
    }
    doctor
        .create_upload(TestFile::photo().to_upload_request())
        .await
        .assert_error(404, "not_found");
    specialist
        .send_messages(build_file_message("m", &[&unsent]))
        .await
        .assert_error(409, "file_missing");
}

#[tokio::test]
async fn retracted_file_is_hidden_from_participants_and_retained_for_admins() {
    let (bucket, app, TestUsers { admin, patient, doctor, .. }) = start_with_bucket().await;
    let retracted = patient.send_file(&TestFile::photo()).await;
    let replaced = doctor.send_file(&TestFile::photo()).await;
    let kept = patient.send_file(&TestFile::new("kept.txt", "", "Kept")).await;
    patient
        .call("POST", &patient.conversation_path("/retract"), json!({"seq": 2}))
        .await
        .assert_status(204);
    doctor
        .send_messages(json!([{"id": "m", "body": "Rather this", "replaces": 3}]))
        .await
        .assert_success();

    for participant in [&patient, &doctor] {
        participant.get_download_url(&retracted).await.assert_error(404, "not_found");
        participant.get_download_url(&replaced).await.assert_error(404, "not_found");
        participant.download_file(&kept).await.assert_status(200);
        for events in [participant.get_history().await, participant.get_inbox_events().await] {
            assert_json_includes(&events[1], json!({"retracted": true, "files": []}));
            assert!(!json!(events).to_string().contains("rash"));
        }
    }
    let original = json!({"files": [], "original": {"files": [{"file": retracted}]}});
    assert_json_includes(&admin.get_history().await[1], original);
    admin.download_file(&retracted).await.assert_status(200);
    patient
        .send_messages(build_file_message("again", &[&retracted]))
        .await
        .assert_error(409, "file_missing");
    advance_and_sweep(&app, 2 * DAY).await;
    assert_eq!(bucket.list_keys().len(), 3);
}

#[tokio::test]
async fn only_safe_image_types_are_served_inline() {
    let (_bucket, _app, TestUsers { patient, doctor, .. }) = start_with_bucket().await;
    let as_attachment = ("attachment", "application/octet-stream");
    for (declared_type, expected) in [
        ("image/png", ("inline", "image/png")),
        ("image/webp", ("inline", "image/webp")),
        ("image/svg+xml", as_attachment),
        ("text/html", as_attachment),
        ("application/xhtml+xml", as_attachment),
        ("application/pdf", as_attachment),
    ] {
        let page = TestFile::new("page.html", declared_type, "<script>alert(1)</script>");
        let download = doctor.download_file(&patient.send_file(&page).await).await;
        let disposition = download.header("content-disposition").split(';').next().unwrap();
        assert_eq!((disposition, download.header("content-type")), expected, "{declared_type}");
        assert_eq!(download.header("cache-control"), "no-store");
    }
}

#[tokio::test]
async fn modified_presigned_url_or_other_method_is_rejected() {
    let (bucket, _app, TestUsers { patient, .. }) = start_with_bucket().await;
    let page = TestFile::new("page.html", "text/html", "<script>alert(1)</script>");
    let file = patient.send_file(&page).await;
    let key = bucket.list_keys().remove(0);
    patient.send_file(&TestFile::photo()).await;
    let other_key = bucket.list_keys().into_iter().find(|other| *other != key).unwrap();
    let download = patient.get_download_url(&file).await.assert_success();
    let url = download["url"].as_str().unwrap();
    let (_, upload) = create_pending_upload(&patient, &page).await;

    for modified_url in [
        url.replace("application%2Foctet-stream", "text%2Fhtml"),
        url.replace("attachment", "inline"),
        url.replace("X-Amz-Expires=60", "X-Amz-Expires=600"),
        url.replace(&key, &other_key),
        url.split('?').next().unwrap().into(),
    ] {
        assert_ne!(modified_url, url);
        download_presigned(&json!({"url": modified_url})).await.assert_status(403);
    }
    assert_matches!(download_presigned(&upload).await.status, 400 | 403);
    let url_holder = patient.with_url(url).with_token(None);
    for method in ["PUT", "DELETE"] {
        url_holder.call_raw(method, "", "Something else").await.assert_status(403);
    }
    download_presigned(&download).await.assert_status(200);
}
