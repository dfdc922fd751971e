//! Properties of every response: headers, CORS, 404 and 405.

use chat_rounds_tests::*;
use serde_json::json;

use crate::common::*;

const ALLOWED_ORIGIN: &str = "https://app.example.com";

#[test]
fn sample_requests_cover_every_authenticated_route() {
    let covered: Vec<_> =
        ROUTES.iter().map(|route| Operation::find(route.method, route.path).unwrap()).collect();
    for operation in ROUTING_TABLE.iter().filter(|operation| operation.requires_token) {
        assert!(covered.contains(&operation), "add {operation:?} to ROUTES");
    }
}

#[tokio::test]
async fn unknown_path_or_method_returns_a_problem_response() {
    let (_app, TestUsers { admin, .. }) = TestApp::start().await;
    for path in ["/v1", "/v2/inbox", "/v1/conversations/consult/messages"] {
        admin.get(path).await.assert_error(404, "not_found");
    }
    for (route, allowed_method) in
        [(Route::new("GET", SEND.path, ""), "POST"), (Route::new("POST", OPEN.path, ""), "PUT")]
    {
        let response = call_route(&admin, route).await;
        assert!(response.header("allow").contains(allowed_method), "{response:?}");
        response.assert_error(405, "method_not_allowed");
    }
}

#[tokio::test]
async fn every_response_has_no_store_and_a_unique_request_id() {
    let (_app, TestUsers { admin, patient, .. }) = TestApp::start().await;
    let mut request_ids = std::collections::BTreeSet::from([String::new()]);
    for &route in ROUTES {
        let subtype = if route.path == TRANSCRIPT.path { "fhir+json" } else { "json" };
        for response in [call_route(&admin, route).await, call_route(&patient, route).await] {
            assert_eq!(response.header("cache-control"), "no-store", "{response}");
            assert!(request_ids.insert(response.header("x-request-id").into()), "{response}");
            assert!(
                response.status > 201
                    || response.header("content-type")
                        == format!("application/{subtype}; charset=utf-8"),
                "{response}"
            );
        }
    }
}

async fn call_from_origin(origin: &str, user: &User, route: Route) -> TestResponse {
    let Route { method, path, body } = route;
    let request = user.build_request(method, path).header("origin", origin).body(body);
    let preflight_headers = [("method", "PATCH"), ("headers", "authorization,content-type")];
    let request = preflight_headers
        .iter()
        .filter(|_| method == "OPTIONS")
        .fold(request, |request, (name, value)| {
            request.header(format!("access-control-request-{name}"), *value)
        });
    user.send_request(request).await
}

#[tokio::test]
async fn cors_headers_are_set_only_for_allowed_origins_and_also_on_errors() {
    let origins = format!("https://other.example.com, {ALLOWED_ORIGIN}");
    let (_app, TestUsers { admin, patient, .. }) =
        TestApp::with_settings(&[("CORS_ORIGINS", &origins)]).await;
    let anonymous = patient.with_token(None);

    let preflight =
        call_from_origin(ALLOWED_ORIGIN, &anonymous, Route::new("OPTIONS", POLICY.path, "")).await;
    assert_eq!(preflight.header("access-control-allow-origin"), ALLOWED_ORIGIN);
    assert!(preflight.header("access-control-allow-methods").contains("PATCH"));
    assert!(preflight.header("access-control-allow-headers").contains("authorization"));
    preflight.assert_success();

    admin.open_conversation(json!({"rounds": 1})).await.assert_status(201);
    admin.update_policy(json!({"messages_per_minute": 1})).await.assert_success();
    patient.send_text("The one message of this minute").await.assert_success();
    for (user, route, status) in [
        (&patient, STATE, 200),
        (&anonymous, STATE, 401),
        (&patient, Route::new("GET", "/nowhere", ""), 404),
        (&admin, OPEN, 409),
        (&patient, SEND, 429),
    ] {
        let response = call_from_origin(ALLOWED_ORIGIN, user, route).await;
        assert_eq!(response.header("access-control-allow-origin"), ALLOWED_ORIGIN, "{response}");
        assert!(
            response.header("access-control-expose-headers").contains("retry-after"),
            "{response:?}"
        );
        response.assert_status(status);
    }

    let (_wildcard_app, users) = TestApp::with_settings(&[("CORS_ORIGINS", "*")]).await;
    assert_eq!(
        call_from_origin(ALLOWED_ORIGIN, &users.patient, INBOX)
            .await
            .header("access-control-allow-origin"),
        "*"
    );
    let (_default_app, users) = TestApp::start().await;
    for (origin, user) in
        [("https://app.example.com.example.org", &patient), (ALLOWED_ORIGIN, &users.patient)]
    {
        assert_eq!(
            call_from_origin(origin, user, INBOX).await.header("access-control-allow-origin"),
            ""
        );
    }
}
