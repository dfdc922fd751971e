//! Messages with files.

use futures_util::future::join_all;

use super::*;

#[tokio::test]
async fn message_with_a_file_and_no_body_is_delivered() {
    let (_bucket, _app, TestUsers { admin, patient, doctor, .. }) = start_with_bucket().await;
    let file = patient.send_file(&TestFile::photo()).await;

    let expected_files =
        json!([{"file": file, "name": "rash.png", "content_type": "image/png", "size": 20}]);
    for events in
        [doctor.get_inbox_events().await, doctor.get_history().await, admin.get_feed_events().await]
    {
        assert_eq!((&events[1]["files"], &events[1]["body"]), (&expected_files, &json!("")));
    }
    doctor
        .get_conversation()
        .await
        .assert_json_includes(json!({"last_message": {"files": expected_files}}));
    assert_eq!(doctor.download_file(&file).await.text, "The pixels of a rash");

    doctor.send_text("It is harmless").await.assert_json_includes(json!({"rounds_left": 5}));
    assert_eq!(patient.get_history().await[2]["files"], json!([]));
}

#[tokio::test]
async fn message_takes_up_to_10_files_and_preserves_their_order() {
    let (_bucket, _app, TestUsers { patient, doctor, .. }) = start_with_bucket().await;
    let mut files = Vec::new();
    for page in 0..11 {
        files.push(
            patient.upload_file(&TestFile::new("scan.pdf", "", format!("Page {page}"))).await,
        );
    }
    patient
        .send_messages(json!([{"id": "all", "files": files}]))
        .await
        .assert_error(413, "too_large");
    let (first_ten, last) = files.split_at(10);
    let messages = json!([
        {"id": "a", "files": first_ten}, {"id": "b", "body": "And"}, {"id": "c", "body": "The last", "files": last},
    ]);
    patient.send_messages(messages).await.assert_success();

    let history = doctor.get_history().await;
    let files_per_message: Vec<_> =
        history[1..].iter().map(|event| pluck_field(&event["files"], "file")).collect();
    assert_eq!(files_per_message, [json!(first_ten), json!([]), json!(last)]);
    assert_eq!(doctor.download_file(&last[0]).await.text, "Page 10");
}

#[tokio::test]
async fn message_accepts_only_its_senders_uploaded_and_unsent_files() {
    let (_bucket, _app, TestUsers { admin, patient, doctor, .. }) = start_with_bucket().await;
    admin.with_conversation("other").open_conversation(json!({})).await.assert_status(201);
    let photo = TestFile::photo();
    let valid_file = patient.upload_file(&TestFile::photo()).await;
    let (not_uploaded, upload) = create_pending_upload(&patient, &photo).await;
    let already_sent = patient.send_file(&TestFile::photo()).await;
    let doctor_file = doctor.upload_file(&TestFile::photo()).await;
    let in_other_conversation =
        patient.with_conversation("other").upload_file(&TestFile::photo()).await;

    for invalid_file in
        [&not_uploaded, &already_sent, &doctor_file, &in_other_conversation, "unknown"]
    {
        let messages =
            json!([{"id": "a", "body": "Look"}, {"id": "b", "files": [valid_file, invalid_file]}]);
        let detail = patient.send_messages(messages).await.assert_error(409, "file_missing");
        assert!(detail.contains("messages[1].files"), "{detail}");
    }
    assert_invalid_request(
        patient.send_messages(build_file_message("b", &[&valid_file, &valid_file])).await,
        "twice",
    );
    let same_file_twice =
        json!([{"id": "a", "files": [valid_file]}, {"id": "b", "files": [valid_file]}]);
    assert_invalid_request(patient.send_messages(same_file_twice).await, "twice");
    assert_invalid_request(patient.send_messages(build_file_message("b", &[])).await, "`files`");
    assert_eq!(patient.get_history().await.len(), 2);

    upload_presigned(&upload, &photo.bytes).await.assert_status(200);
    patient
        .send_messages(build_file_message("b", &[&valid_file, &not_uploaded]))
        .await
        .assert_success();
}

#[tokio::test]
async fn concurrent_sends_of_one_file_have_one_winner() {
    let (_bucket, _app, TestUsers { patient, .. }) = start_with_bucket().await;
    let file = patient.upload_file(&TestFile::photo()).await;
    let sends =
        (0..8).map(|index| patient.send_messages(build_file_message(&index.to_string(), &[&file])));
    let responses = join_all(sends).await;
    let mut codes: Vec<_> = responses.iter().map(TestResponse::code).collect();
    codes.retain(|&code| code != "file_missing");
    assert_eq!(codes, [""]);
}

#[tokio::test]
async fn direct_conversation_accepts_files() {
    let (_bucket, _app, users) = start_with_bucket().await;
    let TestUsers { patient, doctor, .. } = start_direct_conversation(&users).await;
    let file = patient.upload_file(&TestFile::photo()).await;
    let body = json!({"to": "doctor", "messages": build_file_message("m", &[&file])});
    patient.call("POST", "/v1/messages", body).await.assert_success();
    doctor.download_file(&file).await.assert_status(200);
}

#[tokio::test]
async fn closed_conversation_accepts_files_only_in_a_correction() {
    let (_bucket, _app, users) = start_with_bucket().await;
    let TestUsers { admin, patient, doctor, .. } = &users;
    let photo = TestFile::photo();
    let file = patient.send_file(&photo).await;
    doctor.send_text("The wrong prescription").await.assert_success();
    admin.close_conversation().await.assert_success();

    patient
        .create_upload(TestFile::photo().to_upload_request())
        .await
        .assert_error(409, "conversation_closed");
    patient
        .create_upload(photo.to_upload_request())
        .await
        .assert_json_includes(json!({"file": file}));
    let corrected_file =
        doctor.upload_file(&TestFile::new("right.pdf", "", "The right prescription")).await;
    doctor
        .send_messages(build_file_message("m", &[&corrected_file]))
        .await
        .assert_error(409, "conversation_closed");
    doctor
        .send_messages(json!([{"id": "m", "files": [corrected_file], "replaces": 3}]))
        .await
        .assert_success();
    patient.download_file(&corrected_file).await.assert_status(200);

    admin.erase_conversation().await.assert_status(204);
    doctor
        .create_upload(TestFile::photo().to_upload_request())
        .await
        .assert_error(409, "conversation_closed");
}

#[tokio::test]
async fn send_without_files_takes_one_redis_round_trip_and_no_bucket_request() {
    let (bucket, redis) = (Bucket::start().await, Redis::plain().await);
    let redis_proxy = Proxy::start(&redis.port);
    let server =
        TestServer::start(&bucket.configure_env(redis_proxy.configure_env(redis.env()))).await;
    let TestUsers { admin, patient, .. } = TestUsers::new(&server.url);
    admin.open_conversation(json!({})).await.assert_status(201);
    patient.send_file(&TestFile::photo()).await;
    patient.send_text("This one loads the script").await.assert_success();

    let before = (redis_proxy.round_trip_count(), bucket.proxy.round_trip_count());
    patient.send_text("Only words").await.assert_success();
    assert_eq!(
        (redis_proxy.round_trip_count(), bucket.proxy.round_trip_count()),
        (before.0 + 1, before.1)
    );
}
