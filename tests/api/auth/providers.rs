//! Tokens in each identity provider's format, under the settings that docs/tokens.md gives for it.

use chat_rounds_tests::*;
use serde_json::{Value, json};

use crate::common::*;

const ADMIN: &str = "chat-rounds/admin";

struct Provider {
    algorithm: &'static str,
    /// In addition to `JWT_JWKS_URL` and `JWT_ISSUER`.
    settings: &'static [(&'static str, &'static str)],
    user_claims: Value,
    /// Claims that the backend's token has in addition to `user_claims`.
    admin_claims: Value,
    /// Claims that a user can obtain without an administrator's approval.
    user_controlled_claims: Value,
}

/// Asserts that the backend can open a consultation, and that the user can send in it but cannot
/// obtain the admin scope.
async fn assert_provider_is_supported(provider: Provider) {
    let Provider { algorithm, settings, user_claims, admin_claims, user_controlled_claims } =
        provider;
    let key = SigningKey::generate(algorithm);
    // Entra's keys have no `alg`.
    let key_server =
        JwksServer::start(&[merge_json(key.to_jwk(), json!({"use": "sig", "alg": null}))]).await;
    let issuer = user_claims["iss"].as_str().unwrap();
    let common_settings =
        [("JWT_SECRET", ""), ("JWT_JWKS_URL", &key_server.url), ("JWT_ISSUER", issuer)];
    let (_app, users) = TestApp::with_settings(&[&common_settings, settings].concat()).await;
    let build_caller = |extra_claims: Value| {
        let mut caller = users.patient.clone();
        caller.claims = merge_json(merge_json(caller.claims, user_claims.clone()), extra_claims);
        key.issue_token(&caller)
    };

    let backend = build_caller(merge_json(admin_claims, json!({"sub": "backend"})));
    backend.open_conversation(json!({"asker": user_claims["sub"]})).await.assert_status(201);
    build_caller(json!({})).send_text("Hello").await.assert_success();
    call_route(&build_caller(user_controlled_claims), FEED).await.assert_error(403, "forbidden");
    build_caller(json!({"aud": "another-app"}))
        .get_conversation()
        .await
        .assert_error(401, "unauthorized");
}

#[tokio::test]
async fn cognito_tokens_are_supported() {
    assert_provider_is_supported(Provider {
        algorithm: "RS256",
        settings: &[("JWT_AUDIENCE", "web-client,backend-client")],
        user_claims: json!({
            "iss": "https://cognito-idp.us-east-1.amazonaws.com/us-east-1_pool",
            "sub": "84b8f4a8-5011-70d2-6f3c-0c1d2e3f4a5b", "client_id": "web-client",
            "token_use": "access", "scope": "aws.cognito.signin.user.admin",
        }),
        admin_claims: json!({"client_id": "backend-client", "scope": ADMIN}),
        user_controlled_claims: json!({"custom:scope": ADMIN}),
    })
    .await;
}

#[tokio::test]
async fn auth0_tokens_are_supported() {
    assert_provider_is_supported(Provider {
        algorithm: "RS256",
        settings: &[("JWT_AUDIENCE", "https://chat.example"), ("SCOPE_CLAIM", "permissions")],
        user_claims: json!({
            "iss": "https://clinic.eu.auth0.com/", "sub": "google-oauth2|1047", "scope": "openid",
            "aud": ["https://chat.example", "https://clinic.eu.auth0.com/userinfo"],
            "permissions": [],
        }),
        admin_claims: json!({"gty": "client-credentials", "permissions": [ADMIN]}),
        user_controlled_claims: json!({"scope": ADMIN}),
    })
    .await;
}

#[tokio::test]
async fn okta_tokens_are_supported() {
    assert_provider_is_supported(Provider {
        algorithm: "RS256",
        settings: &[("JWT_AUDIENCE", "api://chat")],
        user_claims: json!({
            "iss": "https://clinic.okta.com/oauth2/default", "aud": "api://chat", "ver": 1,
            "sub": "patient@example.com", "uid": "00u1", "cid": "0oa1", "scp": ["openid"],
        }),
        admin_claims: json!({"scp": [ADMIN]}),
        user_controlled_claims: json!({"scp": ["openid", "profile", "email"]}),
    })
    .await;
}

#[tokio::test]
async fn entra_tokens_are_supported() {
    assert_provider_is_supported(Provider {
        algorithm: "RS256",
        settings: &[("JWT_AUDIENCE", "6e1f-api"), ("SCOPE_CLAIM", "roles")],
        user_claims: json!({
            "iss": "https://login.microsoftonline.com/72aa-directory/v2.0", "aud": "6e1f-api",
            "sub": "Qm9i_pairwise-Id", "tid": "72aa-directory", "scp": "access_as_user",
        }),
        admin_claims: json!({"scp": null, "roles": [ADMIN]}),
        user_controlled_claims: json!({"scp": "access_as_user chat-rounds/admin"}),
    })
    .await;
}

#[tokio::test]
async fn keycloak_tokens_are_supported() {
    assert_provider_is_supported(Provider {
        algorithm: "RS256",
        settings: &[("JWT_AUDIENCE", "chat"), ("SCOPE_CLAIM", "resource_access.chat.roles")],
        user_claims: json!({
            "iss": "https://login.example/realms/clinic", "aud": ["chat", "account"],
            "sub": "f1c0a7e2-33d1-4c55-9a41-5b6c7d8e9f00", "scope": "openid profile",
            "resource_access": {"account": {"roles": ["manage-account"]}},
        }),
        admin_claims: json!({"resource_access": {"chat": {"roles": [ADMIN]}}}),
        user_controlled_claims: json!({"scope": "openid chat-rounds/admin"}),
    })
    .await;
}

#[tokio::test]
async fn firebase_tokens_are_supported() {
    assert_provider_is_supported(Provider {
        algorithm: "RS256",
        settings: &[("JWT_AUDIENCE", "clinic-app"), ("TENANT_CLAIM", "firebase.tenant")],
        user_claims: json!({
            "iss": "https://securetoken.google.com/clinic-app", "aud": "clinic-app",
            "sub": "hV3kq9ZtYbN2", "auth_time": 1_700_000_000,
            "firebase": {"identities": {}, "sign_in_provider": "password", "tenant": "north-x1y2"},
        }),
        admin_claims: json!({"scope": ADMIN}),
        user_controlled_claims: json!({"name": ADMIN}),
    })
    .await;
}

#[tokio::test]
async fn supabase_tokens_are_supported() {
    assert_provider_is_supported(Provider {
        algorithm: "ES256",
        settings: &[("JWT_AUDIENCE", "authenticated"), ("SCOPE_CLAIM", "app_metadata.scope")],
        user_claims: json!({
            "iss": "https://project.supabase.co/auth/v1", "aud": "authenticated",
            "sub": "0b9d6c1e-7a52-4f08-8c3d-1e2f3a4b5c6d", "role": "authenticated",
            "app_metadata": {"provider": "email"}, "user_metadata": {},
        }),
        admin_claims: json!({"app_metadata": {"scope": ADMIN}}),
        user_controlled_claims: json!({"user_metadata": {"scope": ADMIN}}),
    })
    .await;
}
