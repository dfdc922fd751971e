//! `JWT_JWKS_URL`: keys that an identity provider publishes, rotates and withdraws.

use chat_rounds_tests::*;
use futures_util::future::join_all;
use serde_json::json;

use crate::common::*;

const ISSUER: &str = "provider";
const JWKS_REFRESH_SECONDS: u64 = 300;

/// Starts a test app that trusts `key_server`. Also returns a user whose claims a key has yet to
/// sign.
async fn start_with_jwks(key_server: &JwksServer) -> (TestApp, User) {
    let settings = [("JWT_SECRET", ""), ("JWT_JWKS_URL", &key_server.url), ("JWT_ISSUER", ISSUER)];
    let (app, users) = TestApp::with_settings(&settings).await;
    (app, users.patient.with_claim("iss", ISSUER))
}

#[tokio::test]
async fn new_key_is_accepted_immediately_and_withdrawn_key_is_rejected_after_refresh() {
    let [old_key, new_key] = ["ES256", "EdDSA"].map(SigningKey::generate);
    let key_server = JwksServer::start(&[old_key.to_jwk()]).await;
    let (app, patient) = start_with_jwks(&key_server).await;
    let (old_key_user, new_key_user) =
        (old_key.issue_token(&patient), new_key.issue_token(&patient));
    for response in join_all((0..20).map(|_| call_route(&old_key_user, INBOX))).await {
        response.assert_success();
    }
    assert_eq!(key_server.request_count(), 1);

    key_server.publish_keys(&[old_key.to_jwk(), new_key.to_jwk()]);
    call_route(&new_key_user, INBOX).await.assert_success();
    key_server.publish_keys(&[new_key.to_jwk()]);
    app.clock.advance(JWKS_REFRESH_SECONDS);
    call_route(&old_key_user, INBOX).await.assert_error(401, "unauthorized");
    call_route(&new_key_user, INBOX).await.assert_success();
    assert_eq!(key_server.request_count(), 3);
}

#[tokio::test]
async fn unknown_key_ids_cause_at_most_one_fetch_in_5_seconds() {
    let key = SigningKey::generate("ES256");
    let key_server = JwksServer::start(&[key.to_jwk()]).await;
    let (app, patient) = start_with_jwks(&key_server).await;
    for expected_fetch_count in 1..=2 {
        for id in 0..20 {
            let unknown_key_user = key.with_key_id(Some(&id.to_string())).issue_token(&patient);
            assert!(
                call_route(&unknown_key_user, INBOX)
                    .await
                    .assert_error(401, "unauthorized")
                    .contains("kid")
            );
        }
        call_route(&key.issue_token(&patient), INBOX).await.assert_success();
        assert_eq!(key_server.request_count(), expected_fetch_count);
        app.clock.advance(5);
    }
}

#[tokio::test]
async fn jwks_outage_fails_only_tokens_with_an_uncached_key() {
    let [cached_key, uncached_key] = ["ES256", "ES256"].map(SigningKey::generate);
    let key_server = JwksServer::start(&[cached_key.to_jwk()]).await;
    let (app, patient) = start_with_jwks(&key_server).await;
    call_route(&cached_key.issue_token(&patient), INBOX).await.assert_success();

    let oversized_jwks = json!({"keys": [], "padding": "x".repeat(1 << 20)}).to_string();
    for (status, body) in
        [(500, r#"{"keys": []}"#), (200, "<html>"), (200, "{}"), (200, &oversized_jwks)]
    {
        key_server.set_response(status, body);
        app.clock.advance(DAY);
        let fetches_before = key_server.request_count();
        for _ in 0..3 {
            call_route(&cached_key.issue_token(&patient), INBOX).await.assert_success();
            call_route(&uncached_key.issue_token(&patient), INBOX)
                .await
                .assert_error(503, "unavailable");
        }
        assert_eq!(
            key_server.request_count() - fetches_before,
            2,
            "expected one fetch for the refresh and one for the unknown key"
        );
    }

    key_server.publish_keys(&[uncached_key.to_jwk()]);
    app.clock.advance(5);
    call_route(&uncached_key.issue_token(&patient), INBOX).await.assert_success();
}

#[tokio::test]
async fn unresponsive_jwks_endpoint_delays_only_the_refreshing_request() {
    let key = SigningKey::generate("ES256");
    let key_server = JwksServer::start(&[key.to_jwk()]).await;
    let (app, patient) = start_with_jwks(&key_server).await;
    let patient = key.issue_token(&patient);
    call_route(&patient, INBOX).await.assert_success();

    key_server.stop_responding();
    app.clock.advance(JWKS_REFRESH_SECONDS);
    let mut refreshing_request = Box::pin(call_route(&patient, INBOX));
    let other_request = async {
        wait_until("the refresh starts", async || (key_server.request_count() == 2).then_some(()))
            .await;
        call_route(&patient, INBOX).await
    };
    tokio::select! {
        response = other_request => drop(response.assert_success()),
        response = &mut refreshing_request => panic!("the other request waited for {response}"),
    }
    refreshing_request.await.assert_success();
}

#[tokio::test]
async fn only_public_signing_keys_are_used_and_only_with_their_own_algorithm() {
    let [signing_key, encryption_key, unlisted_key] =
        ["RS256", "ES256", "ES256"].map(SigningKey::generate);
    let symmetric_key = SigningKey::from_secret("HS256", JWT_SECRET).with_key_id(Some("secret"));
    let key_server = JwksServer::start(&[
        json!({"kty": "AKP", "alg": "ML-DSA-44", "kid": "new-kind", "pub": "AA"}),
        json!({"kty": "RSA", "kid": 7}),
        merge_json(encryption_key.to_jwk(), json!({"use": "enc"})),
        symmetric_key.to_jwk(),
        signing_key.to_jwk(),
    ])
    .await;
    let (_app, patient) = start_with_jwks(&key_server).await;
    for key in [&signing_key, &signing_key.with_key_id(None)] {
        call_route(&key.issue_token(&patient), INBOX).await.assert_success();
    }

    let mut other_algorithm = signing_key.clone();
    other_algorithm.header.alg = "PS256".parse().unwrap();
    let key_id = signing_key.header.kid.as_deref();
    let public_as_secret =
        SigningKey::from_secret("HS256", &signing_key.public_pem).with_key_id(key_id);
    for key in [
        encryption_key,
        symmetric_key,
        other_algorithm,
        unlisted_key.with_key_id(key_id),
        public_as_secret,
    ] {
        call_route(&key.issue_token(&patient), INBOX).await.assert_error(401, "unauthorized");
    }
}

#[tokio::test]
async fn functions_fetch_keys_from_loopback_without_a_proxy() {
    let (redis, key, unused_port) =
        (Redis::start().await, SigningKey::generate("RS256"), Port::reserve());
    let key_server = JwksServer::start(&[key.to_jwk()]).await;
    let env = redis.env().without("JWT_SECRET").with("JWT_JWKS_URL", &key_server.url);
    let proxy_url = format!("http://{}", unused_port.address());
    let env =
        env.with("JWT_ISSUER", ISSUER).with("ALL_PROXY", &proxy_url).with("HTTPS_PROXY", proxy_url);
    let gateway = Gateway::start(&env.with("NO_PROXY", "")).await;
    let users =
        TestUsers::new(&gateway.url).map(|user| key.issue_token(&user.with_claim("iss", ISSUER)));
    users.admin.open_conversation(json!({"rounds": 2})).await.assert_status(201);
    assert_eq!(complete_round(&users).await, 1);
    assert_eq!(users.patient.get_inbox_events().await.len(), 3);
}
