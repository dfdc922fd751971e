//! The body and id of a webhook request.

use std::collections::BTreeSet;

use chat_rounds_shared::model::EventKind;

use super::*;

#[tokio::test]
async fn each_feed_event_is_delivered_once_with_the_current_conversation_state() {
    let (fixture, users) = WebhookFixture::with_settings(&[]).await;
    users.admin.open_conversation(json!({"metadata": {"order": 78}})).await.assert_status(201);
    complete_round(&users).await;
    users.patient.mark_read(3).await.assert_success();
    users.admin.grant_rounds(json!({"id": "order-79", "rounds": 1})).await.assert_success();
    users.doctor.close_conversation().await.assert_success();

    let webhooks = fixture.deliver_due().await;
    let mut state = users.admin.get_conversation().await.assert_success();
    for field in ["last_message", "queue_position"] {
        state.as_object_mut().unwrap().remove(field);
    }
    let build_payload = |event: Value| {
        let kind = format!("conversation.{}", event["kind"].as_str().unwrap());
        let data = json!({"tenant": "default", "event": event, "conversation": state});
        json!({"type": kind, "timestamp": event["at"], "data": data})
    };
    let feed = users.admin.get_feed_events().await.into_iter();
    let expected: Vec<_> =
        feed.filter(|event| event["conversation"] == "consult").map(build_payload).collect();
    assert_eq!(webhooks.iter().map(|webhook| webhook.json.clone()).collect::<Vec<_>>(), expected);
    assert_eq!(webhooks.iter().map(ReceivedWebhook::id).collect::<BTreeSet<_>>().len(), 6);
    assert!(fixture.deliver_due().await.is_empty());
}

#[tokio::test]
async fn numbers_in_data_keep_their_precision() {
    let (fixture, users) = WebhookFixture::start().await;
    let data = r#"{"dose":0.10,"id":12345678901234567890123}"#;
    let request =
        format!(r#"{{"conversation":"consult","messages":[{{"id":"m","data":{data}}}]}}"#);
    users.patient.call_raw("POST", "/v1/messages", request).await.assert_success();
    assert!(fixture.deliver_due().await[0].body.contains(data));
}

#[tokio::test]
async fn backlog_of_large_messages_is_delivered_completely() {
    let (fixture, users) = WebhookFixture::start().await;
    users.admin.update_policy(json!({"messages_per_minute": 1000})).await.assert_success();
    for _ in 0..150 {
        users.doctor.send_free_text(&"x".repeat(32_000)).await.assert_success();
    }
    assert_eq!(
        pluck_event_field(&fixture.deliver_due().await, "seq"),
        json!((2..152).collect::<Vec<_>>())
    );
}

#[tokio::test]
async fn erased_text_is_omitted_from_first_attempts_and_retries() {
    let (fixture, users) = WebhookFixture::start().await;
    fixture.receiver.set_status_handler(reject_poison(500));
    users.patient.send_text("Poison").await.assert_success();
    fixture.deliver_due().await;
    users.patient.send_text("A private matter").await.assert_success();
    users.admin.erase_conversation().await.assert_status(204);

    fixture.app.clock.advance(60);
    assert_eq!(
        pluck_event_field(&fixture.deliver_due().await, "kind"),
        json!(["closed", "erased"])
    );
    fixture.app.clock.advance(HOUR);
    assert_eq!(fixture.deliver_due_with_report().await.1.get_alarm_reason(), None);
}

#[tokio::test]
async fn retracted_text_is_omitted() {
    let (fixture, users) = WebhookFixture::start().await;
    users.doctor.send_text("Take 500 mg").await.assert_success();
    users
        .doctor
        .call("POST", &users.doctor.conversation_path("/retract"), json!({"seq": 2}))
        .await
        .assert_status(204);

    let webhooks = fixture.deliver_due().await;
    assert_eq!(pluck_event_field(&webhooks, "kind"), json!(["message", "retracted"]));
    assert_json_includes(webhooks[0].event(), json!({"retracted": true, "body": ""}));
    assert!(webhooks.iter().all(|webhook| !webhook.body.contains("500 mg")), "{webhooks:?}");
}

#[tokio::test]
async fn reused_conversation_id_gets_new_webhook_ids() {
    let (fixture, users) = WebhookFixture::start().await;
    users.admin.update_policy(json!({"retention_seconds": HOUR})).await.assert_success();
    users.admin.close_conversation().await.assert_success();
    fixture.deliver_due().await;
    fixture.app.clock.advance(DAY);
    fixture.app.run_sweep().await;
    users.admin.open_conversation(json!({})).await.assert_status(201);
    fixture.deliver_due().await;

    let opened_webhooks =
        fixture.receiver.wait_for_webhooks(2, |webhook| webhook.event()["kind"] == "opened").await;
    assert_ne!(opened_webhooks[0].id(), opened_webhooks[1].id());
}

#[tokio::test]
async fn webhook_kinds_filters_events() {
    let kinds = "Message, conversation.closed,";
    let (fixture, users) = WebhookFixture::with_settings(&[("WEBHOOK_KINDS", kinds)]).await;
    users.admin.open_conversation(json!({})).await.assert_status(201);
    users.patient.send_text("Hello").await.assert_success();
    users.doctor.mark_read(2).await.assert_success();
    users.doctor.close_conversation().await.assert_success();
    assert_eq!(
        pluck_event_field(&fixture.deliver_due().await, "kind"),
        json!(["message", "closed"])
    );
}

#[test]
fn webhook_kinds_accepts_every_event_kind_in_the_openapi_document() {
    let document = serde_json::to_value(chat_rounds::openapi()).unwrap();
    let kinds = &document["components"]["schemas"]["Event"]["discriminator"]["mapping"];
    let names = kinds.as_object().unwrap().keys().map(String::as_str);
    assert_eq!(names.collect::<BTreeSet<_>>(), EventKind::NAMES.iter().copied().collect());
}

#[tokio::test]
async fn notes_and_voids_are_delivered_and_a_retracted_note_has_no_text() {
    let (fixture, users) = WebhookFixture::start().await;
    complete_round(&users).await;
    for (id, body) in [("kept", "A suspicion"), ("mistake", "Withdrawn")] {
        users.doctor.post_note(json!({"id": id, "body": body})).await.assert_success();
    }
    users.doctor.retract_message(5).await.assert_status(204);
    users.doctor.void_round(3).await.assert_status(204);

    let webhooks = fixture.deliver_due().await;
    let events: Vec<_> = webhooks[2..].iter().map(ReceivedWebhook::event).collect();
    assert!(!json!(events).to_string().contains("Withdrawn"));
    let expected = json!([
        {"kind": "note", "from": "doctor", "body": "A suspicion"},
        {"kind": "note", "retracted": true},
        {"target": 5, "round_voided": false},
        {"target": 3, "round_voided": true},
    ]);
    assert_json_includes(events, expected);
}
