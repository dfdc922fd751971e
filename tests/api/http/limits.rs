//! Each input limit, tested at its value, at its value plus one, and at 100 times its value.

use chat_rounds_tests::*;
use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use crate::common::*;

const KIB: usize = 1024;
const MAX_REQUEST_BYTES: usize = 256 * KIB;
const YEAR: usize = 366 * DAY as usize;

const INVALID: (u16, &str) = (400, "invalid_request");
const TOO_LARGE: (u16, &str) = (413, "too_large");
const UNAUTHORIZED: (u16, &str) = (401, "unauthorized");

/// Asserts that `send_request(limit)` succeeds and that larger values fail with `expected_error`,
/// whose detail names `field` and `limit`.
async fn assert_limit(
    field: &str,
    limit: usize,
    expected_error: (u16, &str),
    send_request: impl AsyncFn(usize) -> TestResponse,
) {
    let (status, code) = expected_error;
    send_request(limit).await.assert_success();
    let detail = send_request(limit + 1).await.assert_error(status, code).replace(',', "");
    let formatted_limits = [limit.to_string(), format!("{} KiB", limit as f64 / 1024.0)];
    assert!(detail.contains(field), "expected `{field}` in detail: {detail}");
    assert!(
        formatted_limits.iter().any(|formatted| detail.contains(formatted)),
        "expected {limit} in detail: {detail}"
    );
    let detail = send_request(limit * 100).await.assert_error(status, code);
    assert!(detail.len() < 400, "the detail echoes the input: {detail}");
}

/// Builds a string of `byte_count` bytes that ends in a four-byte character.
fn build_text(byte_count: usize) -> String {
    "x".repeat(byte_count - 4) + "😷"
}

