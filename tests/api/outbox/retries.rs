//! When a webhook is retried.

use std::time::Duration;

use axum::body::{Body, Bytes};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Redirect};
use futures_util::{StreamExt, stream};

use super::*;

#[tokio::test]
async fn failed_webhook_is_retried_with_exponential_backoff_for_three_days() {
    let (fixture, users) = WebhookFixture::start().await;
    fixture.receiver.set_status_handler(reject_poison(500));
    users.patient.send_text("Poison").await.assert_success();
    let first_attempt = fixture.deliver_due().await.remove(0);

    // Each pair is the seconds since the first attempt, and the number of retries due at that time.
    let early_schedule = [(4, 0), (6, 1), (11, 0), (14, 1), (27, 0), (HOUR, 1), (2 * HOUR - 1, 0)];
    let late_schedule = [(DAY, 1), (DAY + 3 * HOUR, 0), (DAY + 5 * HOUR, 1), (3 * DAY - 1, 1)];
    let started_at = fixture.app.clock.now();
    for (seconds, expected_count) in early_schedule.into_iter().chain(late_schedule) {
        fixture.app.clock.set(started_at + seconds * 1000);
        let (webhooks, report) = fixture.deliver_due_with_report().await;
        assert_eq!(webhooks.len(), expected_count, "after {seconds} s");
        assert!(webhooks.iter().all(|webhook| webhook.id() == first_attempt.id()));
        assert_eq!((report.given_up, report.get_alarm_reason().is_some()), (0, seconds >= HOUR));
    }

    fixture.app.clock.advance(1);
    let (webhooks, report) = fixture.deliver_due_with_report().await;
    assert_eq!((webhooks.len(), report.given_up), (1, 1));
    fixture.app.clock.advance(DAY);
    let (webhooks, report) = fixture.deliver_due_with_report().await;
    assert_eq!((webhooks.len(), report.get_alarm_reason()), (0, None));
    assert!(users.admin.get_feed_events().await.iter().any(|event| event["body"] == "Poison"));
}

#[tokio::test]
async fn only_non_2xx_statuses_are_retried() {
    let (fixture, users) = WebhookFixture::start().await;
    let status_from_body = |webhook: &ReceivedWebhook| {
        webhook.event()["body"].as_str().unwrap().parse().unwrap_or(200)
    };
    fixture.receiver.set_status_handler(status_from_body);
    for status in [200, 202, 204, 304, 400, 410, 429, 500] {
        users.doctor.send_free_text(&status.to_string()).await.assert_success();
    }
    fixture.deliver_due().await;
    fixture.app.clock.advance(6);
    assert_eq!(
        pluck_event_field(&fixture.deliver_due().await, "body"),
        json!(["304", "400", "410", "429", "500"])
    );
}

#[tokio::test]
async fn redirect_is_not_followed_and_is_retried_at_the_same_url() {
    let (fixture, users) = WebhookFixture::start().await;
    fixture.receiver.set_handler(async |_| Redirect::temporary("/elsewhere"));
    users.patient.send_text("Hello").await.assert_success();
    fixture.deliver_due().await;
    fixture.app.clock.advance(6);
    assert_eq!(fixture.deliver_due().await.len(), 1);
    assert!(fixture.receiver.received_webhooks().iter().all(|webhook| webhook.uri == "/chat"));
}

