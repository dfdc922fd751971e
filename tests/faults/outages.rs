//! An unresponsive Redis: requests get 503 within the timeout, and the product recovers without a
//! restart.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use chat_rounds_tests::{Redis, TestUsers, User, wait_until};
use futures_util::future::join_all;
use serde_json::json;

use crate::checker::AllowedLoss;
use crate::deployment::{Deployment, DeploymentKind};
use crate::scenario::Scenario;
use crate::sleep_ms;

test_each_deployment!(
    suspended_redis_returns_503_and_recovers,
    unreachable_redis_at_cold_start_returns_503_and_recovers,
    retry_after_spreads_clients_after_outage
);

async fn suspended_redis_returns_503_and_recovers(kind: DeploymentKind) {
    let mut scenario = Scenario::start(kind, Redis::plain().await).await;
    scenario.redis.suspend();
    assert_503_within_timeout(&mut scenario, async |_| {}).await;
    scenario.redis.resume();
    scenario.verify(AllowedLoss::None).await;
}

async fn unreachable_redis_at_cold_start_returns_503_and_recovers(kind: DeploymentKind) {
    let mut scenario = Scenario::with_proxy(kind, Redis::plain().await).await;
    scenario.proxy().set_unreachable(true);
    assert_503_within_timeout(&mut scenario, Deployment::kill_and_restart).await;
    scenario.proxy().set_unreachable(false);
    scenario.verify(AllowedLoss::None).await;
}

/// Asserts that each route returns 503 within three seconds. Machine load can only add latency to
/// the timeout under test, so a route that took longer is retried, after `before_attempt`.
async fn assert_503_within_timeout(
    scenario: &mut Scenario,
    before_attempt: impl AsyncFn(&mut Deployment),
) {
    let TestUsers { admin, patient, .. } = scenario.create_users("manual");
    let send_body =
        json!({"to": "doctor", "conversation": "x", "messages": [{"id": "1", "body": "a"}]});
    let mut pending_requests = vec![
        (&admin, "PUT", "/v1/conversations/x", json!({"asker": "patient", "responder": "doctor"})),
        (&admin, "DELETE", "/v1/conversations/x", json!(null)),
        (&patient, "POST", "/v1/messages", send_body),
        (&patient, "GET", "/v1/inbox?wait=20", json!(null)),
        (&patient, "GET", "/v1/conversations", json!(null)),
        (&patient, "GET", "/healthz", json!(null)),
    ];
    wait_until("each route returns 503 within 3 s", async || {
        before_attempt(&mut scenario.deployment).await;
        let attempts = pending_requests.drain(..).map(async |request| {
            let ((user, method, path, body), sent_at) = (request.clone(), Instant::now());
            user.call(method, path, body).await.assert_error(503, "unavailable");
            (sent_at.elapsed() >= Duration::from_secs(3)).then_some(request)
        });
        pending_requests = join_all(attempts).await.into_iter().flatten().collect();
        pending_requests.is_empty().then_some(())
    })
    .await;
    scenario.wait_for_503s(0, 1).await;
}

async fn retry_after_spreads_clients_after_outage(kind: DeploymentKind) {
    let mut redis = Redis::durable().await;
    let deployment = Deployment::start(kind, &redis.env()).await;
    let doctor = TestUsers::new(deployment.url()).doctor;
    let clients = (0..50).map(|number| doctor.with_id(&format!("{number}")).with_direct_scope());

    redis.kill();
    let delayed_restart = async {
        sleep_ms(5000).await;
        redis.restart().await;
    };
    let (delays, ()) = tokio::join!(join_all(clients.map(send_with_retry_after)), delayed_restart);
    let first_delays: BTreeSet<_> = delays.iter().filter_map(|delays| delays.first()).collect();
    assert!(first_delays.len() > 1, "`Retry-After` has no jitter: {first_delays:?}");

    let inbox = doctor.with_retries().get_inbox_events().await;
    let senders: BTreeSet<_> = inbox.iter().map(|event| event["from"].as_str()).collect();
    assert_eq!((inbox.len(), senders.len()), (50, 50));
}

/// Sends one message, honouring `Retry-After`. Returns the delay of each retry in seconds.
async fn send_with_retry_after(user: User) -> Vec<u64> {
    let send_body = json!({"to": "doctor", "messages": [{"id": "only", "body": "hello"}]});
    let mut delays = Vec::new();
    loop {
        let response = user.call("POST", "/v1/messages", send_body.clone()).await;
        if response.status == 200 {
            return delays;
        }
        assert!(delays.len() < 30, "no success after 30 retries: {response}");
        response.clone().assert_error(503, "unavailable");
        let seconds = response.header("retry-after").parse().unwrap();
        delays.push(seconds);
        sleep_ms(seconds * 1000).await;
    }
}
