//! `JWT_SECRET` and `JWT_PUBLIC_KEY`, and validation of the verification settings.

use base64::prelude::*;
use chat_rounds_shared::{App, Clock};
use chat_rounds_tests::*;
use serde_json::{Value, json};

use crate::common::*;

#[tokio::test]
async fn jwt_secret_accepts_only_hs256_tokens_signed_with_it() {
    let (_app, TestUsers { admin, patient, .. }) = TestApp::start().await;
    let encode = |part: &Value| BASE64_URL_SAFE_NO_PAD.encode(part.to_string());
    let (token, payload) = (sign_token(&patient.claims), encode(&admin.claims));
    for user in [
        SigningKey::from_secret("HS256", "another-secret-of-32-bytes-or-more").issue_token(&admin),
        SigningKey::from_secret("HS512", &JWT_SECRET.repeat(2)).issue_token(&admin),
        admin.with_token(Some(&token.replace(&encode(&patient.claims), &payload))),
        admin.with_token(Some(&format!("{}.{payload}.", encode(&json!({"alg": "none"}))))),
    ] {
        let response = call_route(&user, INBOX).await;
        assert!(response.header("www-authenticate").starts_with("Bearer"), "{response:?}");
        response.assert_error(401, "unauthorized");
    }

    let anonymous = patient.with_token(None);
    for (scheme, status) in [("Bearer ", 200), ("bearer ", 200), ("Basic ", 401), ("", 401)] {
        let request = anonymous.build_request("GET", "/v1/inbox");
        anonymous
            .send_request(request.header("authorization", format!("{scheme}{token}")))
            .await
            .assert_status(status);
    }
}

#[tokio::test]
async fn jwt_public_key_accepts_only_tokens_signed_with_its_private_key() {
    for algorithm in ["RS256", "ES256", "EdDSA"] {
        let key = SigningKey::generate(algorithm);
        let settings =
            [("JWT_SECRET", ""), ("JWT_PUBLIC_KEY", &key.public_pem), ("JWT_ALGORITHM", algorithm)];
        let (_app, TestUsers { admin, .. }) = TestApp::with_settings(&settings).await;

        key.issue_token(&admin).open_conversation(json!({})).await.assert_status(201);
        key.issue_token(&admin.with_claim("exp", 1))
            .get_conversation()
            .await
            .assert_error(401, "token_expired");
        let public_as_secret = SigningKey::from_secret("HS256", &key.public_pem);
        for other_key in [SigningKey::generate(algorithm), public_as_secret] {
            other_key
                .issue_token(&admin)
                .get_conversation()
                .await
                .assert_error(401, "unauthorized");
        }
    }
}

#[tokio::test]
async fn jwt_public_key_accepts_several_key_types_in_any_pem_formatting() {
    let redis = Redis::start().await;
    let keys = ["RS256", "ES256", "ES256", "EdDSA"].map(SigningKey::generate);
    let (unlisted_key, public_pems) =
        (SigningKey::generate("ES256"), keys.clone().map(|key| key.public_pem));
    for pem in get_pem_variants(&public_pems.concat()) {
        let env = redis.env().without("JWT_SECRET").with("JWT_PUBLIC_KEY", pem);
        let server = TestServer::start(&env).await;
        let patient = TestUsers::new(&server.url).patient;
        for key in &keys {
            call_route(&key.issue_token(&patient), INBOX).await.assert_success();
        }
        call_route(&unlisted_key.issue_token(&patient), INBOX)
            .await
            .assert_error(401, "unauthorized");
    }
}

#[tokio::test]
async fn startup_requires_exactly_one_valid_verification_mode() {
    let (port, public_pem) = (Port::reserve(), SigningKey::generate("ES256").public_pem);
    let base_env = Env::default().with("REDIS_URL", format!("redis://{}", port.address()));
    let get_startup_error = |settings: &[(&str, &str)]| {
        let env =
            settings.iter().fold(base_env.clone(), |env, (name, value)| env.with(name, *value));
        App::new(&env.settings(), Clock::system()).err().map(|error| error.to_string())
    };
    let (secret_mode, gateway_mode) =
        (("JWT_SECRET", &JWT_SECRET[..32]), ("JWT_FROM_GATEWAY", "true"));
    let (key_mode, es256) = (("JWT_PUBLIC_KEY", public_pem.as_str()), ("JWT_ALGORITHM", "ES256"));
    assert_eq!(get_startup_error(&[secret_mode]), None);

    for (settings, expected) in [
        (&[][..], "JWT_SECRET"),
        (&[("JWT_FROM_GATEWAY", "false")], "JWT_SECRET"),
        (&[("JWT_SECRET", &JWT_SECRET[..31])], "32"),
        (&[secret_mode, gateway_mode], "JWT_FROM_GATEWAY"),
        (&[secret_mode, key_mode, es256], "JWT_PUBLIC_KEY"),
        (&[gateway_mode, key_mode, es256], "JWT_PUBLIC_KEY"),
        (&[("JWT_PUBLIC_KEY", "no PEM")], "JWT_PUBLIC_KEY"),
        (&[("JWT_PUBLIC_KEY", &(public_pem.clone() + &public_pem[..80]))], "JWT_PUBLIC_KEY"),
        (&[secret_mode, ("JWT_JWKS_URL", "https://localhost/keys")], "JWT_JWKS_URL"),
        (&[("JWT_JWKS_URL", "http://example.com/keys")], "https://"),
        (&[("JWT_JWKS_URL", "https://localhost/keys")], "JWT_ISSUER must be set"),
        (&[secret_mode, ("SSL_CERT_FILE", "/dev/null")], "SSL_CERT_FILE"),
        (&[secret_mode, ("HTTPS_PROXY", "http://a b")], "HTTPS_PROXY"),
        (&[secret_mode, ("JWT_ISSUERS", "[]")], "exactly one"),
        (&[key_mode, ("JWT_ALGORITHM", "RS256")], "JWT_PUBLIC_KEY"),
        (&[key_mode, ("JWT_ALGORITHM", "HS256")], "JWT_ALGORITHM"),
        (&[secret_mode, ("MAX_WAIT_SECONDS", "26")], "MAX_WAIT_SECONDS"),
    ] {
        let error =
            get_startup_error(settings).unwrap_or_else(|| panic!("started with {settings:?}"));
        assert!(error.contains(expected) && !error.contains(&JWT_SECRET[..31]), "{error}");
    }
}
