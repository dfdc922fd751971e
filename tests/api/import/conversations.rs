//! An imported conversation is read, listed and erased like any archived one.

use futures_util::future::join_all;

use super::*;

#[tokio::test]
async fn imported_conversation_keeps_its_times_and_has_no_side_effects() {
    let app = ImportApp::start().await;
    let TestUsers { admin, patient, doctor, stranger } = &app.users;
    let conversation = build_conversation(json!({
        "metadata": {"clinic": "north"},
        "messages": [
            build_imported_message("m1", "patient", "耳朵疼\0"),
            build_imported_message("m2", "nurse", "A doctor is coming"),
            {"id": 3, "from": "doctor", "at": "2024-03-01T17:00:00.25+08:00", "data": {"mg": 5}},
        ],
    }));
    assert_eq!(app.import(&conversation).await["status"], "imported");
    app.server.run_sweep().await;

    let expected_events = json!([
        {"seq": 1, "kind": "opened", "at": "2024-03-01T08:00:00.000Z", "metadata": {"clinic": "north"}},
        {"kind": "message", "id": "m1", "from": "patient", "to": "doctor", "body": "耳朵疼\0"},
        {"kind": "notice", "author": "nurse", "from": null, "at": "2024-03-01T08:01:12.000Z"},
        {"kind": "message", "id": "3", "at": "2024-03-01T09:00:00.250Z", "data": {"mg": 5}},
        {"seq": 5, "kind": "closed", "reason": "ended", "at": "2024-03-02T08:00:00.000Z"},
    ]);
    for user in [patient, doctor] {
        assert_json_includes(user.get_history().await, expected_events.clone());
        assert_eq!(user.get_inbox_events().await.len(), 0);
    }
    assert_eq!(admin.get_history().await[1]["actor"], "backend");
    patient.get_conversation().await.assert_json_includes(json!({
        "status": "closed", "archived": true, "last_seq": 5, "last_message": {"id": "3"},
        "participants": {"patient": {"unread": 0}, "doctor": {"unread": 0}},
    }));
    stranger.get_conversation().await.assert_error(404, "not_found");
    admin.with_claim("tenant", "other").get_conversation().await.assert_error(404, "not_found");
    assert_eq!(list_all_ids(doctor).await, ["consult"]);

    // Webhooks and push are driven by the feed.
    assert_eq!(admin.get_feed_events().await.len(), 0);
    assert_eq!(app.count_rows("rounds").await, 0);
    assert!(!app.redis.contains_text("consult").await);
}

async fn list_all_ids(user: &User) -> Vec<String> {
    let (mut ids, mut next_page) = (Vec::new(), Some(String::new()));
    while let Some(page) = next_page {
        let list = user.get(&format!("/v1/conversations?page={page}")).await.assert_success();
        let conversations = list["conversations"].as_array().unwrap();
        ids.extend(conversations.iter().map(|item| item["id"].as_str().unwrap().to_owned()));
        next_page = list["next_page"].as_str().map(Into::into);
    }
    ids
}

