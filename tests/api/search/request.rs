//! Invalid requests, limits, failures and logs.

use std::time::Instant;

use super::*;

#[tokio::test]
async fn invalid_request_is_rejected_with_the_field_and_limit() {
    let (_fixture, TestUsers { patient, .. }) = SearchFixture::start().await;
    for (fields, expected_detail) in [
        (json!({"query": null}), "query"),
        (json!({"query": " \n"}), "blank"),
        (json!({"query": "咳".repeat(257)}), "256 characters"),
        (json!({"query": "a ".repeat(17)}), "16 terms"),
        (json!({"since": "2027-01-01"}), "since"),
        (json!({"until": "2027-01-01T00:00:00"}), "offset"),
        (json!({"limit": 0}), "limit"),
        (json!({"asker": ""}), "asker"),
    ] {
        let response = search(&patient, merge_json(json!({"query": "a"}), fields)).await;
        assert_invalid_request(response, expected_detail);
    }
    search(&patient, json!({"query": "a", "page": "2"})).await.assert_error(400, "invalid_cursor");
    for query in ["咳".repeat(256), "a ".repeat(16)] {
        search(&patient, json!({"query": query})).await.assert_success();
    }
}

#[tokio::test]
async fn search_is_not_found_without_an_archive() {
    let (_app, TestUsers { patient, .. }) = TestApp::start().await;
    let detail = search(&patient, json!({"query": "-"})).await.assert_error(404, "not_found");
    assert!(detail.contains("ARCHIVE_URL"), "{detail}");
}

#[tokio::test]
async fn search_without_results_draws_on_the_read_quota() {
    let (_fixture, TestUsers { admin, patient, doctor, .. }) = SearchFixture::start().await;
    admin.update_policy(json!({"read_bytes_per_minute": 1 << 20})).await.assert_success();
    for _ in 0..4 {
        call_route(&patient, SEARCH).await.assert_success();
    }
    let detail = call_route(&patient, SEARCH).await.assert_error(429, "rate_limited");
    assert!(detail.contains("read_bytes_per_minute"), "{detail}");
    call_route(&doctor, SEARCH).await.assert_success();
}

#[tokio::test]
async fn blocked_search_times_out_and_no_log_line_has_the_query() {
    let (fixture, users) = SearchFixture::start().await;
    users.patient.send_text("Syphilis").await.assert_success();
    fixture.app.run_sweep().await;
    let env = fixture.app.redis.env().with("ARCHIVE_URL", fixture.postgres.url());
    let gateway = Gateway::start(&env.with("LOG_LEVEL", "trace")).await;
    let reader = users.stranger.as_reader().with_url(&gateway.url);
    let request = json!({"query": "syphilis", "asker": "patient"});
    assert_eq!(find_events(&reader, request.clone()).await.len(), 1);
    search(&reader, json!({"query": ["syphilis"]})).await.assert_error(400, "invalid_request");

    let _lock_holder =
        fixture.postgres.execute_sql("BEGIN; LOCK chat_rounds.search_documents").await;
    let started_at = Instant::now();
    search(&reader, request).await.assert_error(503, "unavailable");
    assert!(started_at.elapsed().as_secs() < 9);

    let log = gateway.map_idle_instances(|_, function| function.process.read_output()).concat();
    assert!(!log.to_lowercase().contains("syphilis"), "{log}");
    let audit_line =
        log.lines().map(|line| line.parse::<Value>().unwrap()).find(|line| line["audit"] == true);
    assert_json_includes(
        audit_line,
        json!({"caller": "stranger", "user": "patient", "status": 200}),
    );
}
