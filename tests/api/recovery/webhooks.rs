//! Webhooks wait for the repair, and restored events cause none.

use std::time::Duration;

use chat_rounds_webhooks::Webhooks;

use super::*;

impl RecoveryFixture {
    async fn run_dispatcher_during(&self, scenario: impl Future<Output = ()>) {
        let dispatcher = Webhooks::new(&self.env.settings(), self.app.clock.to_clock());
        dispatcher.unwrap().unwrap().run(scenario).await;
    }
}

#[tokio::test]
async fn only_new_events_are_delivered_and_only_after_the_repair() {
    for is_wipe in [false, true] {
        let receiver = WebhookReceiver::start().await;
        let (mut fixture, users) =
            RecoveryFixture::with_env(|env| receiver.configure_env(env)).await;
        let TestUsers { admin, patient, doctor, .. } = &users;
        let wait_briefly = async || tokio::time::sleep(Duration::from_millis(1500)).await;
        fixture.run_dispatcher_during(wait_briefly()).await;
        fixture.snapshot_after_question(&users, json!({})).await;
        fixture.app.run_sweep().await;
        fixture
            .run_dispatcher_during(async { _ = receiver.wait_for_webhooks(2, |_| true).await })
            .await;
        let snapshot = fixture.app.redis.take_snapshot().await;
        doctor.send_text("Lost answer").await.assert_success();
        if is_wipe {
            fixture.archive_and_wipe().await;
            fixture.run_dispatcher_during(wait_briefly()).await;
            admin.open_conversation(json!({})).await.assert_status(201);
        } else {
            fixture.archive_and_restore(&snapshot).await;
        }

        // Delivered now, this would report no answer, and the backend would refund the consultation.
        patient.close_conversation().await.assert_json_includes(json!({"rounds_used": 0}));
        fixture.run_dispatcher_during(wait_briefly()).await;
        assert_eq!(receiver.request_count(), 2);

        fixture.repair().await;
        fixture
            .run_dispatcher_during(async { _ = receiver.wait_for_webhooks(3, |_| true).await })
            .await;
        let events: Vec<_> = receiver.received_webhooks()[2..]
            .iter()
            .map(|webhook| webhook.event().clone())
            .collect();
        assert_json_includes(events, json!([{"kind": "closed", "seq": 4, "answered": true}]));
    }
}
