//! The effect of `DELETE /v1/conversations/{id}` on the archive.

use super::*;

#[tokio::test]
async fn erase_applies_to_archived_purged_and_unarchived_conversations() {
    let (postgres, app, users) = start_with_archive().await;
    let ids = ["archived", "gone-from-redis", "kept", "not-yet-archived"];
    let open_and_send = async |users: &TestUsers, id: &str| {
        let TestUsers { admin, patient, .. } = users.with_conversation(id);
        admin
            .open_conversation(json!({"metadata": {"note": format!("private-{id}")}}))
            .await
            .assert_status(201);
        patient.send_text(&format!("private-{id}")).await.assert_success();
    };
    open_and_send(&users, "gone-from-redis").await;
    open_and_send(&users, "archived").await;
    expire_and_purge(&app).await;
    open_and_send(&users, "archived").await;
    open_and_send(&users.with_tenant("other"), "kept").await;
    app.run_sweep().await;
    open_and_send(&users, "not-yet-archived").await;

    for _ in 0..2 {
        for id in ids {
            users.admin.with_conversation(id).erase_conversation().await.assert_status(204);
        }
        app.run_sweep().await;
    }

    for id in ids {
        assert_eq!(
            archive_contains(&postgres, &format!("private-{id}")).await,
            id == "kept",
            "{id}"
        );
    }
    let remaining_query = "SELECT id, erased_at IS NOT NULL AS marked, array_agg(kind ORDER BY seq) AS kinds \
                FROM (SELECT tenant, conversation, incarnation, seq, kind FROM chat_rounds.events) e \
                JOIN chat_rounds.conversations c USING (tenant, incarnation) \
                WHERE id = conversation AND id NOT IN ('consult', 'kept') \
                GROUP BY id, incarnation, erased_at ORDER BY id";
    let expected = [ids[0], ids[0], ids[1], ids[3]];
    let expected =
        expected.map(|id| json!({"id": id, "marked": true, "kinds": ["closed", "erased"]}));
    assert_eq!(postgres.query_rows(remaining_query).await, expected);
    expire_and_purge(&app).await;
}

#[tokio::test]
async fn messages_sent_after_an_erase_are_archived() {
    let (postgres, app, users) = start_with_archive().await;
    expire_and_purge(&app).await;
    let direct = start_direct_conversation(&users).await;
    app.run_sweep().await;

    for users in [&users, &direct] {
        users.admin.erase_conversation().await.assert_status(204);
    }
    users.admin.open_conversation(json!({})).await.assert_status(201);
    for users in [&users, &direct] {
        users.patient.send_text("Afterwards").await.assert_success();
    }
    app.run_sweep().await;

    let messages = filter_by_kind(query_events(&postgres).await, "message");
    assert_eq!(pluck_field(messages, "body"), json!(["Afterwards", "Afterwards"]));
    assert!(!archive_contains(&postgres, "private").await);
}

#[tokio::test]
async fn erase_of_a_reused_id_applies_only_to_its_latest_asker() {
    for is_still_in_redis in [true, false] {
        let (postgres, app, users) = start_with_archive().await;
        let TestUsers { admin, patient, .. } = users.with_conversation("room-1");
        for (asker, body) in [("bo", "Bo's first"), ("ann", "Ann's"), ("bo", "Bo's second")] {
            expire_and_purge(&app).await;
            admin
                .open_conversation(json!({"asker": asker, "metadata": {"about": asker}}))
                .await
                .assert_status(201);
            patient.with_id(asker).send_text(body).await.assert_success();
        }
        if !is_still_in_redis {
            expire_and_purge(&app).await;
        }
        for _ in 0..2 {
            admin.erase_conversation().await.assert_status(204);
            admin.erase_conversation().await.assert_status(204);
            app.run_sweep().await;
        }

        let remaining_events = query_events(&postgres).await;
        assert_eq!(
            pluck_field(filter_by_kind(remaining_events.clone(), "message"), "body"),
            json!(["Ann's"])
        );
        assert_eq!(filter_by_kind(remaining_events, "erased").len(), 2);
        let with_metadata_query =
            "SELECT asker FROM chat_rounds.conversations WHERE metadata->>'about' <> ''";
        assert_eq!(
            pluck_field(postgres.query_rows(with_metadata_query).await, "asker"),
            json!(["ann"])
        );
    }
}

#[tokio::test]
async fn erase_of_a_direct_conversation_applies_whichever_user_started_it() {
    let (postgres, app, users) = start_with_archive().await;
    users.doctor.with_direct_scope().send_direct("patient", "Hello").await.assert_success();
    expire_and_purge(&app).await;
    start_direct_conversation(&users).await.admin.erase_conversation().await.assert_status(204);
    app.run_sweep().await;
    assert!(!archive_contains(&postgres, "Hello").await);
}

#[tokio::test]
async fn erase_lost_with_the_feed_is_applied_by_backfill_or_retry() {
    for is_still_in_redis in [true, false] {
        let (postgres, app, TestUsers { admin, patient, .. }) = start_with_archive().await;
        patient.send_text("private").await.assert_success();
        app.run_sweep().await;
        if !is_still_in_redis {
            expire_and_purge(&app).await;
        }
        admin.erase_conversation().await.assert_status(204);
        delete_feed(&app).await;
        app.run_sweep().await;
        assert_eq!(archive_contains(&postgres, "private").await, !is_still_in_redis);

        admin.erase_conversation().await.assert_status(204);
        app.run_sweep().await;
        assert!(!archive_contains(&postgres, "private").await);
        assert_eq!(pluck_field(query_events(&postgres).await, "kind"), json!(["closed", "erased"]));
    }
}

#[tokio::test]
async fn retried_erase_deletes_rows_restored_from_a_backup() {
    let (postgres, app, TestUsers { admin, patient, .. }) = start_with_archive().await;
    patient.send_text("private").await.assert_success();
    app.run_sweep().await;
    postgres.execute_sql("CREATE TABLE backup AS TABLE chat_rounds.events").await;
    admin.erase_conversation().await.assert_status(204);
    app.run_sweep().await;
    postgres
        .execute_sql("TRUNCATE chat_rounds.events; INSERT INTO chat_rounds.events TABLE backup")
        .await;

    admin.erase_conversation().await.assert_status(204);
    app.run_sweep().await;
    assert!(!archive_contains(&postgres, "private").await);
}
