//! Pages and cursors.

use chat_rounds_tests::*;
use serde_json::{Value, json};

use crate::common::*;

#[tokio::test]
async fn pages_are_in_write_order_and_can_be_read_again() {
    let (_app, TestUsers { admin, patient, doctor, .. }) =
        TestApp::with_conversation(json!({})).await;
    admin.with_conversation("other").open_conversation(json!({})).await.assert_status(201);
    patient.with_conversation("other").send_text("One").await.assert_success();
    patient.send_text("Two").await.assert_success();
    doctor.with_conversation("other").send_text("Three").await.assert_success();

    for (user, path) in [(&doctor, "/v1/inbox"), (&admin, "/v1/feed")] {
        let assert_next_page = async |previous_page: &Value, expected| {
            let cursor = previous_page["cursor"].as_str().unwrap_or_default();
            assert!(cursor.chars().all(|c| c.is_ascii_alphanumeric() || "-_.~".contains(c)));
            user.get(&format!("{path}?limit=3&after={cursor}")).await.assert_json_includes(expected)
        };
        let events =
            json!([{"conversation": "consult"}, {"conversation": "other"}, {"body": "One"}]);
        let first_page =
            json!({"events": events, "more": true, "reset": false, "retry_after_ms": 0});
        let first_page = assert_next_page(&json!({}), first_page).await;
        let second_page = json!({"events": [{"body": "Two"}, {"body": "Three"}], "more": false});
        let second_page = assert_next_page(&first_page, second_page).await;
        assert_next_page(&first_page, second_page.clone()).await;
        assert_next_page(
            &second_page,
            json!({"events": [], "cursor": second_page["cursor"], "reset": false}),
        )
        .await;
    }
}

#[tokio::test]
async fn page_size_defaults_to_100_and_is_capped_at_500() {
    let (_app, TestUsers { admin, patient, .. }) = TestApp::with_conversation(json!({})).await;
    for prefix in ["a", "b", "c", "d", "e"] {
        patient.send_messages(build_batch(prefix, 100, "Hello")).await.assert_success();
    }
    for path in ["/v1/inbox", "/v1/feed", "/v1/conversations/consult/events"] {
        let reader = admin.with_id("patient");
        for (limit, expected_count) in
            [("", 100), ("1", 1), ("500", 500), ("501", 500), ("50000", 500)]
        {
            let page = reader
                .get(&format!("{path}?limit={limit}"))
                .await
                .assert_json_includes(json!({"more": true}));
            assert_eq!(page["events"].as_array().unwrap().len(), expected_count, "{path} {limit}");
        }
    }
    assert_eq!(
        pluck_field(patient.get_inbox_events().await, "seq"),
        json!((1..=501).collect::<Vec<_>>())
    );
}

#[tokio::test]
async fn history_pages_in_both_directions_are_in_seq_order() {
    let (_app, TestUsers { patient, .. }) = TestApp::with_conversation(json!({})).await;
    patient.send_messages(build_batch("m", 5, "Hello")).await.assert_success();
    for (query, seqs, more) in [
        ("", json!([1, 2, 3, 4, 5, 6]), false),
        ("after=0&limit=2", json!([1, 2]), true),
        ("after=4&limit=2", json!([5, 6]), false),
        ("after=6", json!([]), false),
        ("after=9007199254740991", json!([]), false),
        ("before=6&limit=2", json!([4, 5]), true),
        ("before=3&limit=2", json!([1, 2]), false),
        ("before=1", json!([]), false),
        ("before=999&limit=1", json!([6]), true),
    ] {
        let page = patient
            .get(&patient.conversation_path(&format!("/events?{query}")))
            .await
            .assert_success();
        assert_eq!(
            (pluck_field(&page["events"], "seq"), &page["more"]),
            (seqs, &json!(more)),
            "{query}"
        );
    }
}

