//! Eviction from a Redis that has an archive and is above 70% of `maxmemory`.

use chat_rounds_tests::*;
use serde_json::json;

use crate::common::*;

struct EvictionFixture {
    app: TestApp,
    postgres: Postgres,
    users: TestUsers,
}

impl EvictionFixture {
    /// The Redis has the stack's ACL, and is not shared, since the tests reconfigure it.
    async fn start(settings: Env) -> Self {
        let (mut env, redis) = (settings, Redis::tls().await);
        let postgres = Postgres::dedicated().await;
        env.0.extend(redis.env().0);
        env.0.entry("ARCHIVE_URL".into()).or_insert(postgres.url());
        let app = TestApp { server: TestServer::start(&env).await, redis };
        Self { users: TestUsers::new(&app.url), app, postgres }
    }

    /// Stores a closed consultation of 20 KB, one second after the previous one.
    async fn add_closed_consultation(&self, tenant: &str, id: &str) {
        self.app.clock.advance(1);
        let TestUsers { admin, patient, .. } = self.users.with_tenant(tenant).with_conversation(id);
        admin.open_conversation(json!({})).await.assert_status(201);
        patient.send_text(&format!("{id} {}", "x".repeat(20_000))).await.assert_success();
        admin.close_conversation().await.assert_success();
    }

    /// Sets `maxmemory` so that the current usage is `percent` of it.
    async fn set_usage_percent(&self, percent: u64) -> u64 {
        let max_bytes = self.app.redis.get_info_field("used_memory").await * 100 / percent;
        self.app.redis.run_command::<()>(&format!("CONFIG SET maxmemory {max_bytes}")).await;
        max_bytes
    }

    /// Returns the sorted ids of the conversations that Redis holds.
    async fn list_live_ids(&self) -> Vec<String> {
        let keys = self.app.redis.list_keys().await;
        let mut ids: Vec<String> =
            keys.iter().filter_map(|key| Some(key.split_once("}:s:")?.1.into())).collect();
        ids.sort();
        ids
    }
}

#[tokio::test]
async fn oldest_consultations_of_all_tenants_are_evicted_until_usage_is_below_the_threshold() {
    let fixture = EvictionFixture::start(Env::default()).await;
    let ids: Vec<_> = (0..300).map(|index| format!("{index:03}")).collect();
    for (index, id) in ids.iter().enumerate() {
        fixture.add_closed_consultation(["north", "south"][index % 2], id).await;
    }
    advance_and_sweep(&fixture.app, DAY).await;
    fixture.set_usage_percent(65).await;
    assert_eq!(fixture.app.run_sweep().await.evicted, 0);

    let max_bytes = fixture.set_usage_percent(75).await;
    assert!(fixture.app.run_sweep().await.evicted > 0);
    assert!(fixture.app.redis.get_info_field("used_memory").await < max_bytes * 7 / 10);
    let live_ids = fixture.list_live_ids().await;
    assert!((100..300).contains(&live_ids.len()), "{} are left", live_ids.len());
    assert_eq!(live_ids, ids[300 - live_ids.len()..]);
    let query = "SELECT 1 FROM chat_rounds.events WHERE kind = 'message'";
    assert_eq!(fixture.postgres.query_rows(query).await.len(), 300);
    let patient = fixture.users.with_tenant("north").with_conversation("000").patient;
    patient.get_conversation().await.assert_json_includes(json!({"archived": true}));
    assert_eq!(patient.get_history().await.len(), 3);
}

#[tokio::test]
async fn open_recent_and_unarchived_consultations_are_not_evicted() {
    let mut fixture = EvictionFixture::start(Env::default()).await;
    let open_terms = json!({"ttl_seconds": 300 * DAY});
    fixture
        .users
        .admin
        .with_conversation("open")
        .open_conversation(open_terms)
        .await
        .assert_status(201);
    fixture.add_closed_consultation("default", "old").await;
    fixture.add_closed_consultation("default", "recent").await;
    fixture.app.run_sweep().await;
    fixture.set_usage_percent(80).await;
    advance_and_sweep(&fixture.app, DAY - 1).await;
    assert_eq!(fixture.list_live_ids().await, ["open", "recent"]);

    fixture.postgres.stop();
    fixture.add_closed_consultation("default", "unarchived").await;
    fixture.app.clock.advance(2 * DAY);
    fixture.set_usage_percent(80).await;
    fixture.app.try_run_sweep().await.unwrap_err();
    assert_eq!(fixture.list_live_ids().await, ["open", "unarchived"]);
}

#[tokio::test]
async fn nothing_is_evicted_without_an_archive() {
    let fixture = EvictionFixture::start(Env::default().with("ARCHIVE_URL", "")).await;
    fixture.add_closed_consultation("default", "old").await;
    fixture.set_usage_percent(90).await;
    advance_and_sweep(&fixture.app, 400 * DAY).await;
    assert_eq!(fixture.list_live_ids().await, ["old"]);
}

#[tokio::test]
async fn consultation_with_an_undelivered_webhook_is_not_evicted() {
    let receiver = WebhookReceiver::start().await;
    let settings = receiver.configure_env(Env::default());
    let fixture = EvictionFixture::start(settings).await;
    let env = receiver.configure_env(fixture.app.redis.env());
    let dispatcher =
        chat_rounds_webhooks::Webhooks::new(&env.settings(), fixture.app.clock.to_clock());
    let is_rejected = |webhook: &ReceivedWebhook| webhook.event()["conversation"] == "rejected";
    receiver.set_status_handler(move |webhook| if is_rejected(webhook) { 422 } else { 200 });
    let scenario = async {
        fixture.add_closed_consultation("default", "rejected").await;
        fixture.add_closed_consultation("default", "delivered").await;
        receiver.wait_for_webhooks(6, |_| true).await;
    };
    dispatcher.unwrap().unwrap().run(scenario).await;
    fixture.add_closed_consultation("default", "unclaimed").await;

    fixture.set_usage_percent(85).await;
    advance_and_sweep(&fixture.app, 2 * DAY).await;
    assert_eq!(fixture.list_live_ids().await, ["rejected", "unclaimed"]);
}

#[tokio::test]
async fn evicted_direct_conversation_continues_with_its_whole_history() {
    let fixture = EvictionFixture::start(Env::default()).await;
    let TestUsers { patient, doctor, .. } = start_direct_conversation(&fixture.users).await;
    for body in ["Evicted words", "The last event"] {
        patient.send_text(body).await.assert_success();
    }
    // More idle direct conversations than one batch do not keep a consultation from being evicted.
    for index in 0..110 {
        patient.send_direct(&format!("user-{index}"), "Hello").await.assert_success();
    }
    fixture.add_closed_consultation("default", "old").await;
    fixture.app.run_sweep().await;
    fixture.set_usage_percent(90).await;
    advance_and_sweep(&fixture.app, 2 * DAY).await;
    assert!(!fixture.app.redis.contains_text("Evicted words").await);
    assert!(!fixture.list_live_ids().await.contains(&"old".into()));

    fixture.set_usage_percent(50).await;
    doctor.send_text("Later").await.assert_success();
    assert_eq!(pluck_field(patient.get_history().await, "seq"), json!([1, 2, 3, 4]));
}
