//! TLS and authentication.

use chat_rounds_shared::{App, Clock, service::tenants::check_health};
use chat_rounds_tests::*;
use serde_json::json;

use crate::common::*;

/// Asserts that requests under `env` get a 503 that hides the Redis address. Returns the internal
/// error with its cause.
async fn get_connection_error(env: &Env) -> String {
    let server = TestServer::start(env).await;
    let api = App::new(&env.settings(), Clock::system()).unwrap();
    let admin = TestUsers::new(&server.url).admin;
    let (open_response, health_response, health_check) =
        tokio::join!(call_route(&admin, OPEN), admin.get("/healthz"), check_health(&api.backend));
    for response in [open_response, health_response] {
        let detail = response.assert_error(503, "unavailable");
        assert!(!detail.contains("127.0.0.1"), "{detail}");
    }
    let error = health_check.expect_err("the ping succeeded");
    format!("{error} {}", error.cause().unwrap_or_default())
}

#[tokio::test]
async fn untrusted_certificate_wrong_host_name_or_wrong_password_fails_to_connect() {
    let redis = Redis::tls().await;
    let (env, url) = (redis.env(), redis.env().0["REDIS_URL"].clone());
    let server = TestServer::start(&env).await;
    TestUsers::new(&server.url).admin.open_conversation(json!({})).await.assert_status(201);

    let ca_file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&ca_file, &env.0["REDIS_CA_PEM"]).unwrap();
    let env_without_ca = env.clone().without("REDIS_CA_PEM");
    let server =
        TestServer::start(&env_without_ca.with("SSL_CERT_FILE", ca_file.path().to_str().unwrap()))
            .await;
    TestUsers::new(&server.url).admin.get_conversation().await.assert_success();

    let cases = [
        (env.clone().without("REDIS_CA_PEM"), "certificate"),
        (env.clone().with("REDIS_CA_PEM", Certificates::unrelated_ca()), "certificate"),
        (env.clone().with("REDIS_URL", url.replace("127.0.0.1", "localhost")), "certificate"),
        (env.clone().with("REDIS_URL", url.replace("chat-password", "wrong-word")), "password"),
    ];
    for (env, expected) in cases {
        let error = get_connection_error(&env).await;
        assert!(error.to_lowercase().contains(expected), "{error}");
        assert!(!error.contains("wrong-word") && !error.contains("chat-password"), "{error}");
    }
}

#[tokio::test]
async fn redis_ca_pem_accepts_any_pem_formatting() {
    let redis = Redis::tls().await;
    let bundle = Certificates::unrelated_ca() + &redis.env().0["REDIS_CA_PEM"];
    for pem in get_pem_variants(&bundle) {
        let server = TestServer::start(&redis.env().with("REDIS_CA_PEM", pem)).await;
        TestUsers::new(&server.url).admin.get("/healthz").await.assert_success();
    }
}
