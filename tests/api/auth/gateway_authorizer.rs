//! `JWT_FROM_GATEWAY`: claims that API Gateway's JWT authorizer has verified.

use axum::http::Request;
use chat_rounds_tests::*;
use serde_json::json;

use crate::common::*;

#[tokio::test]
async fn only_claims_from_the_authorizer_are_trusted() {
    let redis = Redis::start().await;
    let env = redis.env().without("JWT_SECRET").with("JWT_FROM_GATEWAY", "true");
    let env = env.with("JWT_ISSUER", "issuer").with("JWT_AUDIENCE", "chat");
    let options = GatewayOptions { authorizer: true, ..Default::default() };
    let (with_authorizer, without_authorizer) =
        (Gateway::with_options(&env, options).await, Gateway::start(&env).await);
    let TestUsers { admin, patient, .. } = TestUsers::new(&with_authorizer.url).map(|user| {
        let user = user.with_claim("iss", "issuer").with_claim("aud", json!(["other", "chat"]));
        user.with_claim("tenant", 7).with_claim("auth_time", 1_700_000_000)
    });

    let admin = admin.with_claim("scope", json!(["openid", "chat-rounds/admin"]));
    admin.update_policy(json!({"single_login": true})).await.assert_success();
    admin.open_conversation(json!({"asker": 42})).await.assert_status(201);
    patient.with_claim("sub", 42).send_text("Hello").await.assert_success();
    call_route(&patient, FEED).await.assert_error(403, "forbidden");
    admin.with_claim("tenant", 8).get_conversation().await.assert_error(404, "not_found");

    let server = TestServer::start(&env).await;
    let wrong_claims = [
        admin.with_claim("iss", "other"),
        admin.with_claim("aud", "other"),
        admin.with_claim("aud", "not chat"),
        admin.with_claim("aud", json!(["not chat"])),
    ];
    for user in wrong_claims
        .into_iter()
        .chain([admin.with_url(&without_authorizer.url), admin.with_url(&server.url)])
    {
        user.get_conversation().await.assert_error(401, "unauthorized");
    }
}

#[tokio::test]
async fn nested_claim_is_resolved_only_from_the_token_that_the_authorizer_verified() {
    let redis = Redis::start().await;
    let env = redis.env().without("JWT_SECRET").with("JWT_FROM_GATEWAY", "true");
    let env = env.with("TENANT_CLAIM", "firebase.tenant");
    let options = GatewayOptions { authorizer: true, ..Default::default() };
    let gateway = Gateway::with_options(&env, options.clone()).await;
    let build_admin = |tenant| {
        let admin = TestUsers::new(&gateway.url).admin.with_claim("aud", "project");
        let email = ["a tenant:south"];
        admin.with_claim("firebase", json!({"identities": {"email": email}, "tenant": tenant}))
    };
    build_admin("north").open_conversation(json!({})).await.assert_status(201);
    build_admin("south").get_conversation().await.assert_error(404, "not_found");

    // The header holds a different token from the one that the authorizer verified.
    let build_authorization =
        |tenant| format!("Bearer {}", sign_token(&build_admin(tenant).claims));
    let request = Request::get(STATE.path).header("authorization", build_authorization("south"));
    let mut event = build_http_event(&request.body("").unwrap(), &options);
    event["headers"]["authorization"] = build_authorization("north").into();
    let response = Function::start("records", &env).await.invoke(&event).await.unwrap();
    assert_eq!(response["statusCode"], 401, "{response}");
}
