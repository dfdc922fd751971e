//! Enabling and disabling webhooks, validation of their settings, and their effect on retention.

use std::time::Duration;

use chat_rounds_shared::Clock;
use chat_rounds_webhooks::Webhooks;

use super::*;

/// Runs a dispatcher while each group's patient sends `body`, and returns the requests received. It
/// uses the system clock, because the feed's entry ids do.
async fn deliver_while_sending(
    receiver: &WebhookReceiver,
    env: &Env,
    user_groups: &[&TestUsers],
    body: &str,
) -> Vec<ReceivedWebhook> {
    // Keeps the dispatcher's start time distinct from the timestamps of earlier and later events.
    let wait_for_next_millisecond = || tokio::time::sleep(Duration::from_millis(2));
    wait_for_next_millisecond().await;
    let dispatcher = Webhooks::new(&env.settings(), Clock::system()).unwrap().unwrap();
    wait_for_next_millisecond().await;
    let count_before = receiver.request_count();
    let scenario = async {
        for users in user_groups {
            users.patient.with_direct_scope().send_direct("doctor", body).await.assert_success();
        }
        receiver
            .wait_for_webhooks(user_groups.len(), |webhook| webhook.has_message_body(body))
            .await;
    };
    dispatcher.run(scenario).await;
    receiver.received_webhooks().split_off(count_before)
}

#[tokio::test]
async fn enabling_delivers_only_later_events_in_existing_and_new_tenants() {
    let (app, users) = TestApp::with_conversation(json!({})).await;
    users.admin.close_conversation().await.assert_success();
    let receiver = WebhookReceiver::start().await;
    let (env, north) = (receiver.configure_env(app.redis.env()), users.with_tenant("north"));

    let webhooks = deliver_while_sending(&receiver, &env, &[&users, &north], "Hello").await;
    assert_eq!(pluck_event_field(&webhooks, "body"), json!(["Hello", "Hello"]));
    assert_ne!(webhooks[0].json["data"]["tenant"], webhooks[1].json["data"]["tenant"]);
}

#[tokio::test]
async fn reenabling_does_not_deliver_earlier_events() {
    let (redis, receiver) = (Redis::start().await, WebhookReceiver::start().await);
    let env = receiver.configure_env(redis.env());
    let disabled_server = TestServer::start(&env.clone().with("WEBHOOK_URL", "off")).await;
    let users = TestUsers::new(&disabled_server.url);
    receiver.set_status_handler(reject_poison(500));
    deliver_while_sending(&receiver, &env, &[&users], "Poison").await;

    disabled_server.run_sweep().await;
    assert!(!redis.list_keys().await.concat().contains("outbox"));
    users.admin.open_conversation(json!({})).await.assert_status(201);
    let webhooks = deliver_while_sending(&receiver, &env, &[&users], "Hello").await;
    assert_eq!(pluck_event_field(&webhooks, "body"), json!(["Hello"]));
}

#[tokio::test]
async fn delivery_continues_after_flushall() {
    let (fixture, users) = WebhookFixture::start().await;
    let scenario = async {
        users.patient.send_text("Before").await.assert_success();
        fixture.receiver.wait_for_message("Before").await;
        fixture.app.redis.run_on_all_nodes("FLUSHALL").await;
        users.patient.with_direct_scope().send_direct("doctor", "After").await.assert_success();
        fixture.receiver.wait_for_message("After").await;
    };
    fixture.run_dispatcher_during(scenario).await;
}

/// `consult` is closed and past retention, and its last two events are undelivered.
async fn start_with_expired_conversation() -> (WebhookFixture, TestUsers) {
    let (fixture, users) = WebhookFixture::start().await;
    users.admin.update_policy(json!({"retention_seconds": HOUR})).await.assert_success();
    users.patient.send_text("Poison").await.assert_success();
    users.admin.close_conversation().await.assert_success();
    fixture.app.clock.advance(DAY);
    (fixture, users)
}

#[tokio::test]
async fn retention_waits_for_first_attempts_and_retries() {
    let (fixture, users) = start_with_expired_conversation().await;
    fixture.receiver.set_status_handler(reject_poison(500));
    fixture.app.run_sweep().await;
    assert_eq!(
        pluck_event_field(&fixture.deliver_due().await, "kind"),
        json!(["message", "closed"])
    );

    fixture.receiver.set_status_handler(|_| 200);
    fixture.app.clock.advance(DAY);
    fixture.app.run_sweep().await;
    assert_eq!(pluck_event_field(&fixture.deliver_due().await, "body"), json!(["Poison"]));

    fixture.app.run_sweep().await;
    users.admin.get_conversation().await.assert_error(404, "not_found");
}

#[tokio::test]
async fn only_webhook_url_off_unblocks_retention() {
    let (fixture, users) = start_with_expired_conversation().await;
    let sweep_with_url = async |url| {
        let env = fixture.env.clone().with("WEBHOOK_URL", url);
        TestServer::with_clock(&env, fixture.app.clock.clone()).await.try_run_sweep().await
    };
    let error = sweep_with_url("").await.unwrap_err().to_string();
    assert!(error.contains("WEBHOOK_URL"), "{error}");
    users.admin.get_conversation().await.assert_success();

    sweep_with_url("off").await.unwrap();
    users.admin.get_conversation().await.assert_error(404, "not_found");
    sweep_with_url("").await.unwrap();
}

#[test]
fn invalid_setting_is_reported_by_name_without_its_value() {
    let valid_env = Env::default()
        .with("REDIS_URL", "redis://127.0.0.1:1")
        .with("WEBHOOK_URL", "https://backend.example/chat")
        .with("WEBHOOK_SECRET", WEBHOOK_SECRET);
    let create_with = |name, value| {
        Webhooks::new(&valid_env.clone().with(name, value).settings(), Clock::system())
    };
    let invalid_settings = [
        ("WEBHOOK_URL", "http://backend.example/chat?token=hidden"),
        ("WEBHOOK_URL", "backend.example/hidden"),
        ("WEBHOOK_SECRET", ""),
        ("WEBHOOK_SECRET", "whsec_hiddenAA"),
        ("WEBHOOK_SECRET", "my hidden passphrase, which is not base64"),
        ("WEBHOOK_SECRET", "whsec_hidden-in-the-alphabet_for_URLs_AAAAAAAA"),
        ("WEBHOOK_KINDS", "message,hidden"),
    ];
    for (name, value) in invalid_settings {
        let error = create_with(name, value).err().expect(value).to_string();
        assert!(error.starts_with(name) && !error.contains("hidden"), "{error}");
    }
    assert!(create_with("WEBHOOK_SECRET", &WEBHOOK_SECRET["whsec_".len()..]).unwrap().is_some());
    for disabling_value in ["", "off", "OFF"] {
        assert!(create_with("WEBHOOK_URL", disabling_value).unwrap().is_none());
    }
}
