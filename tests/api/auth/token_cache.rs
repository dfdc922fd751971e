//! A token that was verified earlier is rejected as soon as a new verification would reject it.

use chat_rounds_tests::*;
use serde_json::json;

use crate::common::*;

#[tokio::test]
async fn cached_token_expires() {
    let (app, TestUsers { patient, .. }) = TestApp::start().await;
    let patient = patient.with_claim("exp", app.clock.now() / 1000 + 10);
    for _ in 0..2 {
        call_route(&patient, INBOX).await.assert_success();
    }
    app.clock.advance(71);
    call_route(&patient, INBOX).await.assert_error(401, "token_expired");
}

#[tokio::test]
async fn cached_token_is_rejected_once_a_fetch_shows_that_its_key_is_withdrawn() {
    let [old_key, new_key] = ["ES256", "ES256"].map(SigningKey::generate);
    for is_scheduled_refresh in [true, false] {
        let key_server = JwksServer::start(&[old_key.to_jwk()]).await;
        let settings = [("JWT_SECRET", ""), ("JWT_JWKS_URL", &key_server.url), ("JWT_ISSUER", "a")];
        let (app, users) = TestApp::with_settings(&settings).await;
        let patient = users.patient.with_claim("iss", "a");
        let cached_user = old_key.issue_token(&patient);
        for _ in 0..3 {
            call_route(&cached_user, INBOX).await.assert_success();
        }
        key_server.publish_keys(&[new_key.to_jwk()]);
        if is_scheduled_refresh {
            app.clock.advance(300);
        } else {
            call_route(&new_key.issue_token(&patient), INBOX).await.assert_success();
        }
        call_route(&cached_user, INBOX).await.assert_error(401, "unauthorized");
    }
}

#[tokio::test]
async fn future_auth_time_counts_once_it_has_arrived() {
    let (app, TestUsers { admin, patient, .. }) = TestApp::start().await;
    admin.update_policy(json!({"single_login": true})).await.assert_success();
    let patient = patient.with_claim("auth_time", app.clock.now() / 1000 + 100);
    call_route(&patient, INBOX).await.assert_error(401, "unauthorized");
    app.clock.advance(100);
    call_route(&patient, INBOX).await.assert_success();
}
