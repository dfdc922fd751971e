//! `POST /v1/sockets` and the ticket URLs that it returns.

use chat_rounds_tests::*;
use futures_util::future::join_all;
use serde_json::{Value, json};

#[tokio::test]
async fn ticket_is_single_use_and_contains_no_user_id_or_token() {
    let (app, TestUsers { patient, .. }) = TestApp::start().await;
    let url = patient.create_socket_url().await;
    assert!(url.starts_with(&app.url.replace("http", "ws")), "{url}");
    assert!(!url.contains("patient") && !url.contains("eyJ"), "{url}");
    assert!(
        !app.redis.contains_text(&url[url.len() - 16..]).await,
        "Redis stores the unhashed ticket"
    );

    let attempts = join_all((0..8).map(|_| TestSocket::open(&url))).await;
    let error_statuses: Vec<_> = attempts.into_iter().filter_map(Result::err).collect();
    assert_eq!(error_statuses, [401; 7]);
}

#[tokio::test]
async fn ticket_expires_after_30_seconds() {
    let (app, TestUsers { patient, .. }) = TestApp::start().await;
    let (first_url, second_url) =
        (patient.create_socket_url().await, patient.create_socket_url().await);
    app.clock.advance(29);
    TestSocket::open(&first_url).await.unwrap().sync_events().await;
    app.clock.advance(2);
    assert_eq!(TestSocket::open(&second_url).await.err(), Some(401));
}

#[tokio::test]
async fn invalid_ticket_is_unauthorized_and_creates_no_key() {
    let (app, users) = TestApp::start().await;
    users.with_tenant("south").patient.poll_inbox(0).await.assert_success();
    let url = users.patient.create_socket_url().await;
    let (base_url, ticket) = url.split_once("?ticket=").unwrap();
    let key_count = app.redis.list_keys().await.len();
    for query in [
        String::new(),
        "?ticket=".into(),
        format!("?ticket={}", sign_token(&users.patient.claims)),
        format!("?ticket={}", &ticket[..ticket.len() - 1]),
        format!("?ticket={ticket}A"),
        format!("?ticket={}", ticket.replace("default", "south")),
        format!("?ticket={}", ticket.replace("default", "nowhere")),
        format!("?ticket={}", ticket.replace("default", "%7D%7B%00")),
    ] {
        assert_eq!(
            TestSocket::open(&format!("{base_url}{query}")).await.err(),
            Some(401),
            "{query}"
        );
    }
    assert_eq!(app.redis.list_keys().await.len(), key_count);
    TestSocket::open(&url).await.unwrap();
}

#[tokio::test]
async fn request_without_an_upgrade_does_not_consume_the_ticket() {
    let (app, TestUsers { patient, .. }) = TestApp::start().await;
    let url = patient.create_socket_url().await;
    let detail = patient.get(&url[app.url.len() - 2..]).await.assert_error(400, "invalid_request");
    assert!(detail.contains("WebSocket"));
    TestSocket::open(&url).await.unwrap();
}

#[tokio::test]
async fn ticket_url_uses_the_requests_host_and_protocol() {
    let (_app, TestUsers { patient, .. }) = TestApp::start().await;
    let request = patient.build_request("POST", "/v1/sockets").header("host", "chat.example.com");
    let body =
        patient.send_request(request.header("x-forwarded-proto", "https")).await.assert_success();
    assert!(body["url"].as_str().unwrap().starts_with("wss://chat.example.com/v1/socket?"));
}

#[tokio::test]
async fn socket_url_off_disables_tickets_but_accepts_typing() {
    let (_app, TestUsers { admin, patient, .. }) =
        TestApp::with_settings(&[("SOCKET_URL", "off")]).await;
    patient.call("POST", "/v1/sockets", Value::Null).await.assert_error(404, "not_found");
    admin.open_conversation(json!({})).await.assert_status(201);
    patient.send_typing().await.assert_status(204);
}

#[test]
fn insecure_or_non_websocket_url_fails_startup() {
    let env =
        Env::default().with("REDIS_URL", "redis://127.0.0.1:1").with("JWT_SECRET", JWT_SECRET);
    for (name, url) in [
        ("SOCKET_URL", "ws://example.com/live"),
        ("SOCKET_URL", "https://example.com/live"),
        ("SOCKET_POST_URL", "http://example.com/live"),
    ] {
        let settings = env.clone().with(name, url).settings();
        let result = chat_rounds_shared::App::new(&settings, TestClock::default().to_clock());
        assert!(result.err().unwrap().to_string().starts_with(name), "{url}");
    }
}
