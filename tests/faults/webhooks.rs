//! A webhook receiver that rejects one conversation's events.

use chat_rounds_tests::{Redis, WebhookReceiver};

use crate::checker::AllowedLoss;
use crate::deployment::DeploymentKind;
use crate::scenario::Scenario;

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn rejected_conversation_delays_no_other() {
    let receiver = WebhookReceiver::start().await;
    receiver.set_status_handler(|webhook| {
        if webhook.event()["conversation"] == "consult-1" { 500 } else { 200 }
    });
    let env = receiver.configure_env(Default::default());
    let mut scenario = Scenario::with_env(DeploymentKind::Harness, Redis::plain().await, env).await;
    scenario.wait_for_progress().await;
    scenario.verify(AllowedLoss::None).await;

    let history = scenario.workloads[0].admin.with_conversation("consult-0").get_history().await;
    for event in history.iter().filter(|event| event["kind"] == "message") {
        receiver.wait_for_webhooks(1, |webhook| webhook.event()["id"] == event["id"]).await;
    }
    receiver.wait_for_webhooks(1, |webhook| webhook.event()["conversation"] == "consult-1").await;
}