#[tokio::test]
async fn cursor_advances_over_erased_events() {
    let (_app, TestUsers { admin, patient, .. }) = TestApp::with_conversation(json!({})).await;
    patient.send_messages(build_batch("m", 20, "Hello")).await.assert_success();
    admin.erase_conversation().await.assert_status(204);

    let (mut cursor, mut kinds) = (String::new(), Vec::new());
    while kinds.len() < 2 {
        let page = patient.get(&format!("/v1/inbox?limit=3&after={cursor}")).await.assert_success();
        assert_ne!(page["cursor"], json!(cursor));
        cursor = page["cursor"].as_str().unwrap().into();
        kinds.extend(page["events"].as_array().unwrap().iter().map(|event| event["kind"].clone()));
    }
    assert_eq!(kinds, ["closed", "erased"]);
}

#[tokio::test]
async fn one_poll_skips_a_bounded_number_of_erased_events() {
    let (_app, TestUsers { admin, patient, .. }) = TestApp::with_conversation(json!({})).await;
    admin.update_policy(json!({"messages_per_minute": 10_000})).await.assert_success();
    for index in 0..30 {
        patient
            .send_messages(build_batch(&format!("{index}-"), 100, "Hello"))
            .await
            .assert_success();
    }
    admin.erase_conversation().await.assert_status(204);
    patient
        .poll_inbox(0)
        .await
        .assert_json_includes(json!({"events": [], "more": true, "retry_after_ms": 0}));
    assert_eq!(pluck_field(patient.drain_inbox().await, "kind"), json!(["closed", "erased"]));
}

#[tokio::test]
async fn unknown_cursor_causes_a_reset_and_malformed_cursor_is_rejected() {
    let (app, TestUsers { admin, patient, stranger, .. }) =
        TestApp::with_conversation(json!({})).await;
    patient.drain_inbox().await;
    let with_foreign_cursor = stranger.get(&format!("/v1/inbox?after={}", patient.cursor())).await;
    with_foreign_cursor.assert_json_includes(json!({"events": [], "reset": true}));

    app.redis.run_on_all_nodes("FLUSHALL").await;
    admin.with_conversation("after-the-wipe").open_conversation(json!({})).await.assert_status(201);
    patient.poll_inbox(0).await.assert_json_includes(
        json!({"events": [{"conversation": "after-the-wipe"}], "reset": true}),
    );
    patient.poll_inbox(0).await.assert_json_includes(json!({"events": [], "reset": false}));

    for cursor in
        ["0", "1", "undefined", "null", "$", "1700000000000-0x", &patient.cursor().repeat(2)]
    {
        patient.get(&format!("/v1/inbox?after={cursor}")).await.assert_error(400, "invalid_cursor");
        admin.get(&format!("/v1/feed?after={cursor}")).await.assert_error(400, "invalid_cursor");
    }
}

#[tokio::test]
async fn cursor_of_an_empty_stream_resets_when_later_events_are_deleted() {
    let (app, users) = TestApp::start().await;
    for (tenant, is_wiped) in [("retained", false), ("wiped", true)] {
        let TestUsers { admin, patient, doctor, .. } = users.with_tenant(tenant);
        enable_retention(&admin).await;
        let mut polls = Vec::new();
        for (user, cursor_route, poll_route) in
            [(&admin, FEED, FEED), (&patient, INBOX, INBOX), (&doctor, LIST, INBOX)]
        {
            let cursor = call_route(user, cursor_route).await.assert_success()["cursor"].take();
            polls.push((user, format!("{}?after={}", poll_route.path, cursor.as_str().unwrap())));
        }
        admin.open_conversation(json!({})).await.assert_status(201);
        admin.close_conversation().await.assert_success();
        for (user, path) in &polls {
            user.get(path).await.assert_json_includes(json!({"events": [{}, {}], "reset": false}));
        }

        if is_wiped {
            app.redis.run_on_all_nodes("FLUSHALL").await;
        }
        advance_and_sweep(&app, 31 * DAY).await;
        for (user, path) in &polls {
            user.get(path).await.assert_json_includes(json!({"events": [], "reset": true}));
        }
    }
}
