//! `GET` and `PATCH /v1/policy`

use chat_rounds_tests::*;
use serde_json::json;

use crate::common::*;

#[tokio::test]
async fn patch_updates_only_the_given_fields_of_one_tenant() {
    let (_app, TestUsers { admin, .. }) = TestApp::start().await;
    let defaults = json!({
        "rounds": 6, "ttl_seconds": 172_800, "answer_within_seconds": 0, "messages_per_turn": 0,
        "share_presence": false, "responder_grant_limit": 0, "retention_seconds": 0,
        "single_login": false, "messages_per_minute": 600, "bytes_per_day": 10_485_760,
        "remind_before_seconds": 0, "read_bytes_per_minute": 67_108_864,
        "file_bytes_per_day": 209_715_200,
    });
    let mut policy = defaults.clone();
    assert_eq!(admin.update_policy(json!({"rounds": null})).await.assert_success(), policy);

    for (field, default) in defaults.as_object().unwrap() {
        policy[field] = default.as_u64().map_or(json!(true), |number| json!(number + 1));
        assert_eq!(
            admin.update_policy(json!({field: policy[field]})).await.assert_success(),
            policy
        );
    }
    assert_invalid_request(admin.update_policy(json!({"rounds": 1, "ttl": 5})).await, "ttl");
    assert_eq!(call_route(&admin, POLICY).await.assert_success(), policy);
    assert_eq!(
        call_route(&admin.with_claim("tenant", "other"), POLICY).await.assert_success(),
        defaults
    );
}

#[tokio::test]
async fn policy_terms_are_defaults_for_new_conversations_only() {
    let (app, users) = TestApp::with_conversation(json!({})).await;
    let terms = json!({"rounds": 2, "ttl_seconds": 500, "answer_within_seconds": 60, "messages_per_turn": 1});
    users.admin.update_policy(terms).await.assert_success();
    users.admin.with_conversation("new").open_conversation(json!({})).await.assert_status(201);
    let overrides = json!({"answer_within_seconds": 0, "messages_per_turn": 0});
    users.admin.with_conversation("own").open_conversation(overrides).await.assert_status(201);

    for (id, rounds, seconds, code) in
        [("consult", 6, 48 * HOUR, ""), ("new", 2, 60, "turn_full"), ("own", 2, 500, "")]
    {
        let patient = users.patient.with_conversation(id);
        assert_eq!(patient.send_messages(build_batch("m", 2, "Hello")).await.code(), code, "{id}");
        patient.get_conversation().await.assert_json_includes(
            json!({"rounds": rounds, "expires_at": app.clock.format_after(seconds)}),
        );
    }
}
