//! An archive that is enabled late, omitted for a time, replaced or disabled.

use super::*;

#[tokio::test]
async fn newly_enabled_archive_is_backfilled_from_redis() {
    let terms = json!({"ttl_seconds": 90 * DAY, "metadata": {"order": 78}});
    let (app, users) = TestApp::with_conversation(terms.clone()).await;
    let TestUsers { admin, patient, doctor, .. } = &users;
    enable_retention(admin).await;
    admin.update_policy(json!({"messages_per_minute": 1000})).await.assert_success();
    admin.with_conversation("silent").open_conversation(terms).await.assert_status(201);
    for prefix in ["a", "b", "c"] {
        patient.send_messages(build_batch(prefix, 80, "On the first day")).await.assert_success();
    }
    doctor.send_text("Take these").await.assert_success();
    app.clock.advance(40 * DAY);
    app.run_sweep().await;
    patient.send_text("On day 40").await.assert_success();
    assert_eq!(admin.get_feed_events().await.len(), 1);

    let postgres = Postgres::start().await;
    let archiving_server = start_second_server(&app, &postgres.url()).await;
    assert_eq!(archiving_server.run_sweep().await.archived, 244);
    assert_eq!(archiving_server.run_sweep().await.archived, 0);
    let seqs: Vec<_> = (1..=243).chain([1]).collect();
    assert_eq!(pluck_field(query_events(&postgres).await, "seq"), json!(seqs));
    let metadata = json!([{"order": 78}, {"order": 78}]);
    assert_eq!(pluck_field(query_conversations(&postgres).await, "metadata"), metadata);
    assert_json_includes(
        postgres.query_rows("TABLE chat_rounds.rounds").await,
        json!([{"seq": 242}]),
    );
}

#[tokio::test]
async fn backfill_continues_past_one_batch_of_conversations() {
    let (app, TestUsers { admin, .. }) = TestApp::start().await;
    for number in 0..1300 {
        admin
            .with_conversation(&number.to_string())
            .open_conversation(json!({}))
            .await
            .assert_status(201);
    }
    delete_feed(&app).await;

    let postgres = Postgres::start().await;
    assert_eq!(start_second_server(&app, &postgres.url()).await.run_sweep().await.archived, 1300);
}

#[tokio::test]
async fn events_of_a_lost_feed_are_archived_before_retention() {
    let (postgres, app, users) = start_with_archive().await;
    app.run_sweep().await;
    complete_round(&users).await;
    users.admin.close_conversation().await.assert_success();
    start_direct_conversation(&users).await;
    delete_feed(&app).await;

    expire_and_purge(&app).await;
    let kinds = json!(["opened", "message", "message", "closed", "message"]);
    assert_eq!(pluck_field(query_events(&postgres).await, "kind"), kinds);
}

#[tokio::test]
async fn replacement_database_is_backfilled_before_retention() {
    let (_first_database, app, users) = start_with_archive().await;
    users.admin.close_conversation().await.assert_success();
    app.run_sweep().await;
    app.clock.advance(RETENTION + 1);

    let second_database = Postgres::start().await;
    start_second_server(&app, &second_database.url()).await.run_sweep().await;
    assert_eq!(
        pluck_field(query_events(&second_database).await, "kind"),
        json!(["opened", "closed"])
    );
    users.admin.get_conversation().await.assert_json_includes(json!({"archived": true}));
}

#[tokio::test]
async fn sweep_without_archive_url_fails_and_purges_nothing_unarchived() {
    let (postgres, app, users) = start_with_archive().await;
    let TestUsers { admin, patient, .. } = &users;
    admin.with_conversation("other").open_conversation(json!({})).await.assert_status(201);
    patient.send_text("private").await.assert_success();
    app.run_sweep().await;
    admin.erase_conversation().await.assert_status(204);
    patient.with_conversation("other").send_text("Keep this").await.assert_success();

    let misconfigured_server = start_second_server(&app, "").await;
    // The first sweep closes the conversation, and the second would purge it.
    for _ in 0..2 {
        app.clock.advance(RETENTION + 1);
        let error = misconfigured_server.try_run_sweep().await.unwrap_err().to_string();
        assert!(error.contains("ARCHIVE_URL=off"), "{error}");
    }
    assert_eq!(admin.with_conversation("other").get_history().await.len(), 3);

    expire_and_purge(&app).await;
    assert!(
        archive_contains(&postgres, "Keep this").await
            && !archive_contains(&postgres, "private").await
    );
}

#[tokio::test]
async fn archive_url_off_unblocks_retention_and_can_be_reverted() {
    let (postgres, app, users) = start_with_archive().await;
    app.run_sweep().await;
    users.admin.close_conversation().await.assert_success();
    users
        .admin
        .with_conversation("long")
        .open_conversation(json!({"ttl_seconds": 90 * DAY}))
        .await
        .assert_status(201);
    app.clock.advance(RETENTION + 1);

    start_second_server(&app, "off").await.run_sweep().await;
    users.admin.get_conversation().await.assert_json_includes(json!({"archived": true}));
    start_second_server(&app, "").await.run_sweep().await;

    app.run_sweep().await;
    assert_eq!(
        pluck_field(query_events(&postgres).await, "conversation"),
        json!(["consult", "long"])
    );
}
