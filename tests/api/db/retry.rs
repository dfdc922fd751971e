//! Retries and connection timeouts.

use std::time::Duration;

use chat_rounds_shared::{App, Clock, service::tenants::check_health};
use chat_rounds_tests::*;
use serde_json::json;

#[tokio::test]
async fn timeout_error_includes_the_cause_of_earlier_attempts() {
    let redis = Redis::plain().await;
    redis.run_command::<()>("CONFIG SET requirepass chat-password").await;
    let proxy = Proxy::start(&redis.port);
    let env = redis.env().with("REDIS_URL", format!("redis://:wrong-word@{}", proxy.address));
    let app = App::new(&env.settings(), Clock::system()).unwrap();
    let (health_check, ()) = tokio::join!(check_health(&app.backend), async {
        wait_until("the client retries", async || (proxy.connection_count() > 2).then_some(()))
            .await;
        proxy.set_unreachable(true);
    });
    let cause = health_check.expect_err("the ping succeeded").cause().unwrap().to_lowercase();
    assert!(cause.contains("timed out") && cause.contains("password"), "{cause}");
}

#[tokio::test]
async fn requests_succeed_when_every_handshake_is_slow() {
    for redis in [Redis::plain().await, Redis::cluster(0).await] {
        let proxy = Proxy::start(&redis.port);
        proxy.set_handshake_delay(Duration::from_millis(700));
        let server = TestServer::start(&proxy.configure_env(redis.env())).await;
        let TestUsers { admin, patient, doctor, .. } =
            TestUsers::new(&server.url).map(User::with_retries);
        admin.open_conversation(json!({})).await.assert_status(201);

        // A long poll opens its own connection, which repeats the handshake.
        doctor.drain_inbox().await;
        let (poll, ()) = tokio::join!(doctor.poll_inbox(25), async {
            redis.wait_for_blocked_clients(1).await;
            patient.send_text("Hello").await.assert_success();
        });
        poll.assert_json_includes(json!({"events": [{"body": "Hello"}]}));
    }
}

#[tokio::test]
async fn handshake_outlives_the_attempt_and_the_request_that_started_it() {
    let redis = Redis::plain().await;
    redis.run_command::<()>("CONFIG SET requirepass chat-password").await;
    let call_health = async |handshake_ms, has_retries| {
        let proxy = Proxy::start(&redis.port);
        proxy.set_handshake_delay(Duration::from_millis(handshake_ms));
        let url = format!("redis://:chat-password@{}", proxy.address);
        let server = TestServer::start(&redis.env().with("REDIS_URL", url)).await;
        let user = User::anonymous(&server.url);
        let user = if has_retries { user.with_retries() } else { user };
        user.get("/healthz").await.assert_success();
    };
    // The first is longer than an attempt's timeout, and the second than a request's.
    tokio::join!(call_health(1600, false), call_health(3000, true));
}
