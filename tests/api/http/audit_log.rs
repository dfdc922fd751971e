//! Each request from an admin or a reader, and each read of a record, writes an audit log line.

use chat_rounds_tests::*;
use serde_json::{Value, json};

use crate::common::*;

/// The routes that are audited whoever calls them.
const RECORD_READS: &[Route] = &[HISTORY, DOWNLOAD, SEARCH, TRANSCRIPT];

fn stop_and_get_audit_lines(mut harness: Harness) -> Vec<Value> {
    harness.process.stop(Signal::TERM);
    let log = harness.process.read_output();
    let lines = log.lines().filter_map(|line| line.parse::<Value>().ok());
    lines.filter(|line| line["audit"] == true).collect()
}

async fn start_harness(log_level: &str, redis: &Redis) -> (Harness, TestUsers) {
    let harness = Harness::start(&redis.env().with("LOG_LEVEL", log_level)).await;
    let users = TestUsers::new(&harness.url).with_tenant("north");
    (harness, users)
}

#[tokio::test]
async fn every_route_audits_admins_and_readers_at_log_level_error() {
    let redis = Redis::start().await;
    let (harness, TestUsers { admin, patient, .. }) = start_harness("error", &redis).await;
    let mut expected = Vec::new();
    for &route @ Route { path, body, .. } in ROUTES {
        let response = call_route(&patient, route).await;
        if RECORD_READS.iter().any(|read| (read.method, read.path) == (route.method, path)) {
            expected
                .push(json!({"request_id": response.header("x-request-id"), "caller": "patient"}));
        }
        for caller in [&admin, &admin.with_id("support").as_reader()] {
            let response = call_route(caller, route).await;
            let mut line = json!({
                "request_id": response.header("x-request-id"), "status": response.status,
                "tenant": "north", "caller": caller.id,
            });
            let is_in_body = body.contains(r#""consult""#) && response.status != 403;
            if path.contains("/consult") || is_in_body {
                line["conversation"] = "consult".into();
            }
            expected.push(line);
        }
    }
    assert_json_includes(stop_and_get_audit_lines(harness), expected.into());
}

#[tokio::test]
async fn audit_line_names_the_accessed_records_and_omits_message_text() {
    let redis = Redis::start().await;
    let (harness, TestUsers { admin, patient, .. }) = start_harness("info", &redis).await;
    admin.open_conversation(json!({})).await.assert_status(201);
    admin
        .send_on_behalf_of(&patient, json!([{"id": "m", "body": "private", "free": false}]))
        .await
        .assert_success();
    admin.get("/v1/conversations?user=a%22%7D+b").await.assert_success();
    admin.send_direct("doctor", "private").await.assert_success();

    let lines = stop_and_get_audit_lines(harness);
    assert!(!json!(lines).to_string().contains("private"));
    let expected = json!([
        {"conversation": "consult"},
        {"conversation": "consult", "user": "patient"},
        {"user": "a\"} b"},
        {"to": "doctor"},
    ]);
    assert_json_includes(lines, expected);
}

#[tokio::test]
async fn cancelled_request_is_audited_unless_log_level_is_off() {
    for (log_level, expected_count) in [("warn", 1), ("off", 0)] {
        let redis = Redis::start().await;
        let (harness, TestUsers { admin, .. }) = start_harness(log_level, &redis).await;
        tokio::select! {
            response = admin.get("/v1/feed?wait=25") => panic!("{response}"),
            () = redis.wait_for_blocked_clients(1) => {}
        }
        admin.with_token(None).get("/healthz").await.assert_success();
        assert_eq!(stop_and_get_audit_lines(harness).len(), expected_count);
    }
}

#[tokio::test]
async fn reads_of_a_history_or_a_file_are_audited_for_every_user() {
    let redis = Redis::start().await;
    let (harness, TestUsers { admin, patient, doctor, stranger }) =
        start_harness("warn", &redis).await;
    admin.open_conversation(json!({})).await.assert_status(201);
    let file_id = patient.send_file(&TestFile::photo()).await;
    doctor.get_history().await;
    doctor.get_download_url(&file_id).await.assert_success();
    call_route(&stranger, HISTORY).await.assert_error(404, "not_found");

    let expected = json!([
        {"caller": "backend"},
        {"tenant": "north", "caller": "doctor", "conversation": "consult", "status": 200},
        {"caller": "doctor", "conversation": "consult", "file": file_id, "status": 200},
        {"caller": "stranger", "conversation": "consult", "status": 404},
    ]);
    assert_json_includes(stop_and_get_audit_lines(harness), expected);
}
