//! Failures reduce the request rate only for the tenant or event that fails.

use std::time::{Duration, Instant};

use axum::http::StatusCode;

use super::*;

/// Sends `count` messages in batches of 10.
async fn send_many(user: &User, count: usize, body: &str) {
    for _ in 0..count / 10 {
        user.send_messages(build_batch(&fastrand::u64(..).to_string(), 10, body))
            .await
            .assert_success();
    }
}

#[tokio::test]
async fn failing_endpoint_gets_one_concurrent_burst_and_then_one_request_per_second() {
    let (fixture, users) = WebhookFixture::start().await;
    let tenants = ["north", "south", "east"].map(|tenant| users.with_tenant(tenant));
    for users in &tenants {
        users.admin.open_conversation(json!({})).await.assert_status(201);
        send_many(&users.doctor, 50, "Hello").await;
    }
    fixture.receiver.set_status_handler(|_| 503);
    let (count_before, started_at) = (fixture.receiver.request_count(), Instant::now());
    // Each of the 3 tenants starts with 8 concurrent requests. The second dispatcher resumes with
    // the first one's backoff.
    for count in [3 * 8 + 2, 3 * 8 + 4] {
        fixture
            .run_dispatcher_during(async {
                drop(fixture.receiver.wait_for_webhooks(count_before + count, |_| true).await)
            })
            .await;
    }
    let probe_count = fixture.receiver.request_count() - count_before - 3 * 8;
    assert!(probe_count as u64 <= started_at.elapsed().as_secs() + 2, "{probe_count} probes");

    fixture.receiver.set_status_handler(|_| 200);
    let failed_count = fixture.receiver.request_count();
    fixture.app.clock.advance(6);
    let all_delivered =
        async { drop(fixture.receiver.wait_for_webhooks(failed_count + 3 * 51, |_| true).await) };
    assert_json_includes(
        fixture.run_dispatcher_during(all_delivered).await,
        json!({"taken": 3 * 51, "failed": 0}),
    );
}

#[tokio::test]
async fn retry_after_on_every_response_pauses_the_tenant() {
    let (fixture, users) = WebhookFixture::start().await;
    fixture
        .receiver
        .set_handler(async |_| (StatusCode::TOO_MANY_REQUESTS, [("retry-after", "60")]));
    let north = users.with_tenant("north");
    north.admin.open_conversation(json!({})).await.assert_status(201);
    send_many(&north.doctor, 20, "Hello").await;
    let is_from_north = |webhook: &ReceivedWebhook| webhook.json["data"]["tenant"] == "north";
    fixture
        .run_dispatcher_during(async {
            drop(fixture.receiver.wait_for_webhooks(8, is_from_north).await)
        })
        .await;

    fixture.receiver.set_status_handler(|_| 200);
    fixture.app.clock.advance(59);
    assert_eq!(
        fixture.run_dispatcher_during(tokio::time::sleep(Duration::from_millis(300))).await.taken,
        0
    );
    fixture.app.clock.advance(1);
    fixture
        .run_dispatcher_during(async {
            drop(fixture.receiver.wait_for_webhooks(8 + 21, is_from_north).await)
        })
        .await;
}

#[tokio::test]
async fn failing_tenant_does_not_block_other_tenants() {
    let (fixture, users) = WebhookFixture::start().await;
    fixture.receiver.set_status_handler(reject_poison(500));
    let north = users.with_tenant("north");
    north.admin.open_conversation(json!({})).await.assert_status(201);
    north.admin.update_policy(json!({"messages_per_minute": 1000})).await.assert_success();
    send_many(&north.doctor, 300, "Poison").await;

    let report = fixture.run_dispatcher_during(async {
        fixture.receiver.wait_for_webhooks(17, |webhook| webhook.has_message_body("Poison")).await;
        send_many(&users.doctor, 50, "Hello").await;
        fixture.receiver.wait_for_webhooks(50, |webhook| webhook.has_message_body("Hello")).await;
    });
    assert!(report.await.failed < 100);
}

#[tokio::test]
async fn events_rejected_with_422_do_not_block_other_events() {
    let (fixture, users) = WebhookFixture::start().await;
    fixture.receiver.set_status_handler(reject_poison(422));
    users.admin.update_policy(json!({"messages_per_minute": 1000})).await.assert_success();
    send_many(&users.doctor, 200, "Poison").await;
    assert_eq!(fixture.deliver_due().await.len(), 200);
}

#[tokio::test]
async fn concurrent_dispatchers_deliver_each_event_once() {
    let (fixture, users) = WebhookFixture::start().await;
    send_many(&users.doctor, 50, "Hello").await;
    let wait_for_all = async || {
        drop(
            fixture
                .receiver
                .wait_for_webhooks(50, |webhook| webhook.has_message_body("Hello"))
                .await,
        )
    };
    let (first_report, second_report) = tokio::join!(
        fixture.run_dispatcher_during(wait_for_all()),
        fixture.run_dispatcher_during(wait_for_all())
    );
    assert_eq!(first_report.taken + second_report.taken, 50);
}
