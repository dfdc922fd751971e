//! Each route, called by each kind of principal.

use chat_rounds_tests::*;
use serde_json::json;

use crate::common::*;

const SEND_FROM: Route = Route::new(
    "POST",
    "/v1/messages",
    r#"{"from":"patient","to":"doctor","conversation":"consult",
        "messages":[{"id":"f","body":"Hello","free":false}]}"#,
);
const LIST_OF_USER: Route = Route::new("GET", "/v1/conversations?user=patient", "");

/// The columns are: admin, asker, responder, a non-participant with the direct scope, and the
/// asker's and the admin's ids in another tenant.
const EXPECTED_STATUSES: &[(Route, [u16; 6])] = &[
    (SEND, [403, 200, 400, 404, 404, 404]),
    (SEND_FROM, [200, 403, 403, 403, 403, 404]),
    (GRANT, [200, 403, 200, 404, 404, 404]),
    (READ, [403, 200, 200, 404, 404, 404]),
    (TYPING, [403, 204, 204, 404, 404, 404]),
    (TICKET, [200, 200, 200, 200, 200, 200]),
    (STATE, [200, 200, 200, 404, 404, 404]),
    (HISTORY, [200, 200, 200, 404, 404, 404]),
    (TRANSCRIPT, [200, 200, 200, 404, 404, 404]),
    (RETRACT, [204, 204, 403, 404, 404, 404]),
    (NOTICE, [200, 403, 403, 403, 403, 404]),
    (NOTE, [200, 403, 403, 403, 403, 404]),
    (CLAIM, [204, 403, 403, 403, 403, 204]),
    (LIST_QUEUES, [200, 200, 200, 200, 200, 200]),
    (CLOSE, [200, 200, 200, 404, 404, 404]),
    (ASSIGN, [409, 403, 403, 403, 403, 404]),
    (LIST, [200, 200, 200, 200, 200, 200]),
    (LIST_OF_USER, [200, 403, 403, 403, 403, 200]),
    (INBOX, [200, 200, 200, 200, 200, 200]),
    (FEED, [200, 403, 403, 403, 403, 200]),
    (POLICY, [200, 403, 403, 403, 403, 200]),
    (SET_POLICY, [200, 403, 403, 403, 403, 200]),
    (OPEN, [200, 403, 403, 403, 403, 201]),
    (ERASE, [204, 403, 403, 403, 403, 204]),
];

#[tokio::test]
async fn each_route_returns_the_expected_status_for_each_principal() {
    let (_app, users) = TestApp::with_conversation(json!({})).await;
    users.admin.update_policy(json!({"responder_grant_limit": 1})).await.assert_success();
    let (non_participant, other_tenant) =
        (users.stranger.with_direct_scope(), users.with_tenant("elsewhere"));
    let callers = [
        &users.admin,
        &users.patient,
        &users.doctor,
        &non_participant,
        &other_tenant.patient,
        &other_tenant.admin,
    ];

    for &(route, expected) in EXPECTED_STATUSES {
        let mut responses = Vec::new();
        for caller in callers {
            responses.push(call_route(caller, route).await);
        }
        let actual: Vec<_> = responses.iter().map(|response| response.status).collect();
        assert_eq!(actual, expected, "{route:?}");
        for response in responses {
            match response.status {
                403 => drop(response.assert_error(403, "forbidden")),
                404 => drop(response.assert_error(404, "not_found")),
                _ => {}
            }
        }
    }
}

#[tokio::test]
async fn every_route_except_the_health_check_requires_a_valid_token() {
    let (_app, TestUsers { admin, .. }) = TestApp::with_conversation(json!({})).await;
    for &route in ROUTES {
        call_route(&admin.with_token(None), route).await.assert_error(401, "unauthorized");
        call_route(&admin.with_token(Some("not.a.token")), route)
            .await
            .assert_error(401, "unauthorized");
        call_route(&admin.with_claim("exp", 1), route).await.assert_error(401, "token_expired");
    }
    admin.with_token(None).get("/healthz").await.assert_status(200);
    assert_eq!(admin.get_feed_events().await.len(), 1);
}

#[tokio::test]
async fn non_participant_gets_the_same_404_whether_or_not_the_conversation_exists() {
    let (_app, TestUsers { admin, stranger, .. }) = TestApp::start().await;
    let collect_errors = async || {
        let mut errors = Vec::new();
        for route in [SEND, GRANT, READ, TYPING, RETRACT, CLOSE, STATE, HISTORY] {
            errors.push(call_route(&stranger, route).await.assert_status(404));
        }
        errors.push(stranger.mark_read(99).await.assert_status(404));
        errors
    };
    let before = collect_errors().await;
    admin.open_conversation(json!({})).await.assert_status(201);
    assert_eq!(collect_errors().await, before);
    admin.close_conversation().await.assert_success();
    assert_eq!(collect_errors().await, before);
}
