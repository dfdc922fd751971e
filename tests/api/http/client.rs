//! The HTTP client for outbound requests.

use std::convert::Infallible;

use axum::{Router, body::Body, response::Redirect, routing::get};
use chat_rounds_shared::http_client::{HttpClient, HttpError, parse_secure_url, read_body};
use chat_rounds_tests::*;

fn create_client() -> HttpClient {
    HttpClient::new(&Env::default().settings()).unwrap()
}

async fn start_mock_server() -> MockServer {
    let endless = || futures_util::stream::repeat(Ok::<_, Infallible>("and more "));
    let routes = Router::new()
        .route("/short", get("Hello"))
        .route("/moved", get(Redirect::temporary("/short")))
        .route("/endless", get(async move || Body::from_stream(endless())));
    MockServer::start(routes).await
}

#[tokio::test]
async fn client_does_not_follow_redirects_and_limits_the_body_size() {
    let (server, client) = (start_mock_server().await, create_client());
    let get = async |path| client.get(format!("{}{path}", server.url)).send().await.unwrap();

    assert_eq!(read_body(get("/short").await, 5).await.unwrap(), "Hello");
    assert_eq!(get("/moved").await.status(), 307);
    let error = read_body(get("/endless").await, 1000).await.unwrap_err();
    assert_eq!(error.to_string(), "the response is longer than 1000 bytes");
}

#[tokio::test]
async fn error_includes_the_cause_and_omits_the_url() {
    let (unused_port, tls_server) = (Port::reserve(), Redis::tls().await);
    let private_ca_url = tls_server.env().0["REDIS_URL"].replace("rediss://", "https://");
    let closed_port_url = format!("http://{}", unused_port.address());
    for (url, expected) in [(closed_port_url, "refused"), (private_ca_url, "UnknownIssuer")] {
        let error = create_client().get(format!("{url}/secret")).send().await.unwrap_err();
        let message = HttpError::from(error).to_string();
        assert!(message.contains(expected) && !message.contains("secret"), "{message}");
    }
}

#[test]
fn secure_url_must_be_https_or_loopback() {
    for url in ["https://example.com/a", "HTTP://LocalHost:9", "http://127.0.0.2", "http://[::1]:9"]
    {
        assert!(parse_secure_url(url).is_some(), "{url}");
    }
    for url in [
        "example.com",
        "http://example.com",
        "http://localhost.example.com",
        "http://127.0.0.1@example.com",
        "http://192.0.2.1",
        "ftp://localhost",
    ] {
        assert!(parse_secure_url(url).is_none(), "{url}");
    }
}
