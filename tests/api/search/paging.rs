//! Order, filters and pages.

use super::*;

#[tokio::test]
async fn filters_select_by_asker_conversation_and_time() {
    let (fixture, TestUsers { admin, patient, doctor, stranger }) = SearchFixture::start().await;
    admin
        .with_conversation("other")
        .open_conversation(json!({"asker": "stranger"}))
        .await
        .assert_status(201);
    let mut times = Vec::new();
    for (user, body) in
        [(&patient, "a 1"), (&stranger.with_conversation("other"), "a 2"), (&doctor, "a 3")]
    {
        times.push(fixture.app.clock.format_after(0));
        user.send_text(body).await.assert_success();
        fixture.app.clock.advance(1);
    }
    fixture.app.run_sweep().await;

    for (filter, expected) in [
        (json!({"asker": null, "since": null, "page": null}), json!(["a 3", "a 2", "a 1"])),
        (json!({"asker": "patient"}), json!(["a 3", "a 1"])),
        (json!({"conversation": "other"}), json!(["a 2"])),
        (json!({"since": times[1]}), json!(["a 3", "a 2"])),
        (json!({"until": times[1]}), json!(["a 1"])),
        (json!({"since": times[1], "until": times[2].replace('Z', "+00:00")}), json!(["a 2"])),
        (
            json!({"since": "1900-01-01T08:00:00+08:00", "until": "9999-01-01T00:00:00Z"}),
            json!(["a 3", "a 2", "a 1"]),
        ),
    ] {
        for user in [&doctor, &admin] {
            let request = merge_json(json!({"query": "a", "limit": 1}), filter.clone());
            assert_eq!(pluck_field(find_events(user, request).await, "body"), expected, "{filter}");
        }
    }
}

#[tokio::test]
async fn page_is_full_although_redis_overrules_the_newest_matches() {
    let (fixture, users) = SearchFixture::start().await;
    let TestUsers { admin, patient, doctor, .. } = &users;
    patient.send_messages(build_batch("m", 12, "Cough")).await.assert_success();
    for id in ["reassigned", "erased"] {
        fixture.app.clock.advance(1);
        admin.with_conversation(id).open_conversation(json!({})).await.assert_status(201);
        patient
            .with_conversation(id)
            .send_messages(build_batch("m", 100, "Cough"))
            .await
            .assert_success();
    }
    fixture.app.run_sweep().await;
    admin.with_conversation("reassigned").reassign("doctor", "nurse").await.assert_success();
    admin.with_conversation("erased").erase_conversation().await.assert_status(204);
    for seq in 6..=12 {
        patient.retract_message(seq).await.assert_status(204);
    }

    let events = find_events(doctor, json!({"query": "cough", "limit": 2})).await;
    assert_eq!(pluck_field(events, "seq"), json!([13, 5, 4, 3, 2]));
}

#[tokio::test]
async fn page_has_20_results_by_default_and_at_most_100_or_about_1_mib() {
    let (fixture, TestUsers { patient, .. }) = SearchFixture::start().await;
    for prefix in ["a", "b"] {
        patient.send_messages(build_batch(prefix, 60, "Cough")).await.assert_success();
    }
    for index in 0..10 {
        let body = format!("large {}", "\u{1}".repeat(32_000));
        patient.send_messages(build_message(&index.to_string(), &body)).await.assert_success();
    }
    fixture.app.run_sweep().await;
    for (query, limit, expected_count) in
        [("cough", None, 20), ("cough", Some(5000), 100), ("large", None, 6)]
    {
        let page = search(&patient, json!({"query": query, "limit": limit})).await.assert_success();
        assert_eq!(page["results"].as_array().unwrap().len(), expected_count);
        assert!(page["next_page"].is_string());
    }
}

/// The tenant, the doctor and the patient are large, medium and small scopes, and the terms are common,
/// common only recently, and rare. Together they use every query strategy and the fallback.
#[tokio::test]
async fn large_tenant_returns_every_match_in_order_for_each_scope() {
    let (fixture, TestUsers { admin, patient, doctor, .. }) = SearchFixture::start().await;
    let seed = "
        INSERT INTO chat_rounds.conversations (tenant, id, incarnation, asker, responder, rounds_used, last_seq,
            opened_at, updated_at, expires_at, first_entry, writer_version)
        SELECT 'default', 'c' || n, n, CASE WHEN n % 100 = 0 THEN 'patient' ELSE 'p' || n END,
            CASE WHEN n % 4 = 1 THEN 'nurse' ELSE 'doctor' END, 0, 4, '2020-01-01', '2020-01-01', '2020-01-02', '{0,0}', 3
        FROM generate_series(1, 800) AS n;
        INSERT INTO chat_rounds.events (tenant, conversation, incarnation, seq, at, kind, sender, id, type, free, body)
        SELECT tenant, id, incarnation, seq, opened_at + (incarnation / 3) * interval '1 s', 'message', asker, seq, 'text', false,
            CASE WHEN (incarnation + seq) % 17 = 0 THEN '有点咳嗽' WHEN incarnation > 795 THEN '青霉素过敏'
                WHEN incarnation % 200 = 0 AND seq = 2 THEN 'Rare 支气管炎' ELSE '咳了嗽' END
        FROM chat_rounds.conversations, generate_series(2, 4) AS seq WHERE id <> 'consult';
        UPDATE chat_rounds.search_index_progress SET tokenizer_version = 0";
    fixture.postgres.execute_sql(seed).await;
    fixture.app.run_sweep().await;

    for (user, condition) in
        [(&admin, "true"), (&doctor, "responder = 'doctor'"), (&patient, "asker = 'patient'")]
    {
        for term in ["咳嗽", "霉", "气管炎", "rar", "痰"] {
            let oracle = format!(
                "SELECT conversation, seq FROM chat_rounds.events e JOIN chat_rounds.conversations c ON c.id = conversation \
                 WHERE {condition} AND body ILIKE '%{term}%' ORDER BY at DESC, conversation DESC, seq DESC"
            );
            let expected = fixture.postgres.query_rows(&oracle).await;
            assert_json_includes(
                find_events(user, json!({"query": term, "limit": 50})).await,
                json!(expected),
            );
        }
    }
}