fn build_object_of_size(byte_count: usize) -> String {
    json!({"a": build_text(byte_count - r#"{"a":""}"#.len())}).to_string()
}

/// Builds the JSON as a string, because a `Value` this deep would overflow the stack.
fn build_object_of_depth(depth: usize) -> String {
    format!(r#"{{"a":{}"[{{"{}}}"#, "[".repeat(depth - 1), "]".repeat(depth - 1))
}

/// Starts the Lambda functions behind a gateway that reads the whole request. A server that rejects
/// an oversized request early resets the connection, and the client can lose the response.
async fn start_functions() -> (Redis, Gateway, TestUsers) {
    let redis = Redis::start().await;
    let gateway = Gateway::start(&redis.env()).await;
    let users = TestUsers::new(&gateway.url);
    users.admin.open_conversation(json!({})).await.assert_status(201);
    (redis, gateway, users)
}

#[tokio::test]
async fn id_length_limits_are_enforced() {
    let (_redis, _gateway, TestUsers { admin, patient, .. }) = start_functions().await;
    for role in ["asker", "responder"] {
        assert_limit(role, 256, INVALID, async |size| {
            admin.with_conversation(role).open_conversation(json!({role: build_text(size)})).await
        })
        .await;
    }
    assert_limit("to", 256, INVALID, async |size| {
        admin.send_direct(&build_text(size), "Hello").await
    })
    .await;
    assert_limit("id", 256, INVALID, async |size| {
        patient.send_messages(build_message(&build_text(size), "Hello")).await
    })
    .await;
    assert_limit("id", 256, INVALID, async |size| {
        admin.grant_rounds(json!({"id": build_text(size), "rounds": 1})).await
    })
    .await;
    assert_limit("id", 128, INVALID, async |size| {
        admin.with_conversation(&"c".repeat(size)).open_conversation(json!({})).await
    })
    .await;
    let build_typed_message =
        |size| json!([{"id": "typed", "body": "Hello", "type": "t".repeat(size)}]);
    assert_limit("type", 64, INVALID, async |size| {
        patient.send_messages(build_typed_message(size)).await
    })
    .await;
    assert_limit("sub", 256, UNAUTHORIZED, async |size| {
        call_route(&patient.with_id(&build_text(size)), INBOX).await
    })
    .await;
    let build_tenant_user = |size| patient.with_claim("tenant", "t".repeat(size));
    assert_limit("tenant", 64, UNAUTHORIZED, async |size| {
        call_route(&build_tenant_user(size), INBOX).await
    })
    .await;
}

#[tokio::test]
async fn size_and_depth_limits_are_enforced() {
    let (_redis, _gateway, TestUsers { admin, patient, .. }) = start_functions().await;
    assert_limit("body", 32 * KIB, TOO_LARGE, async |size| {
        patient.send_text(&build_text(size)).await
    })
    .await;
    assert_eq!(patient.get_history().await.pop().unwrap()["body"], build_text(32 * KIB));
    assert_limit("messages", 100, TOO_LARGE, async |size| {
        patient.send_messages(build_batch("m", size, "x")).await
    })
    .await;
    let pad_body = |size| SEND.body.to_owned() + &" ".repeat(size - SEND.body.len());
    // 100 times this limit exceeds what API Gateway and Lambda accept.
    let cap_size = |size: usize| size.min(5 << 20);
    assert_limit("request", MAX_REQUEST_BYTES, TOO_LARGE, async |size| {
        patient.call_raw("POST", SEND.path, pad_body(cap_size(size))).await
    })
    .await;

    for (limit, build_object) in
        [(8 * KIB, build_object_of_size as fn(_) -> _), (32, build_object_of_depth)]
    {
        assert_limit("data", limit, TOO_LARGE, async |size| {
            let fields = format!(r#""data":{}"#, build_object(size));
            send_raw_message(&patient, &size.to_string(), &fields).await
        })
        .await;
        assert_limit("metadata", limit, TOO_LARGE, async |size| {
            let terms = OPEN.body.replace('}', &format!(r#","metadata":{}}}"#, build_object(size)));
            admin.call_raw("PUT", &format!("/v1/conversations/{size}"), terms).await
        })
        .await;
    }
}

#[tokio::test]
async fn harness_rejects_an_oversized_request_before_reading_its_body() {
    let (app, TestUsers { patient, .. }) = TestApp::start().await;
    let (declared_size, token) = (100 * MAX_REQUEST_BYTES, sign_token(&patient.claims));
    let body_over_limit = " ".repeat(MAX_REQUEST_BYTES + 1);
    for framing in [
        format!("content-length: {declared_size}\r\n\r\n"),
        format!("transfer-encoding: chunked\r\n\r\n{declared_size:x}\r\n{body_over_limit}"),
    ] {
        let address = app.url.trim_start_matches("http://");
        let mut socket = tokio::net::TcpStream::connect(address).await.unwrap();
        let head =
            format!("POST /v1/messages HTTP/1.1\r\nhost: test\r\nauthorization: Bearer {token}");
        socket.write_all(format!("{head}\r\n{framing}").as_bytes()).await.unwrap();
        let mut status_line = [0; 12];
        socket.read_exact(&mut status_line).await.unwrap();
        assert_eq!(String::from_utf8_lossy(&status_line), "HTTP/1.1 413");
    }
}

#[tokio::test]
async fn numeric_range_limits_are_enforced() {
    let (_app, TestUsers { admin, patient, .. }) = TestApp::with_conversation(json!({})).await;
    let terms = [
        ("rounds", 10_000),
        ("ttl_seconds", YEAR),
        ("answer_within_seconds", YEAR),
        ("messages_per_turn", 10_000),
        ("remind_before_seconds", YEAR),
    ];
    for (field, max) in terms {
        assert_limit(field, max, INVALID, async |value| {
            admin.with_conversation(field).open_conversation(json!({field: value})).await
        })
        .await;
    }
    for (field, max) in [("rounds", 10_000), ("extend_seconds", YEAR)] {
        assert_limit(field, max, INVALID, async |value| {
            admin.grant_rounds(json!({"id": field, field: value})).await
        })
        .await;
    }
    let policy_only = [
        ("messages_per_minute", 10_usize.pow(12)),
        ("bytes_per_day", 10_usize.pow(12)),
        ("read_bytes_per_minute", 10_usize.pow(12)),
        ("retention_seconds", YEAR),
        ("responder_grant_limit", 10_000),
    ];
    for (field, max) in terms.into_iter().chain(policy_only) {
        assert_limit(field, max, INVALID, async |value| {
            admin.update_policy(json!({field: value})).await
        })
        .await;
        assert_eq!(call_route(&admin, POLICY).await.assert_success()[field], max);
    }
    patient
        .send_text("The largest policy still works")
        .await
        .assert_json_includes(json!({"rounds_left": 10_006}));

    for field in ["ttl_seconds", "messages_per_minute", "bytes_per_day", "read_bytes_per_minute"] {
        assert_invalid_request(admin.update_policy(json!({field: 0})).await, field);
        admin.update_policy(json!({field: 1})).await.assert_success();
    }
}

/// JSON escapes a control character to six bytes and a quote to two, and Lambda's response envelope
/// escapes the page again.
#[tokio::test]
async fn largest_page_with_worst_case_escaping_fits_a_lambda_response() {
    let (_redis, _gateway, users) = start_functions().await;
    let quotes = json!({"a": "\"".repeat(4 * KIB - 4)});
    let admin = users.admin.with_id("doctor");
    for (index, character) in ["\u{1}"; 20].into_iter().chain(["\""; 40]).enumerate() {
        let worst_case_messages = json!([{"id": index, "body": character.repeat(32 * KIB), "data": quotes, "free": true}]);
        admin.send_on_behalf_of(&users.patient, worst_case_messages.clone()).await.assert_success();
        if index < 30 {
            let TestUsers { admin, patient, .. } = users.with_conversation(&index.to_string());
            admin.open_conversation(json!({"metadata": quotes})).await.assert_status(201);
            admin.send_on_behalf_of(&patient, worst_case_messages).await.assert_success();
        }
    }

    let forward_paths =
        [INBOX, FEED, HISTORY, LIST].map(|Route { path, .. }| format!("{path}?limit=500"));
    for path in forward_paths.into_iter().chain([format!("{}?limit=500&before=999", HISTORY.path)])
    {
        // Like Lambda, `Function` fails a response over 6 MB.
        let response = admin.get(&path).await;
        let size = response.text.len();
        assert!((512 * KIB..1400 * KIB).contains(&size), "{size} bytes: {response}");
        assert!(
            response.json["more"] == true || response.json["next_page"].is_string(),
            "{response}"
        );
    }
    assert_eq!(admin.get_history().await.len(), 61);
}