#[tokio::test]
async fn concurrent_and_repeated_imports_store_a_conversation_once() {
    let app = ImportApp::start().await;
    let body = json!({"conversations": [build_conversation(json!({}))]});
    let admin = app.users.admin.with_retries();
    let responses = join_all((0..4).map(|_| admin.call("POST", "/v1/imports", body.clone()))).await;
    let mut statuses: Vec<_> = responses
        .into_iter()
        .map(|response| response.assert_success()["results"][0]["status"].to_string())
        .collect();
    statuses.sort();
    let [present, imported] = [r#""already_present""#, r#""imported""#];
    assert_eq!(statuses, [present, present, present, imported]);
    assert_eq!(app.count_rows("events").await, 3);
}

#[tokio::test]
async fn invalid_conversation_is_rejected_alone_and_a_dry_run_reports_the_same() {
    let app = ImportApp::start().await;
    let admin = &app.users.admin;
    admin.with_conversation("archived").open_conversation(json!({})).await.assert_status(201);
    app.server.run_sweep().await;
    admin.with_conversation("live").open_conversation(json!({})).await.assert_status(201);
    app.import(&build_conversation(json!({}))).await;
    let event_count = app.count_rows("events").await;

    let message = build_imported_message("m", "patient", "Hello");
    let earlier = merge_json(message.clone(), json!({"id": "n", "at": "2024-03-01T08:00:01Z"}));
    let long_message = build_imported_message("m", "patient", &"x".repeat(32 * 1024 + 1));
    let cases = [
        (json!({"id": "live"}), "already in use"),
        (json!({"id": "archived"}), "already in use"),
        (json!({"digest": "cd".repeat(32)}), "already in use"),
        (json!({"id": "direct:a"}), "reserved"),
        (json!({"id": "a", "responder": "patient"}), "must differ"),
        (json!({"id": "b", "opened_at": "2024-03-01T09:00:00Z"}), "`messages[0].at` is before"),
        (json!({"id": "c", "closed_at": app.server.clock.format_after(1)}), "in the future"),
        (json!({"id": "d", "messages": [message, message]}), "`messages[1].id`"),
        (json!({"id": "e", "messages": [message, earlier]}), "in order"),
        (json!({"id": "f", "messages": [long_message]}), "`messages[0].body`: at most 32 KiB"),
    ];
    let mut conversations: Vec<_> =
        cases.iter().map(|(fields, _)| build_conversation(fields.clone())).collect();
    conversations.push(build_conversation(json!({"id": "valid"})));

    for (is_dry_run, new_event_count) in [(true, 0), (false, 3)] {
        let body = json!({"dry_run": is_dry_run, "conversations": conversations});
        let response = admin.call("POST", "/v1/imports", body).await.assert_success();
        let (last, results) = response["results"].as_array().unwrap().split_last().unwrap();
        assert_eq!((last["status"].as_str(), results.len()), (Some("imported"), cases.len()));
        for (result, (_, expected)) in results.iter().zip(&cases) {
            assert_eq!(result["status"], "rejected");
            assert!(result["detail"].as_str().unwrap().contains(expected), "{result}");
        }
        assert_eq!(app.count_rows("events").await, event_count + new_event_count);
    }
}

#[tokio::test]
async fn erased_import_loses_its_text_and_files_and_is_not_imported_again() {
    for route in [ERASE, Route::new("PUT", "/v1/erasures/e", r#"{"user": "patient"}"#)] {
        let (app, photo) = (ImportApp::start().await, TestFile::photo());
        let message = attach_file(build_imported_message("m", "nurse", "private"), &photo);
        let conversation = build_conversation(json!({"messages": [message]}));
        upload_presigned(&app.import(&conversation).await["uploads"][0]["upload"], &photo.bytes)
            .await
            .assert_success();
        assert_eq!(app.import(&conversation).await["status"], "imported");

        let doctor = &app.users.doctor;
        let file_id =
            doctor.get_history().await[1]["files"][0]["file"].as_str().unwrap().to_owned();
        doctor.download_file(&file_id).await.assert_success();
        app.users.stranger.get_download_url(&file_id).await.assert_error(404, "not_found");

        call_route(&app.users.admin, route).await.assert_success();
        doctor.get_download_url(&file_id).await.assert_error(404, "not_found");
        app.server.run_sweep().await;
        assert_eq!(app.import(&conversation).await["status"], "already_present");
        assert_eq!(pluck_field(doctor.get_history().await, "kind"), json!(["closed", "erased"]));
        assert_eq!(app.count_rows("events WHERE body IS NOT NULL").await, 0);
        assert_eq!(app.bucket.list_keys().len(), 0);
    }
}

#[tokio::test]
async fn import_needs_an_archive_and_files_need_a_bucket() {
    let (redis, postgres) = (Redis::start().await, Postgres::start().await);
    let message = attach_file(build_imported_message("m", "patient", ""), &TestFile::photo());
    let body = json!({"dry_run": true, "conversations": [build_conversation(json!({"messages": [message]}))]});

    let server = TestServer::start(&redis.env()).await;
    let response =
        TestUsers::new(&server.url).admin.call("POST", "/v1/imports", body.clone()).await;
    assert!(response.assert_error(404, "not_found").contains("ARCHIVE_URL"));

    let server = TestServer::start(&redis.env().with("ARCHIVE_URL", postgres.url())).await;
    server.run_sweep().await;
    let response = TestUsers::new(&server.url).admin.call("POST", "/v1/imports", body).await;
    assert!(response.assert_success()["results"][0]["detail"].to_string().contains("FILES_URL"));
}
