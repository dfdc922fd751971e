//! The scope `chat-rounds/read`, on every route of the routing table.

use chat_rounds_tests::*;
use futures_util::future::join_all;
use serde_json::json;

use crate::common::*;

/// Three `POST` routes only read: a socket only receives events, and the others take a JSON body.
fn is_read_only(route: &Route) -> bool {
    route.method == "GET" || [TICKET.path, SEARCH.path, TRANSCRIPT.path].contains(&route.path)
}

async fn start_with_one_round() -> (TestApp, TestUsers) {
    let (app, users) = TestApp::with_conversation(json!({"metadata": {"order": 78}})).await;
    users.admin.update_policy(json!({"responder_grant_limit": 1})).await.assert_success();
    complete_round(&users).await;
    (app, users)
}

async fn count_redis_writes(redis: &Redis) -> Vec<u64> {
    join_all(redis.nodes.iter().map(|node| node.get_info_field("rdb_changes_since_last_save")))
        .await
}

#[tokio::test]
async fn reader_gets_the_same_responses_as_an_admin_and_changes_no_state() {
    let (_app, TestUsers { admin, patient, .. }) = start_with_one_round().await;
    let take_snapshot = async || {
        (
            admin.get_feed_events().await,
            admin.get_conversation().await.assert_success(),
            patient.get_conversation().await.assert_success(),
        )
    };
    let before = take_snapshot().await;

    let tenant_list_paths =
        ["?user=patient", "?all=true"].map(|query| format!("{}{query}", LIST.path));
    let paths =
        ROUTES.iter().filter(|route| route.method == "GET").map(|route| route.path.to_owned());
    for path in paths.chain(tenant_list_paths) {
        let (actual, expected) = (admin.as_reader().get(&path).await, admin.get(&path).await);
        assert_ne!(actual.status, 403, "{actual}");
        assert_eq!((actual.status, actual.json), (expected.status, expected.json), "{path}");
    }
    assert_eq!(admin.as_reader().get_history().await.len(), 3);
    assert_eq!(take_snapshot().await, before);

    let other_tenant_reader = admin.as_reader().with_claim("tenant", "elsewhere");
    other_tenant_reader.get_conversation().await.assert_error(404, "not_found");
    assert_json_includes(other_tenant_reader.get_feed_events().await, json!([]));
}

#[tokio::test]
async fn reader_cannot_write_even_as_a_participant() {
    let (app, users) = start_with_one_round().await;
    let reader_with_direct_scope =
        users.patient.with_claim("scope", "chat-rounds/direct chat-rounds/read");
    let readers = [&users.admin, &users.patient, &users.doctor].map(User::as_reader);
    let writes_before = count_redis_writes(&app.redis).await;

    for reader in readers.iter().chain([&reader_with_direct_scope]) {
        for &route in ROUTES.iter().filter(|route| !is_read_only(route)) {
            call_route(reader, route).await.assert_error(403, "forbidden");
        }
        reader.send_direct("stranger", "Hello").await.assert_error(403, "forbidden");
    }
    assert_eq!(count_redis_writes(&app.redis).await, writes_before);

    users.patient.send_text("This one is stored").await.assert_success();
    assert_ne!(count_redis_writes(&app.redis).await, writes_before);
}
