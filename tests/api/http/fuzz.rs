//! Arbitrary bytes in bodies, queries, paths and tokens get a well-formed response, never a panic.

use base64::prelude::*;
use chat_rounds_tests::*;
use percent_encoding::{NON_ALPHANUMERIC, percent_encode};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use serde_json::{Value, json};

use crate::common::*;

/// Asserts success or a well-formed 4xx. A panic would drop the connection or return 500.
#[track_caller]
fn assert_well_formed(response: TestResponse) {
    if !(200..300).contains(&response.status) {
        assert!((400..500).contains(&response.status) && !response.code().is_empty(), "{response}");
        let (status, code) = (response.status, response.code().to_owned());
        response.assert_error(status, &code);
    }
}

fn any_bytes() -> impl Strategy<Value = Vec<u8>> {
    let json_fragments =
        r#"([\[\]{}":,\\.eE0-9-]|\\ud8|\\u0000|null|1e999|99999999999999999999){0,12}"#;
    prop_oneof![
        prop::collection::vec(any::<u8>(), 0..64),
        json_fragments.prop_map(String::into_bytes)
    ]
}

/// A start index, the number of bytes to remove there, and the bytes to insert.
type Mutation = (Index, usize, Vec<u8>);

fn any_mutation() -> impl Strategy<Value = Mutation> {
    (any::<Index>(), prop_oneof![0..8_usize, Just(1000)], any_bytes())
}

fn apply_mutation(valid: &str, (index, removed_count, inserted): Mutation) -> Vec<u8> {
    let (mut bytes, start) = (valid.as_bytes().to_vec(), index.index(valid.len() + 1));
    bytes.splice(start..(start + removed_count).min(valid.len()), inserted);
    bytes
}

fn any_json() -> impl Strategy<Value = Value> {
    let boundary_values = [0, 1, u32::MAX.into(), 1 << 32, 1 << 53, i64::MAX as u64, u64::MAX];
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        select(boundary_values.to_vec()).prop_map(Value::from),
        any::<i64>().prop_map(Value::from),
        any::<f64>().prop_map(Value::from),
        "(?s).{0,12}".prop_map(Value::from),
    ];
    leaf.prop_recursive(3, 8, 3, |inner| {
        let fields = prop::collection::vec((".{0,4}", inner.clone()), 0..3);
        prop_oneof![
            prop::collection::vec(inner, 0..3).prop_map(Value::from),
            fields.prop_map(Value::from_iter)
        ]
    })
}

/// Empties Redis and opens `consult`. Returns a caller who is both an admin and the asker, and so
/// passes the permission check of every route.
async fn reset_and_get_caller(app: &TestApp, users: &TestUsers) -> User {
    app.redis.run_on_all_nodes("FLUSHALL").await;
    users.admin.open_conversation(json!({})).await.assert_status(201);
    users.admin.with_id("patient")
}

#[test]
fn mutated_body_gets_a_well_formed_response() {
    let routes = select(&[OPEN, SEND, GRANT, READ, CLOSE, SET_POLICY][..]);
    run_property_test(
        600,
        (routes, any_mutation()),
        async |_, users, (Route { method, path, body }, mutation)| {
            assert_well_formed(
                users
                    .admin
                    .with_id("patient")
                    .call_raw(method, path, apply_mutation(body, mutation))
                    .await,
            );
        },
    );
}

#[test]
fn arbitrary_field_value_gets_a_well_formed_response() {
    let fields = [
        (
            OPEN,
            "asker rounds ttl_seconds answer_within_seconds messages_per_turn metadata unlimited",
        ),
        (SEND, "to from conversation messages"),
        (GRANT, "id rounds extend_seconds"),
        (READ, "up_to"),
        (
            SET_POLICY,
            "rounds messages_per_turn responder_grant_limit retention_seconds bytes_per_day",
        ),
    ];
    let fields =
        fields.iter().flat_map(|(route, names)| names.split(' ').map(|name| (*route, name)));
    let case = (select(fields.collect::<Vec<_>>()), any_json());
    run_property_test(300, case, async |app, users, ((route, field), value)| {
        let Route { method, path, body } = route;
        let caller = reset_and_get_caller(app, users).await;
        let path = if method == "PUT" { "/v1/conversations/new" } else { path };
        assert_well_formed(
            caller
                .call(method, path, merge_json(body.parse().unwrap(), json!({field: value})))
                .await,
        );
        assert_well_formed(
            caller.send_messages(json!([{"id": "m", "data": {"any": value}, "free": false}])).await,
        );
        for route in [FEED, LIST, POLICY] {
            call_route(&caller, route).await.assert_success();
        }
    });
}

#[test]
fn mutated_cursor_query_or_path_gets_a_well_formed_response() {
    let templates = [
        "/v1/inbox?after=*",
        "/v1/feed?after=*",
        "/v1/inbox?limit=*",
        "/v1/conversations?page=*",
        "/v1/conversations?user=*",
        "/v1/conversations?*",
        "/v1/conversations/consult/events?after=*",
        "/v1/conversations/consult/events?before=*",
        "/v1/conversations/*",
        "/v1/conversations/*/events",
        "/v1/*",
    ];
    run_property_test(
        400,
        (select(templates.to_vec()), any_mutation()),
        async |app, users, (template, mutation)| {
            let caller = reset_and_get_caller(app, users).await;
            caller.drain_inbox().await;
            let valid = if template.ends_with("x?after=*") { caller.cursor() } else { "1".into() };
            let encoded =
                percent_encode(&apply_mutation(&valid, mutation), NON_ALPHANUMERIC).to_string();
            assert_well_formed(caller.get(&template.replace('*', &encoded)).await);
        },
    );
}

#[test]
fn arbitrary_claim_gets_a_well_formed_response_and_mutated_token_is_unauthorized() {
    let claims = select(&["sub", "exp", "nbf", "tenant", "scope", "auth_time", "aud", "iss"][..]);
    run_property_test(
        300,
        (any_mutation(), claims, any_json()),
        async |_, users, (mutation, claim, value)| {
            users.admin.update_policy(json!({"single_login": true})).await.assert_success();
            let patient = users.patient.with_claim("auth_time", 1);
            assert_well_formed(call_route(&patient.with_claim(claim, value), INBOX).await);

            let token = sign_token(&patient.claims);
            let mut mutated_token = apply_mutation(&token, mutation.clone());
            mutated_token.retain(|byte| *byte > b' ' && *byte != 0x7f);
            let jwt_header =
                BASE64_URL_SAFE_NO_PAD.encode(apply_mutation(r#"{"alg":"HS256"}"#, mutation));
            let with_mutated_header = jwt_header + &token[token.find('.').unwrap()..];
            for candidate in [mutated_token, with_mutated_header.into()]
                .iter()
                .filter(|candidate| **candidate != token.as_bytes())
            {
                let request = patient.with_token(None).build_request("GET", INBOX.path);
                let request =
                    request.header("authorization", [b"Bearer ", &candidate[..]].concat());
                patient.send_request(request).await.assert_error(401, "unauthorized");
            }
        },
    );
}
