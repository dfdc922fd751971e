//! Webhooks: each event is delivered to the configured endpoint until it responds with 2xx.

mod activity;
mod backoff;
mod functions;
mod isolation;
mod payload;
mod retries;
mod settings;

use chat_rounds_tests::*;
use chat_rounds_webhooks::{Report, Webhooks};
use serde_json::{Value, json};

use crate::common::*;

/// A test app with a webhook receiver. Webhooks are delivered only while a test runs the
/// dispatcher.
pub struct WebhookFixture {
    pub app: TestApp,
    pub receiver: WebhookReceiver,
    pub env: Env,
    sentinel_sender: User,
}

impl WebhookFixture {
    /// Opens `consult` and delivers its `opened` event.
    pub async fn start() -> (Self, TestUsers) {
        let (fixture, users) = Self::with_settings(&[]).await;
        users.admin.open_conversation(json!({})).await.assert_status(201);
        fixture.deliver_due().await;
        (fixture, users)
    }

    /// Starts with additional `settings` and no conversation.
    pub async fn with_settings(settings: &[(&str, &str)]) -> (Self, TestUsers) {
        let (redis, receiver) = (Redis::start().await, WebhookReceiver::start().await);
        let env = receiver.configure_env(redis.env());
        let env = settings.iter().fold(env, |env, (name, value)| env.with(name, *value));
        let app = TestApp { server: TestServer::start(&env).await, redis };
        let users = TestUsers::new(&app.url);
        let sentinel_sender = users.stranger.with_id("sentinel").with_direct_scope();
        if settings.iter().any(|(name, _)| *name == "ARCHIVE_URL") {
            // A new tenant's webhooks wait until a sweep has compared it with the archive.
            users.admin.update_policy(json!({})).await.assert_success();
            app.run_sweep().await;
        }
        let fixture = Self { app, receiver, env, sentinel_sender };
        fixture.deliver_due().await;
        (fixture, users)
    }

    /// Runs a new dispatcher, as a new process would, until `scenario` completes.
    pub async fn run_dispatcher_during(&self, scenario: impl Future<Output = ()>) -> Report {
        let dispatcher = Webhooks::new(&self.env.settings(), self.app.clock.to_clock());
        dispatcher.unwrap().unwrap().run(scenario).await
    }

    /// Delivers the default tenant's due events. Returns the requests in `seq` order.
    pub async fn deliver_due(&self) -> Vec<ReceivedWebhook> {
        self.deliver_due_with_report().await.0
    }

    /// Like [`Self::deliver_due`], and also returns the dispatcher's report. It sends a sentinel
    /// message, whose arrival shows that all earlier events have been attempted.
    pub async fn deliver_due_with_report(&self) -> (Vec<ReceivedWebhook>, Report) {
        let count_before = self.receiver.request_count();
        let body = format!("sentinel {count_before}");
        self.sentinel_sender.send_direct("nobody", &body).await.assert_success();
        let report = self
            .run_dispatcher_during(async { _ = self.receiver.wait_for_message(&body).await })
            .await;
        let mut webhooks = self.receiver.received_webhooks().split_off(count_before);
        webhooks.retain(|webhook| webhook.event()["from"] != "sentinel");
        webhooks.sort_by_key(|webhook| webhook.event()["seq"].as_u64());
        (webhooks, report)
    }
}

/// Returns `field` of each webhook's event.
fn pluck_event_field(webhooks: &[ReceivedWebhook], field: &str) -> Value {
    pluck_field(webhooks.iter().map(ReceivedWebhook::event).collect::<Vec<_>>(), field)
}

/// Returns a handler that responds with `status` to the message "Poison", and with 200 otherwise.
fn reject_poison(status: u16) -> impl Fn(&ReceivedWebhook) -> u16 {
    move |webhook| if webhook.has_message_body("Poison") { status } else { 200 }
}
