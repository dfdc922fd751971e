//! `SSL_CERT_FILE`, `HTTPS_PROXY` and `NO_PROXY`, in every HTTPS client: for the key set, the
//! bucket, the webhook receiver and `check`.

use chat_rounds_tests::*;
use serde_json::json;

use crate::support::*;

/// Reaches this machine's loopback listeners, but unlike `127.0.0.1` is not exempt from the proxy.
const PROXIED_HOST: &str = "0.0.0.0";

/// Runs `check` against a harness, with every server behind TLS on `host`. Returns their URLs.
async fn run_check_over_https(host: &str, env: Env) -> [String; 4] {
    let key = SigningKey::generate("ES256");
    let key_server = JwksServer::start(&[key.to_jwk()]).await;
    let (bucket, receiver) = (Bucket::start().await, WebhookReceiver::start().await);
    let mut tls = TlsTerminator::default();
    let env = env.with("SSL_CERT_FILE", tls.get_ca_path());
    let mut wrap_url = async |url: &str| tls.wrap_url(url).await.replace("127.0.0.1", host);

    let server_env = receiver.configure_env(bucket.configure_env(env.clone()));
    let jwks_url = wrap_url(&key_server.url).await;
    let files_url = wrap_url(&server_env.0["FILES_PUBLIC_URL"]).await;
    let webhook_url = wrap_url(&receiver.url).await;
    let server_env = server_env
        .with("JWT_JWKS_URL", &jwks_url)
        .with("JWT_ISSUER", "provider")
        .with("FILES_URL", &files_url)
        .with("WEBHOOK_URL", &webhook_url)
        .with("SOCKET_URL", "off");
    let (harness, users) = start_harness(&server_env).await;
    let api_url = wrap_url(&harness.url).await;

    let admin = users.admin.with_claim("iss", "provider");
    let check_env = env.with("CHAT_ROUNDS_TOKEN", key.sign_claims(&admin.claims));
    let command = create_cli_command(harness.home.path(), &check_env, &format!("check {api_url}"));
    let (exit_code, output) = run_to_exit(command).await;
    assert_eq!(exit_code, 0, "{output}");
    key.issue_token(&admin).open_conversation(json!({})).await.assert_status(201);
    wait_until("a webhook arrives", async || (receiver.request_count() > 0).then_some(())).await;
    [jwks_url, files_url, webhook_url, api_url]
}

#[tokio::test]
async fn private_ca_is_trusted_and_loopback_bypasses_the_proxy() {
    let proxy = ForwardProxy::start().await;
    let urls = run_check_over_https("127.0.0.1", Env::default().with("HTTPS_PROXY", &proxy.url));
    assert!(!urls.await.iter().any(|url| proxy.has_tunneled_to(url)));
}

#[tokio::test]
async fn https_requests_use_the_proxy() {
    let proxy = ForwardProxy::start().await;
    let env = Env::default().with("HTTPS_PROXY", &proxy.url).with("NO_PROXY", "example.com");
    for url in run_check_over_https(PROXIED_HOST, env).await {
        assert!(proxy.has_tunneled_to(&url), "{url}");
    }
}

#[tokio::test]
async fn no_proxy_excludes_hosts() {
    let (proxy, mut tls) = (ForwardProxy::start().await, TlsTerminator::default());
    let server = MockServer::start(axum::Router::new()).await;
    for (no_proxy, is_proxied) in [("a, 0.0.0.0", false), ("*", false), ("a", true)] {
        let url = tls.wrap_url(&server.url).await.replace("127.0.0.1", PROXIED_HOST);
        let env = Env::default()
            .with("https_proxy", &proxy.url)
            .with("no_proxy", no_proxy)
            .with("SSL_CERT_FILE", tls.get_ca_path())
            .with("CHAT_ROUNDS_TOKEN", "token");
        let command = create_cli_command(&std::env::temp_dir(), &env, &format!("check {url}"));
        assert_contains_all(&run_to_exit(command).await.1, &["returned 404"]);
        assert_eq!(proxy.has_tunneled_to(&url), is_proxied, "{no_proxy}");
    }
}