#[tokio::test]
async fn retry_waits_for_retry_after_in_seconds_or_as_a_date() {
    let (fixture, users) = WebhookFixture::start().await;
    let retry_at = jiff::Timestamp::from_millisecond(fixture.app.clock.now() as i64 + 600_000);
    let printer = jiff::fmt::rfc2822::DateTimePrinter::new();
    let date = printer.timestamp_to_rfc9110_string(&retry_at.unwrap()).unwrap();
    fixture.receiver.set_handler(async |webhook| match webhook.event()["from"] == "doctor" {
        true => {
            let retry_after = webhook.event()["body"].as_str().unwrap().to_owned();
            (StatusCode::TOO_MANY_REQUESTS, [("retry-after", retry_after)]).into_response()
        }
        false => ().into_response(),
    });
    for retry_after in ["600", &date, "soon"] {
        users.doctor.send_free_text(retry_after).await.assert_success();
    }
    fixture.deliver_due().await;
    fixture.app.clock.advance(599);
    assert_eq!(pluck_event_field(&fixture.deliver_due().await, "body"), json!(["soon"]));
    fixture.app.clock.advance(1);
    assert_eq!(pluck_event_field(&fixture.deliver_due().await, "body"), json!(["600", date]));
}

#[tokio::test]
async fn refused_connection_is_retried() {
    let (mut fixture, users) = WebhookFixture::start().await;
    let (unused_port, valid_env) = (Port::reserve(), fixture.env.clone());
    fixture.env =
        valid_env.clone().with("WEBHOOK_URL", format!("http://{}", unused_port.address()));
    users.patient.send_text("Anyone there?").await.assert_success();
    let check_claimed = async || {
        fixture.app.redis.list_keys().await.concat().contains("outbox:tries").then_some(())
    };
    assert_eq!(
        fixture
            .run_dispatcher_during(wait_until("the event is claimed", check_claimed))
            .await
            .failed,
        1
    );

    fixture.env = valid_env;
    fixture.app.clock.advance(6);
    assert_eq!(pluck_event_field(&fixture.deliver_due().await, "body"), json!(["Anyone there?"]));
}

#[tokio::test]
async fn request_interrupted_by_a_crash_is_retried_after_its_lease() {
    let (fixture, users) = WebhookFixture::start().await;
    fixture.receiver.set_handler(async |_| std::future::pending::<()>().await);
    users.patient.send_text("Hello").await.assert_success();
    let first_attempt = tokio::select! {
        webhook = fixture.receiver.wait_for_message("Hello") => webhook,
        _ = fixture.run_dispatcher_during(std::future::pending()) => unreachable!(),
    };

    fixture.receiver.set_status_handler(|_| 200);
    assert!(fixture.deliver_due().await.is_empty(), "the first dispatcher's lease has not expired");
    fixture.app.clock.advance(30);
    assert_eq!(fixture.deliver_due().await[0].id(), first_attempt.id());
}

#[tokio::test]
async fn timed_out_request_is_retried_and_blocks_no_other_event() {
    let (fixture, users) = WebhookFixture::start().await;
    fixture.receiver.set_handler(async |webhook| {
        if webhook.has_message_body("Poison") {
            std::future::pending::<()>().await;
        }
    });
    let report = fixture.run_dispatcher_during(async {
        for body in ["Poison", "Hello"] {
            users.patient.send_text(body).await.assert_success();
            fixture.receiver.wait_for_message(body).await;
        }
    });
    assert_json_includes(report.await, json!({"taken": 1, "failed": 1}));

    fixture.receiver.set_status_handler(|_| 200);
    fixture.app.clock.advance(6);
    assert_eq!(pluck_event_field(&fixture.deliver_due().await, "body"), json!(["Poison"]));
}

#[tokio::test]
async fn status_200_with_an_endless_body_is_not_retried() {
    let (fixture, users) = WebhookFixture::start().await;
    fixture.receiver.set_handler(async |webhook| {
        let (chunk_size, delay_ms) =
            if webhook.has_message_body("Flood") { (8192, 0) } else { (1, 50) };
        Body::from_stream(stream::repeat(()).then(move |()| async move {
            tokio::time::sleep(Duration::from_millis(delay_ms)).await;
            std::io::Result::Ok(Bytes::from(vec![b'x'; chunk_size]))
        }))
    });
    for body in ["Flood", "Trickle"] {
        users.patient.send_text(body).await.assert_success();
    }
    assert_json_includes(
        fixture.deliver_due_with_report().await.1,
        json!({"taken": 3, "failed": 0}),
    );
}
