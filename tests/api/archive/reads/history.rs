//! An archived conversation reads as it did from Redis.

use super::*;

/// Writes events of every kind to `consult`, and closes it with `nurse` as its responder.
async fn write_every_event_kind(app: &TestApp, users: &TestUsers) {
    let TestUsers { admin, patient, doctor, .. } = users;
    for body in EDGE_CASE_BODIES {
        app.clock.advance(1);
        patient.send_text(body).await.assert_success();
    }
    let fields = format!(r#""type":"form","body":"Form","data":{EDGE_CASE_DATA}"#);
    send_raw_message(patient, "form", &fields).await.assert_success();
    doctor.mark_read(4).await.assert_success();
    app.clock.advance(1);
    let answer = doctor.send_text("500 mg").await.assert_success();
    let answer_seq = &answer["messages"][0]["seq"];
    let correction =
        json!([{"id": "fix", "body": "50 mg", "replaces": answer_seq, "invites_reply": true}]);
    doctor.send_messages(correction).await.assert_success();
    patient.mark_read(answer_seq.as_u64().unwrap() + 2).await.assert_success();
    admin
        .grant_rounds(json!({"id": "order", "rounds": 2, "extend_seconds": 60}))
        .await
        .assert_success();
    admin
        .post_notice(json!({"id": "n", "author": "bot", "body": "Notice", "data": {"a": 1}}))
        .await
        .assert_success();
    admin
        .assign_conversation(json!({"id": "q", "replaces": "doctor", "queue": "skin"}))
        .await
        .assert_success();
    app.clock.advance(1);
    admin
        .send_on_behalf_of(patient, json!([{"id": "queued", "body": "Anyone?", "free": false}]))
        .await
        .assert_success();
    admin.assign_conversation(json!({"id": "a", "responder": "nurse"})).await.assert_success();
    let nurse = doctor.with_id("nurse");
    nurse
        .call(
            "POST",
            &nurse.conversation_path("/notes"),
            json!({"id": "note", "body": "Not for the asker"}),
        )
        .await
        .assert_success();
    patient.close_conversation().await.assert_success();
}

/// Returns each reader's overview, and the exact text of their pages in both directions.
async fn read_as_each_role(users: &TestUsers) -> Vec<(Value, Vec<String>)> {
    let (nurse, reader) = (users.doctor.with_id("nurse"), users.stranger.as_reader());
    let mut responses = Vec::new();
    for user in [&users.admin, &reader, &users.patient, &nurse] {
        let mut pages = Vec::new();
        for query in [
            "",
            "limit=3",
            "after=3&limit=4",
            "before=9&limit=3",
            "before=99",
            "after=2&before=6",
            "after=99",
        ] {
            let request =
                user.build_request("GET", &user.conversation_path(&format!("/events?{query}")));
            let response = request.send().await.unwrap();
            assert_eq!(response.status(), 200, "{query}");
            pages.push(response.text().await.unwrap());
        }
        responses.push((user.get_conversation().await.assert_success(), pages));
    }
    responses
}

#[tokio::test]
async fn archived_conversation_has_the_same_json_with_and_without_its_state_column() {
    let (postgres, app, users) = start_with_archive().await;
    write_every_event_kind(&app, &users).await;
    let mut expected = read_as_each_role(&users).await;
    for (overview, _) in &mut expected {
        assert_eq!(std::mem::replace(&mut overview["archived"], true.into()), false);
        for participant in overview["participants"].as_object_mut().unwrap().values_mut() {
            participant["unread"] = 0.into();
        }
    }

    expire_and_purge(&app).await;
    assert_eq!(read_as_each_role(&users).await, expected);
    postgres.execute_sql("UPDATE chat_rounds.conversations SET state = NULL").await;
    assert_eq!(read_as_each_role(&users).await, expected);

    // The former responder, an outsider, and the same user in another tenant.
    for user in [&users.doctor, &users.stranger, &users.with_tenant("other").patient] {
        assert_unreadable(user).await;
    }
}

#[tokio::test]
async fn archived_conversation_rejects_writes() {
    let (_postgres, app, TestUsers { admin, patient, .. }) = start_with_archive().await;
    patient.send_text("A question").await.assert_success();
    close_and_purge(&app, &admin).await;
    patient.get_conversation().await.assert_json_includes(json!({"archived": true}));
    patient.send_text("Too late").await.assert_error(404, "not_found");
    patient.mark_read(1).await.assert_error(404, "not_found");
    admin.retract_message(2).await.assert_error(404, "not_found");
}

#[tokio::test]
async fn reused_id_gives_each_caller_the_latest_conversation_that_they_may_read() {
    let (_postgres, app, TestUsers { admin, patient, doctor, stranger }) =
        start_with_archive().await;
    patient.send_text("First").await.assert_success();
    close_and_purge(&app, &admin).await;
    admin.open_conversation(json!({"asker": "stranger"})).await.assert_status(201);
    stranger.send_text("Second").await.assert_success();

    for is_second_archived in [false, true] {
        for (user, body) in
            [(&patient, "First"), (&stranger, "Second"), (&doctor, "Second"), (&admin, "Second")]
        {
            assert_eq!(user.get_history().await[1]["body"], body);
            let expected = json!({"last_message": {"body": body}, "archived": is_second_archived || body == "First"});
            user.get_conversation().await.assert_json_includes(expected.clone());
            if user.id != admin.id {
                assert_json_includes(list_all_pages(user, "limit=1").await, json!([expected]));
            }
        }
        if !is_second_archived {
            close_and_purge(&app, &admin).await;
        }
    }
}

#[tokio::test]
async fn direct_history_continues_into_the_trimmed_events() {
    let (_postgres, app, users) = start_with_archive().await;
    let TestUsers { patient, doctor, .. } = start_direct_conversation(&users).await;
    doctor.send_messages(build_batch("old", 4, "Old")).await.assert_success();
    app.clock.advance(RETENTION - 60);
    patient.send_messages(build_batch("new", 3, "New")).await.assert_success();
    let mut expected_pages = Vec::new();
    for query in [
        "",
        "limit=4",
        "after=3&limit=4",
        "after=5",
        "before=99&limit=3",
        "before=99&limit=5",
        "before=6",
        "before=1",
    ] {
        let path = patient.conversation_path(&format!("/events?{query}"));
        expected_pages.push((patient.get(&path).await.assert_success(), path));
    }

    advance_and_sweep(&app, 120).await;
    assert!(!app.redis.contains_text("Old").await);
    for (expected, path) in expected_pages {
        assert_eq!(patient.get(&path).await.assert_success(), expected, "{path}");
    }
    patient.get_conversation().await.assert_json_includes(json!({"archived": false}));
}

#[tokio::test]
async fn page_of_large_messages_is_bounded_in_bytes() {
    let (_postgres, app, TestUsers { admin, patient, .. }) = start_with_archive().await;
    for batch in 0..8 {
        let messages = build_batch(&format!("{batch}-"), 6, &"x".repeat(30_000));
        patient.send_messages(messages).await.assert_success();
    }
    close_and_purge(&app, &admin).await;

    let page = patient.get(&patient.conversation_path("/events")).await.assert_success();
    assert!(page["more"] == true && page.to_string().len() < 1_100_000);
    assert_eq!(pluck_field(patient.get_history().await, "seq"), Value::from_iter(1..=50));
}

#[tokio::test]
async fn events_that_share_a_seq_stay_on_one_page() {
    let (postgres, app, TestUsers { admin, patient, .. }) = start_with_archive().await;
    patient.send_text("Before the restore").await.assert_success();
    close_and_purge(&app, &admin).await;
    let insert_duplicate_seq = "INSERT INTO chat_rounds.events (tenant, conversation, incarnation, seq, at, kind, sender, id, body, free)
        SELECT tenant, conversation, incarnation, seq, at + '1 ms', kind, sender, 'later', 'After the restore', free
        FROM chat_rounds.events WHERE seq = 2";
    postgres.execute_sql(insert_duplicate_seq).await;

    let page =
        patient.get(&patient.conversation_path("/events?after=1&limit=1")).await.assert_success();
    assert_eq!(
        pluck_field(&page["events"], "body"),
        json!(["Before the restore", "After the restore"])
    );
    assert_eq!(page["more"], true);
}

#[tokio::test]
async fn archive_reads_draw_on_the_read_quota() {
    let (_postgres, app, TestUsers { admin, patient, stranger, .. }) = start_with_archive().await;
    patient.send_messages(build_batch("m", 4, &"x".repeat(30_000))).await.assert_success();
    close_and_purge(&app, &admin).await;
    admin.update_policy(json!({"read_bytes_per_minute": 100_000})).await.assert_success();

    let path = patient.conversation_path("/events");
    patient.get(&path).await.assert_success();
    patient.get(&path).await.assert_error(429, "rate_limited");
    app.clock.advance(60);
    patient.get(&path).await.assert_success();

    // A 404 has cost a query too.
    let mut statuses = Vec::new();
    for _ in 0..30 {
        statuses.push(stranger.get(&path).await.code().to_owned());
    }
    statuses.dedup();
    assert_eq!(statuses, ["not_found", "rate_limited"]);
}

#[tokio::test]
async fn retraction_of_a_trimmed_direct_message_is_rejected() {
    let postgres = Postgres::start().await;
    let (app, users) = TestApp::with_settings(&[("ARCHIVE_URL", &postgres.url())]).await;
    users.admin.update_policy(json!({"retention_seconds": 60})).await.assert_success();
    let doctor = users.doctor.with_direct_scope();
    let id = doctor.send_direct("patient", "Old").await.assert_success()["conversation"].take();
    app.clock.advance(120);
    doctor.send_direct("patient", "Recent").await.assert_success();
    app.run_sweep().await;

    let doctor = doctor.with_conversation(id.as_str().unwrap());
    doctor.retract_message(1).await.assert_error(404, "not_found");
    doctor.retract_message(2).await.assert_status(204);
}
