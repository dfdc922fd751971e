//! The parts and uploads of an import that has not finished.

use super::*;

async fn stage_part(app: &ImportApp, index: usize, body: &str) {
    let part = json!({
        "conversation": "consult", "digest": "ab".repeat(32), "asker": "patient", "index": index,
        "messages": [build_imported_message(&format!("part-{index}"), "patient", body)],
    });
    app.users.admin.call("POST", "/v1/imports/parts", part).await.assert_status(204);
}

/// Stages a part and uploads a file, without the final request. Returns that request's conversation.
async fn start_import(app: &ImportApp) -> Value {
    let photo = TestFile::photo();
    stage_part(app, 0, "private").await;
    let message = attach_file(build_imported_message("m", "patient", ""), &photo);
    let conversation = build_conversation(json!({"part_count": 1, "messages": [message]}));
    let result = app.import(&conversation).await;
    assert_eq!(result["status"], "uploads_required");
    upload_presigned(&result["uploads"][0]["upload"], &photo.bytes).await.assert_success();
    conversation
}

#[tokio::test]
async fn conversation_is_invisible_until_all_of_its_parts_are_imported() {
    let app = ImportApp::start().await;
    let conversation = build_conversation(json!({"part_count": 11}));
    for index in (1..11).rev() {
        stage_part(&app, index, "text").await;
    }
    assert_eq!(app.import(&conversation).await["status"], "rejected");
    app.users.admin.get_conversation().await.assert_error(404, "not_found");

    stage_part(&app, 0, "text").await;
    assert_eq!(app.import(&conversation).await["status"], "imported");
    let mut expected_ids: Vec<_> = (0..11).map(|index| format!("part-{index}")).collect();
    expected_ids.push("m1".into());
    assert_eq!(
        pluck_field(&app.users.patient.get_history().await[1..13], "id"),
        json!(expected_ids)
    );

    stage_part(&app, 0, "text").await;
    assert_eq!(app.import(&conversation).await["status"], "already_present");
    assert_eq!(app.count_rows("import_staging").await, 0);
}

#[tokio::test]
async fn finished_import_keeps_its_object_past_the_staging_period() {
    let app = ImportApp::start().await;
    let conversation = start_import(&app).await;
    app.server.clock.advance(DAY - 60);
    app.server.run_sweep().await;
    assert_eq!(app.import(&conversation).await["status"], "imported");

    app.server.clock.advance(2 * DAY);
    app.server.run_sweep().await;
    app.server.run_sweep().await;
    assert_eq!((app.bucket.list_keys().len(), app.count_rows("import_staging").await), (1, 0));
}

#[tokio::test]
async fn unfinished_import_is_discarded_after_a_day_or_by_an_erasure() {
    let erase_user = Route::new("PUT", "/v1/erasures/e", r#"{"user": "patient"}"#);
    for route in [None, Some(ERASE), Some(erase_user)] {
        let app = ImportApp::start().await;
        start_import(&app).await;
        match route {
            Some(route) => drop(call_route(&app.users.admin, route).await.assert_success()),
            None => app.server.clock.advance(DAY + 1),
        }
        app.server.run_sweep().await;
        assert_eq!(app.count_rows("import_staging").await, 0, "{route:?}");
        app.server.run_sweep().await;
        assert_eq!(app.bucket.list_keys().len(), 0, "{route:?}");
    }
}
