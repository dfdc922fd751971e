//! The generated JWT secret, `chat-rounds token` and the demo page's token endpoint.

use std::os::unix::fs::PermissionsExt;

use chat_rounds_tests::{Env, Signal, TestResponse, User};
use serde_json::json;

use crate::support::*;

#[tokio::test]
async fn generated_secret_is_random_private_and_persistent() {
    let env = Env::default();
    let ((mut harness, users), (other_harness, _)) =
        tokio::join!(start_harness(&env), start_harness(&env));
    let admin = users.admin.with_token(Some(&create_token(&harness, &env, "backend --admin")));
    admin.get("/v1/policy").await.assert_success();
    admin.with_url(&other_harness.url).get("/v1/policy").await.assert_error(401, "unauthorized");

    let data_directory = harness.home.path().join(".chat-rounds");
    for name in ["", "jwt-secret", "redis", "redis/redis.conf"] {
        let mode = data_directory.join(name).metadata().unwrap().permissions().mode();
        assert_eq!(mode & 0o077, 0, "{name:?} is accessible to other users");
    }
    let secret = std::fs::read_to_string(data_directory.join("jwt-secret")).unwrap();
    assert!(secret.len() >= 32 && !harness.process.read_output().contains(&secret));

    harness.process.stop(Signal::TERM);
    harness.restart().await;
    admin.with_retries().get("/v1/policy").await.assert_success();
}

#[tokio::test]
async fn token_has_only_requested_permissions() {
    let env = Env::default();
    let (harness, users) = start_harness(&env).await;
    let create_user =
        |arguments| users.patient.with_token(Some(&create_token(&harness, &env, arguments)));

    create_user("backend --admin").open_conversation(json!({})).await.assert_status(201);
    create_user("patient").send_text("I have a cough").await.assert_success();
    create_user("patient").get("/v1/policy").await.assert_error(403, "forbidden");
    create_user("patient").send_direct("doctor", "hello").await.assert_error(403, "forbidden");
    create_user("patient --direct").send_direct("doctor", "hello").await.assert_success();
    create_user("support --read").get_conversation().await.assert_success();
    create_user("support --read").close_conversation().await.assert_error(403, "forbidden");
    create_user("patient --tenant north").get_conversation().await.assert_error(404, "not_found");
}

#[tokio::test]
async fn token_uses_configured_issuer_audience_and_claim_names() {
    let env = create_test_env()
        .with("JWT_ISSUER", "the-clinic")
        .with("JWT_AUDIENCE", "web, phone")
        .with("TENANT_CLAIM", "org.clinic")
        .with("SCOPE_CLAIM", "realm.roles");
    let (harness, users) = start_harness(&env).await;
    let create_user =
        |env| users.admin.with_token(Some(&create_token(&harness, env, "backend --admin")));
    create_user(&env).get("/v1/policy").await.assert_success();
    create_user(&create_test_env()).get("/v1/policy").await.assert_error(401, "unauthorized");
    assert!(!harness.home.path().join(".chat-rounds/jwt-secret").exists());
}

#[tokio::test]
async fn token_command_explains_each_error() {
    let directory = tempfile::tempdir().unwrap();
    let cases: [(Env, &str, &[&str]); 4] = [
        (Env::default(), "patient", &["no secret", "chat-rounds serve"]),
        (Env::default().with("JWT_FROM_GATEWAY", "true"), "patient", &["identity provider"]),
        (create_test_env(), "patient --tenant north/east", &["--tenant", "A-Z"]),
        (create_test_env(), &"x".repeat(257), &["USER", "256"]),
    ];
    for (env, arguments, expected_text) in cases {
        let (exit_code, output) =
            run_to_exit(create_cli_command(directory.path(), &env, &format!("token {arguments}")))
                .await;
        assert_ne!(exit_code, 0, "{output}");
        assert_contains_all(&output, expected_text);
    }
}

#[tokio::test]
async fn demo_token_endpoint_requires_printed_key() {
    let env = Env::default();
    let ((mut harness, users), (mut other_harness, _)) =
        tokio::join!(start_harness(&env), start_harness(&env));
    let key = wait_for_output(&mut harness.process, "/#key=").await;
    let other_key = wait_for_output(&mut other_harness.process, "/#key=").await;
    for wrong_key in [None, Some(""), Some(&key[1..]), Some(&other_key)] {
        request_demo_token(&users.stranger.with_token(wrong_key))
            .await
            .assert_error(403, "forbidden");
    }

    harness.process.stop(Signal::TERM);
    harness.restart().await;
    let body = request_demo_token(&users.stranger.with_token(Some(&key)).with_retries())
        .await
        .assert_success();
    users
        .admin
        .with_token(body["token"].as_str())
        .with_retries()
        .get("/v1/policy")
        .await
        .assert_success();
}

#[tokio::test]
async fn demo_token_endpoint_is_disabled_with_configured_secret() {
    let (harness, users) = start_harness(&create_test_env()).await;
    request_demo_token(&users.stranger).await.assert_status(404);
    assert!(!harness.process.read_output().contains("Chat in a browser"));
}

async fn request_demo_token(user: &User) -> TestResponse {
    let request = user.build_request("POST", "/demo/token").header("origin", &user.url);
    user.send_request(request.json(&json!({"user": "backend", "admin": true}))).await
}
