//! The forms in which providers publish keys and settings.

use base64::prelude::*;
use chat_rounds_shared::{App, Clock};
use chat_rounds_tests::*;
use serde_json::{Value, json};

use crate::common::*;

const ISSUER: &str = "provider";

fn strip_pem_armor(pem: &str) -> String {
    pem.lines().filter(|line| !line.starts_with("-----")).collect()
}

/// Returns `key`'s JWK with `encode` applied to the bytes of each integer.
fn reencode_jwk(key: &SigningKey, encode: impl Fn(Vec<u8>) -> String) -> Value {
    let mut jwk = key.to_jwk();
    for name in ["n", "e", "x", "y"] {
        if let Some(Value::String(text)) = jwk.get_mut(name) {
            *text = encode(BASE64_URL_SAFE_NO_PAD.decode(&text).unwrap());
        }
    }
    jwk
}

async fn assert_accepted(redis: &Redis, key: &SigningKey, name: &str, value: &str) {
    let env = redis.env().without("JWT_SECRET").with(name, value);
    let env = if name == "JWT_JWKS_URL" { env.with("JWT_ISSUER", ISSUER) } else { env };
    let server = TestServer::start(&env).await;
    let user = TestUsers::new(&server.url).patient.with_claim("iss", ISSUER);
    let user = if name == "JWT_ISSUERS" { user.with_claim("aud", "chat") } else { user };
    call_route(&key.issue_token(&user), INBOX).await.assert_success();
}

#[tokio::test]
async fn key_set_is_accepted_in_each_published_form() {
    let (redis, key_server) = (Redis::start().await, JwksServer::start(&[]).await);
    for key in ["RS256", "ES256"].map(SigningKey::generate) {
        let (key_id, certificate) = (key.header.kid.clone().unwrap(), key.create_certificate());
        let with_sign_byte =
            reencode_jwk(&key, |bytes| BASE64_URL_SAFE_NO_PAD.encode([&[0], &*bytes].concat()));
        let standard_base64 = reencode_jwk(&key, |bytes| BASE64_STANDARD.encode(bytes));
        let only_certificate = json!({"kid": key_id, "x5c": [strip_pem_armor(&certificate)]});
        for body in [
            json!({"keys": [with_sign_byte]}).to_string(),
            json!({"keys": [standard_base64]}).to_string(),
            json!({"keys": [only_certificate]}).to_string(),
            format!("\u{feff}{}", json!({"keys": [key.to_jwk()]})),
            json!({key_id: certificate}).to_string(),
        ] {
            key_server.set_response(200, &body);
            assert_accepted(&redis, &key, "JWT_JWKS_URL", &key_server.url).await;
        }
    }
}

#[tokio::test]
async fn public_key_may_be_a_certificate_or_bare_base64() {
    let redis = Redis::start().await;
    for key in ["RS256", "ES256", "EdDSA"].map(SigningKey::generate) {
        let certificate = key.create_certificate();
        for value in [strip_pem_armor(&key.public_pem), strip_pem_armor(&certificate), certificate]
        {
            assert_accepted(&redis, &key, "JWT_PUBLIC_KEY", &value).await;
        }
        let env = redis.env().without("JWT_SECRET");
        let env = env.with("JWT_PUBLIC_KEY", strip_pem_armor(&key.private_pem));
        let error = App::new(&env.settings(), Clock::system()).err().unwrap();
        assert!(error.to_string().starts_with("JWT_PUBLIC_KEY"), "{error}");
    }
}

#[tokio::test]
async fn ca_certificate_may_be_bare_base64() {
    let (redis, (postgres, postgres_ca)) = (Redis::tls().await, Postgres::tls().await);
    let env = redis.env();
    let redis_ca = strip_pem_armor(&env.0["REDIS_CA_PEM"]);
    let env = env
        .with("REDIS_CA_PEM", redis_ca)
        .with("ARCHIVE_URL", format!("{}?sslmode=verify-full", postgres.url()))
        .with("ARCHIVE_CA_PEM", strip_pem_armor(&postgres_ca));
    let server = TestServer::start(&env).await;
    TestUsers::new(&server.url).admin.open_conversation(json!({})).await.assert_status(201);
    server.run_sweep().await;
    assert_eq!(postgres.query_rows("SELECT id FROM chat_rounds.conversations").await.len(), 1);
}

#[tokio::test]
async fn jwt_issuers_may_start_with_a_byte_order_mark() {
    let (redis, key) = (Redis::start().await, SigningKey::generate("ES256"));
    let issuers = json!([{"issuer": ISSUER, "audience": "chat", "public_key": key.public_pem}]);
    assert_accepted(&redis, &key, "JWT_ISSUERS", &format!("\u{feff}{issuers:#}\r\n")).await;
}

#[tokio::test]
async fn unsupported_token_type_is_named_in_the_error() {
    let key_server = JwksServer::start(&[]).await;
    let jwks_mode = [("JWT_SECRET", ""), ("JWT_JWKS_URL", &key_server.url), ("JWT_ISSUER", ISSUER)];
    for settings in [&[][..], &jwks_mode] {
        let (_app, TestUsers { patient, .. }) = TestApp::with_settings(settings).await;
        let encode = |part: &Value| BASE64_URL_SAFE_NO_PAD.encode(part.to_string());
        for (header, expected) in [
            (json!({"alg": "ES512"}), "ES512, is not supported"),
            (json!({"alg": "RSA-OAEP", "enc": "A256GCM"}), "encrypted"),
            (json!({"alg": "<script>"}), "well-formed"),
        ] {
            let token = format!("{}.{}.AAAA", encode(&header), encode(&patient.claims));
            let response = call_route(&patient.with_token(Some(&token)), INBOX).await;
            let detail = response.assert_error(401, "unauthorized");
            assert!(detail.contains(expected), "{detail}");
        }
    }
}
