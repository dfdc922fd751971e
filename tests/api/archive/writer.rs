//! Copying events and conversations to the archive.

use super::*;

#[tokio::test]
async fn every_event_is_archived_once_and_survives_retention() {
    let (postgres, app, users) = start_with_archive().await;
    let TestUsers { admin, patient, doctor, .. } = &users;
    patient.send_messages(build_message("m", "A question")).await.assert_success();
    assert_eq!(app.run_sweep().await.archived, 2);
    assert_json_includes(
        query_conversations(&postgres).await,
        json!([{"last_seq": 2, "closed_at": null}]),
    );

    admin
        .send_on_behalf_of(
            doctor,
            json!([{"id": "a", "type": "image", "data": {"n": 1}, "free": false}]),
        )
        .await
        .assert_success();
    patient.mark_read(3).await.assert_success();
    call_route(admin, GRANT).await.assert_success();
    start_direct_conversation(&users.with_tenant("other")).await;
    assert_eq!(app.run_sweep().await.archived, 4);
    assert_eq!(app.run_sweep().await.archived, 0);
    expire_and_purge(&app).await;

    assert_json_includes(
        query_events(&postgres).await,
        json!([
            {"tenant": "default", "conversation": "consult", "seq": 1, "kind": "opened", "actor": "backend"},
            {"seq": 2, "kind": "message", "sender": "patient", "recipient": "doctor", "actor": null,
             "id": "m", "type": "text", "body": "A question", "free": false, "rounds_left": 6},
            {"seq": 3, "sender": "doctor", "actor": "backend", "type": "image", "data": {"n": 1}},
            {"seq": 4, "kind": "read", "sender": "patient", "details": {"up_to": 3}},
            {"seq": 5, "kind": "granted", "id": "g", "details": {"rounds": 1}},
            {"seq": 6, "kind": "closed", "details": {"reason": "expired", "answered": true}},
            {"tenant": "other", "seq": 1, "body": "Hello", "rounds_left": null, "expires_at": null},
        ]),
    );
    assert_json_includes(
        query_conversations(&postgres).await,
        json!([
            {"id": "consult", "asker": "patient", "responder": "doctor", "metadata": {"note": "private"},
             "rounds": 7, "rounds_used": 1, "last_seq": 6, "close_reason": "expired", "erased_at": null},
            {"tenant": "other", "asker": "patient", "responder": "doctor", "rounds": null},
        ]),
    );
    let timestamps_query = "SELECT closed_at = expires_at AND closed_at = opened_at + '48 hours' \
                   AND answered_at = opened_at AS is_correct FROM chat_rounds.conversations WHERE id = 'consult'";
    assert_json_includes(
        postgres.query_rows(timestamps_query).await,
        json!([{"is_correct": true}]),
    );
}

#[tokio::test]
async fn edge_case_text_and_json_are_archived_byte_for_byte() {
    let (postgres, app, TestUsers { admin, patient, .. }) = start_with_archive().await;
    let with_nul = r#"{"\u0000":"a\u0000b"}"#;
    for body in EDGE_CASE_BODIES {
        patient.send_text(body).await.assert_success();
    }
    for (id, data) in [("odd", EDGE_CASE_DATA), ("nul", with_nul)] {
        send_raw_message(&patient, id, &format!(r#""data":{data}"#)).await.assert_success();
        let terms = format!(r#"{{"asker":"张'三\\","responder":"doctor","metadata":{data}}}"#);
        admin.call_raw("PUT", &format!("/v1/conversations/{id}"), terms).await.assert_status(201);
    }
    app.run_sweep().await;

    let client = postgres.connect().await.unwrap();
    let query_strings = async |query: &str| -> Vec<String> {
        let rows = client.query(query, &[]).await.unwrap();
        rows.iter().map(|row| String::from_utf8(row.get(0)).unwrap()).collect()
    };
    let bodies_query = "SELECT coalesce(body_exact, convert_to(body, 'UTF8')) FROM chat_rounds.events \
                  WHERE body <> '' ORDER BY seq";
    assert_eq!(query_strings(bodies_query).await, EDGE_CASE_BODIES);
    for (column, table, order) in
        [("data", "events", "seq"), ("metadata", "conversations", "id DESC")]
    {
        let query = format!(
            "SELECT convert_to({column}::text, 'UTF8') FROM chat_rounds.{table} \
             WHERE id IN ('odd', 'nul') ORDER BY {order}"
        );
        assert_eq!(query_strings(&query).await, [EDGE_CASE_DATA, with_nul]);
    }
}

#[tokio::test]
async fn concurrent_sweeps_migrate_and_archive_a_backlog_without_duplicates() {
    let (postgres, app, TestUsers { admin, patient, doctor, .. }) = start_with_archive().await;
    admin.update_policy(json!({"messages_per_minute": 10_000})).await.assert_success();
    for index in 0..12 {
        [&patient, &doctor][index % 2]
            .send_messages(build_batch(&format!("{index}-"), 100, "Hello"))
            .await
            .assert_success();
    }
    let second_server = start_second_server(&app, &postgres.url()).await;
    tokio::join!(app.run_sweep(), second_server.run_sweep());
    assert_eq!(
        pluck_field(query_events(&postgres).await, "seq"),
        json!((1..=1201).collect::<Vec<_>>())
    );
}

#[tokio::test]
async fn documented_patient_query_returns_backfilled_messages() {
    let (app, TestUsers { admin, patient, .. }) =
        TestApp::with_conversation(json!({"asker": "patient-7"})).await;
    patient.with_id("patient-7").send_text("Before").await.assert_success();
    app.clock.advance(DAY);
    app.run_sweep().await;

    let postgres = Postgres::start().await;
    admin.close_conversation().await.assert_success();
    start_second_server(&app, &postgres.url()).await.run_sweep().await;

    let rows = postgres.query_rows(&read_documented_query("One patient's messages")).await;
    assert_json_includes(rows, json!([{"id": "consult", "body": "Before"}]));
}

#[tokio::test]
async fn transaction_size_is_bounded_by_bytes_across_tenants() {
    for has_feed in [true, false] {
        let (postgres, app, users) = start_with_archive().await;
        let body = "x".repeat(30_000);
        for index in 0..24 {
            let TestUsers { admin, patient, .. } = users.with_tenant(&index.to_string());
            admin.open_conversation(json!({})).await.assert_status(201);
            // A small tenant's page makes the sweep read several more tenants at once.
            for batch_index in 0..if index % 3 == 0 { 5 } else { 0 } {
                let batch = build_batch(&format!("{batch_index}-"), 7, &body);
                patient.send_messages(batch).await.assert_success();
            }
            if !has_feed {
                delete_key(&app.redis, &format!("cr:{{{index}}}:feed")).await;
            }
        }
        // Indexing this much text can take a debug build more than one run.
        while !app.try_run_sweep().await.unwrap().finished {}
        let query = "SELECT count(*) FROM chat_rounds.events";
        assert_eq!(postgres.query_rows(query).await[0]["count"], 25 + 8 * 35);
        let query = "SELECT sum(length(body)) AS bytes FROM chat_rounds.events
            WHERE body IS NOT NULL GROUP BY xmin::text ORDER BY bytes DESC";
        let largest_bytes = postgres.query_rows(query).await[0]["bytes"].as_u64().unwrap();
        assert!(largest_bytes < 1_800_000, "{largest_bytes} bytes, has_feed: {has_feed}");
    }
}
