//! The dispatcher visits only the tenants that have events.

use std::time::Duration;

use super::*;

async fn list_active_tenants(redis: &Redis) -> Vec<String> {
    let node = redis.find_node("cr:active").await;
    let members: Vec<String> = node.run_command("ZRANGE cr:active 0 -1").await;
    members.into_iter().filter(|member| !member.is_empty()).collect()
}

/// Runs a dispatcher that has nothing to deliver, until it has deactivated every tenant.
async fn deactivate_all_tenants(fixture: &WebhookFixture) {
    let check_idle =
        async || list_active_tenants(&fixture.app.redis).await.is_empty().then_some(());
    fixture.run_dispatcher_during(wait_until("every tenant is idle", check_idle)).await;
}

#[tokio::test]
async fn idle_tenants_are_not_polled_and_a_write_activates_only_its_own() {
    let (fixture, users) = WebhookFixture::start().await;
    for index in 0..100 {
        let admin = users.admin.with_claim("tenant", index);
        admin.open_conversation(json!({})).await.assert_status(201);
    }
    let all_opened = async { _ = fixture.receiver.wait_for_webhooks(103, |_| true).await };
    fixture.run_dispatcher_during(all_opened).await;
    deactivate_all_tenants(&fixture).await;

    let node = fixture.app.redis.find_node("cr:{7}:tenant").await;
    node.run_command::<()>("CONFIG RESETSTAT").await;
    fixture.run_dispatcher_during(tokio::time::sleep(Duration::from_millis(600))).await;
    let stats: String = node.run_command("INFO commandstats").await;
    assert!(!stats.contains("cmdstat_eval"), "{stats}");

    let scenario = async {
        users.with_tenant("7").patient.send_text("Hello").await.assert_success();
        fixture.receiver.wait_for_message("Hello").await;
        assert_eq!(list_active_tenants(&fixture.app.redis).await, ["7"]);
    };
    fixture.run_dispatcher_during(scenario).await;
}

#[tokio::test]
async fn no_event_is_missed_while_dispatchers_race_to_deactivate_the_tenant() {
    let (fixture, users) = WebhookFixture::start().await;
    for index in 0..25 {
        let body = format!("Message {index}");
        // A new dispatcher deactivates the tenant at once, unless the message is already stored.
        let scenario = async {
            tokio::time::sleep(Duration::from_micros(fastrand::u64(..15_000))).await;
            users.doctor.send_free_text(&body).await.assert_success();
            fixture.receiver.wait_for_message(&body).await;
        };
        fixture.run_dispatcher_during(scenario).await;
    }
}

#[tokio::test]
async fn sweep_restores_a_lost_active_set_for_new_events_and_for_retries() {
    let (fixture, users) = WebhookFixture::start().await;
    fixture.receiver.set_status_handler(reject_poison(422));
    users.patient.send_text("Poison").await.assert_success();
    for attempt_count in 1..=2 {
        delete_key(&fixture.app.redis, "cr:active").await;
        advance_and_sweep(&fixture.app, 60).await;
        let is_poison = |webhook: &ReceivedWebhook| webhook.has_message_body("Poison");
        let attempt =
            async { _ = fixture.receiver.wait_for_webhooks(attempt_count, is_poison).await };
        fixture.run_dispatcher_during(attempt).await;
    }
}
