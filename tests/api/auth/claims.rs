//! Validation of claims, and the settings that name them.

use chat_rounds_tests::*;
use serde_json::json;

use crate::common::*;

#[tokio::test]
async fn claims_are_validated_with_60_seconds_of_leeway() {
    let settings = [("JWT_ISSUER", "issuer"), ("JWT_AUDIENCE", "chat"), ("TENANT_CLAIM", "org")];
    let (app, TestUsers { admin, .. }) = TestApp::with_settings(&settings).await;
    let admin = admin.with_claim("iss", "issuer").with_claim("aud", "chat").with_claim("org", "7");
    admin.open_conversation(json!({})).await.assert_status(201);
    let now = app.clock.now() / 1000;

    let accepted = json!([
        ["exp", now - 59],
        ["exp", now as f64 + 0.5],
        ["nbf", now + 5],
        ["nbf", now + 59],
        ["iat", now + 5],
        ["aud", ["other", "chat"]],
        ["org", 7],
        ["tenant", "ignored"],
        ["sub", u64::MAX],
        ["scope", "openid chat-rounds/admin email"],
        ["scope", ["openid", "chat-rounds/admin"]],
    ]);
    let unauthorized = json!([
        ["exp", null],
        ["exp", "soon"],
        ["nbf", now + 61],
        ["nbf", now + 600],
        ["sub", null],
        ["sub", ""],
        ["sub", "a\nb"],
        ["sub", 1.5],
        ["sub", ["backend"]],
        ["iss", null],
        ["iss", "other"],
        ["aud", null],
        ["aud", "other"],
        ["aud", []],
        ["aud", "not chat"],
        ["aud", "[chat]"],
        ["aud", ["not chat"]],
        ["org", null],
        ["org", ""],
        ["org", "a}b"],
        ["org", ["7"]],
    ]);
    let expired = json!([["exp", now - 61], ["exp", now - 600]]);
    let without_access = json!([
        ["scope", null],
        ["scope", "chat-rounds/administrator"],
        ["scope", "x/chat-rounds/admin"],
        ["scope", "admin"],
        ["scope", ["not chat-rounds/admin"]],
        ["org", "8"],
    ]);
    for (cases, code) in [
        (accepted, ""),
        (unauthorized, "unauthorized"),
        (expired, "token_expired"),
        (without_access, "not_found"),
    ] {
        for case in cases.as_array().unwrap() {
            let response = admin
                .with_claim(case[0].as_str().unwrap(), case[1].clone())
                .get_conversation()
                .await;
            assert_eq!(
                (response.code(), response.status == 200),
                (code, code.is_empty()),
                "{case}: {response}"
            );
        }
    }
}

/// A Cognito access token has `client_id` and no `aud`.
#[tokio::test]
async fn any_configured_audience_matches_aud_or_client_id_when_aud_is_absent() {
    let (_app, TestUsers { patient, .. }) =
        TestApp::with_settings(&[("JWT_AUDIENCE", "web, phone")]).await;
    for (aud, client_id, status) in [
        (Some("phone"), None, 200),
        (None, Some("web"), 200),
        (None, Some("other"), 401),
        (Some("other"), Some("web"), 401),
    ] {
        call_route(&patient.with_claim("aud", aud).with_claim("client_id", client_id), INBOX)
            .await
            .assert_status(status);
    }
}

#[tokio::test]
async fn token_with_aud_is_rejected_when_jwt_audience_is_unset() {
    let (_app, TestUsers { patient, .. }) = TestApp::start().await;
    call_route(&patient.with_claim("iss", "anyone"), INBOX).await.assert_success();
    for audience in [json!("billing"), json!(["billing"]), json!(7)] {
        let response = call_route(&patient.with_claim("aud", audience), INBOX).await;
        assert!(response.assert_error(401, "unauthorized").contains("JWT_AUDIENCE"));
    }
}

#[tokio::test]
async fn scopes_are_read_from_scope_and_scp_unless_scope_claim_is_set() {
    const ADMIN: &str = "chat-rounds/admin";
    let redis = Redis::start().await;
    for (scope_claim, claim, value, status) in [
        ("", "scp", json!([ADMIN]), 200),
        ("", "scp", json!("openid chat-rounds/admin"), 200),
        ("", "roles", json!([ADMIN]), 403),
        ("roles", "roles", json!([ADMIN]), 200),
        ("roles", "scope", json!(ADMIN), 403),
        ("roles", "scp", json!(ADMIN), 403),
        ("a.b.roles", "a", json!({"b": {"roles": [ADMIN]}}), 200),
        ("a.b.roles", "a", json!({"b": ADMIN}), 403),
        ("https://a.example/roles", "https://a.example/roles", json!([ADMIN]), 200),
        ("https://a.example/app.roles", "https://a.example/app", json!({"roles": ADMIN}), 200),
    ] {
        let server = TestServer::start(&redis.env().with("SCOPE_CLAIM", scope_claim)).await;
        let patient = TestUsers::new(&server.url).patient;
        call_route(&patient.with_claim(claim, value), FEED).await.assert_status(status);
    }
}

#[tokio::test]
async fn claim_with_a_dotted_name_takes_precedence_over_a_nested_path() {
    let (_app, TestUsers { admin, .. }) =
        TestApp::with_settings(&[("TENANT_CLAIM", "org.id")]).await;
    let with_nested_claim = admin.with_claim("org", json!({"id": "north"}));
    with_nested_claim.open_conversation(json!({})).await.assert_status(201);
    admin.with_claim("org.id", "north").get_conversation().await.assert_success();
    with_nested_claim
        .with_claim("org.id", "south")
        .get_conversation()
        .await
        .assert_error(404, "not_found");
}
