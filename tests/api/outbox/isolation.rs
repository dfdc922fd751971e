//! Events that fail delay neither the webhooks nor the retention of other conversations.

use std::time::{Duration, Instant};

use axum::http::StatusCode;
use axum::response::IntoResponse;

use super::*;

/// Far below the 300 s that the failing events take at one probe a second.
const MAX_DELAY: Duration = Duration::from_secs(10);

async fn send_poison(user: &User, count: usize) {
    for batch_index in 0..count / 10 {
        let batch = build_batch(&format!("{batch_index}-"), 10, "Poison");
        user.send_messages(batch).await.assert_success();
    }
}

/// Closes another patient's consultation behind the failing events, and waits for its webhook.
async fn assert_other_conversation_is_delivered(fixture: &WebhookFixture, users: &TestUsers) {
    let admin = users.admin.with_conversation("other");
    let scenario = async {
        fixture.receiver.wait_for_webhooks(8, |webhook| webhook.has_message_body("Poison")).await;
        let started_at = Instant::now();
        admin.open_conversation(json!({"asker": "stranger"})).await.assert_status(201);
        admin.close_conversation().await.assert_success();
        fixture.receiver.wait_for_webhooks(1, |webhook| webhook.event()["kind"] == "closed").await;
        assert!(started_at.elapsed() < MAX_DELAY, "{:?}", started_at.elapsed());
    };
    // Dropped instead of stopped, so that it does not wait for requests that hang.
    tokio::select! {
        () = scenario => {}
        _ = fixture.run_dispatcher_during(std::future::pending()) => unreachable!(),
    }
}

#[tokio::test]
async fn one_users_failing_messages_do_not_delay_another_conversation() {
    let (fixture, users) = WebhookFixture::start().await;
    fixture.receiver.set_handler(async |webhook| match webhook.has_message_body("Poison") {
        true => (StatusCode::FORBIDDEN, [("retry-after", "60")]).into_response(),
        false => ().into_response(),
    });
    send_poison(&users.patient, 300).await;
    assert_other_conversation_is_delivered(&fixture, &users).await;

    // Events that were deferred with no attempt still get their full retry period.
    fixture.app.clock.advance(4 * DAY);
    let attempted_count = fixture.receiver.request_count();
    fixture.receiver.set_status_handler(reject_poison(422));
    let is_poison = |webhook: &ReceivedWebhook| webhook.has_message_body("Poison");
    let wait_for_every_event = wait_until("each event has had an attempt", async || {
        let webhooks = fixture.receiver.received_webhooks().split_off(attempted_count);
        let ids: std::collections::HashSet<_> =
            webhooks.iter().filter(|webhook| is_poison(webhook)).map(ReceivedWebhook::id).collect();
        (ids.len() == 300).then_some(())
    });
    let report = fixture.run_dispatcher_during(wait_for_every_event).await;
    assert!(report.given_up < 150, "{report:?}");
}

#[tokio::test]
async fn one_users_failing_messages_in_many_conversations_do_not_delay_another() {
    let (fixture, users) = WebhookFixture::start().await;
    fixture.receiver.set_status_handler(reject_poison(500));
    let patient = users.patient.with_direct_scope();
    for index in 0..150 {
        patient.send_direct(&format!("user-{index}"), "Poison").await.assert_success();
    }
    assert_other_conversation_is_delivered(&fixture, &users).await;
}

#[tokio::test]
async fn one_users_hanging_requests_do_not_delay_another_conversation() {
    let (fixture, users) = WebhookFixture::start().await;
    fixture.receiver.set_handler(async |webhook| {
        if webhook.has_message_body("Poison") {
            std::future::pending::<()>().await;
        }
    });
    send_poison(&users.patient, 300).await;
    assert_other_conversation_is_delivered(&fixture, &users).await;
}

#[tokio::test]
async fn rejected_event_holds_only_its_own_conversations_retention() {
    let (fixture, users) = WebhookFixture::start().await;
    fixture.receiver.set_status_handler(reject_poison(422));
    users.admin.update_policy(json!({"retention_seconds": HOUR})).await.assert_success();
    let direct = start_direct_conversation(&users).await;
    direct.patient.send_text("Poison").await.assert_success();
    // More conversations than the sweep reads in one batch.
    let held: Vec<_> =
        (0..110).map(|index| users.with_conversation(&format!("a{index}"))).collect();
    for TestUsers { admin, patient, .. } in &held {
        admin.open_conversation(json!({})).await.assert_status(201);
        patient.send_text("Poison").await.assert_success();
        admin.close_conversation().await.assert_success();
    }
    users.admin.close_conversation().await.assert_success();
    fixture.app.clock.advance(2 * HOUR);
    direct.patient.send_text("Recent").await.assert_success();
    fixture.deliver_due().await;

    fixture.app.run_sweep().await;
    users.admin.get_conversation().await.assert_error(404, "not_found");
    assert_eq!(direct.patient.get_history().await.len(), 3);

    fixture.receiver.set_status_handler(|_| 200);
    fixture.app.clock.advance(HOUR / 2);
    let count_before = fixture.receiver.request_count();
    let wait_for_retries = async {
        fixture.receiver.wait_for_webhooks(count_before + 111, |_| true).await;
    };
    assert_eq!(fixture.run_dispatcher_during(wait_for_retries).await.taken, 111);
    fixture.app.run_sweep().await;
    for TestUsers { admin, .. } in &held {
        admin.get_conversation().await.assert_error(404, "not_found");
    }
    assert_eq!(pluck_field(direct.patient.get_history().await, "body"), json!(["Recent"]));
}
