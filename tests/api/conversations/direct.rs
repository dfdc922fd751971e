//! Direct conversations, which start with their first message and have no budget or deadline.

use chat_rounds_tests::*;
use serde_json::json;

use crate::common::*;

#[tokio::test]
async fn each_user_pair_has_one_conversation_without_budget_or_deadline() {
    let (app, users) = TestApp::start().await;
    users.admin.update_policy(json!({"rounds": 0, "messages_per_turn": 1})).await.assert_success();
    let TestUsers { patient, doctor, stranger, .. } = start_direct_conversation(&users).await;
    let id = &patient.conversation;
    assert!(id.starts_with("direct:"), "{id}");
    app.clock.advance(10 * DAY);
    app.run_sweep().await;

    let unlimited = json!({"conversation": id, "rounds_left": null, "expires_at": null});
    patient.send_direct("doctor", "Are you there?").await.assert_json_includes(unlimited.clone());
    doctor.send_direct("patient", "Yes").await.assert_json_includes(unlimited.clone());
    patient.send_text("The id may be named too").await.assert_json_includes(unlimited);
    assert_ne!(
        stranger.send_direct("doctor", "Hello").await.assert_success()["conversation"],
        json!(id)
    );

    assert_eq!(pluck_field(patient.get_inbox_events().await, "seq"), json!([1, 2, 3, 4]));
    assert_eq!(filter_by_kind(doctor.get_history().await, "message").len(), 4);
    doctor.get_conversation().await.assert_json_includes(json!({
        "asker": "patient", "status": "open", "rounds": null, "rounds_left": null, "expires_at": null,
    }));
    doctor.mark_read(2).await.assert_json_includes(json!({"unread": 1, "read_seq": 2}));
    call_route(&patient, LIST).await.assert_json_includes(json!({"conversations": [{"id": id}]}));
    stranger.get_conversation().await.assert_error(404, "not_found");
}

#[tokio::test]
async fn direct_send_requires_the_direct_scope() {
    let (_app, users) = TestApp::start().await;
    users.patient.send_direct("doctor", "Bypass the budget").await.assert_error(403, "forbidden");
    let id = start_direct_conversation(&users).await.patient.conversation;

    users.doctor.send_direct("patient", "A reply").await.assert_error(403, "forbidden");
    users
        .doctor
        .with_conversation(&id)
        .send_text("A reply by id")
        .await
        .assert_error(403, "forbidden");
    assert_json_includes(
        users.doctor.get_inbox_events().await,
        json!([{"kind": "message", "body": "Hello"}]),
    );

    users.admin.send_direct("patient", "A reminder").await.assert_success();
    let on_behalf =
        json!({"from": "doctor", "to": "patient", "messages": build_message("m", "Hi")});
    users
        .admin
        .call("POST", "/v1/messages", on_behalf)
        .await
        .assert_json_includes(json!({"conversation": id}));
    assert_eq!(
        pluck_field(users.patient.get_inbox_events().await, "from"),
        json!(["patient", "backend", "doctor"])
    );
}

#[tokio::test]
async fn direct_conversation_rejects_close_grant_and_third_users() {
    let (_app, users) = TestApp::start().await;
    let TestUsers { admin, patient, doctor, stranger } = start_direct_conversation(&users).await;
    for user in [&admin, &patient, &doctor] {
        user.close_conversation().await.assert_error(403, "forbidden");
        user.grant_rounds(json!({"id": "g", "rounds": 1})).await.assert_error(403, "forbidden");
    }
    doctor.send_free_text("Only an admin may").await.assert_error(403, "forbidden");
    assert_invalid_request(patient.send_direct("patient", "To myself").await, "to");
    stranger.send_text("Let me in").await.assert_error(404, "not_found");
    patient
        .with_recipient("stranger")
        .send_text("Come in")
        .await
        .assert_error(409, "wrong_recipient");
    assert_eq!(admin.get_feed_events().await.len(), 1);
}

#[tokio::test]
async fn erased_direct_conversation_stays_open() {
    let (_app, users) = TestApp::start().await;
    let TestUsers { admin, patient, doctor, .. } = start_direct_conversation(&users).await;
    admin.erase_conversation().await.assert_status(204);
    admin.erase_conversation().await.assert_status(204);
    doctor.send_text("Still here").await.assert_success();
    let events = json!([{"seq": 2, "kind": "erased"}, {"seq": 3, "body": "Still here"}]);
    assert_json_includes(patient.get_inbox_events().await, events);

    admin.erase_conversation().await.assert_status(204);
    assert_json_includes(patient.get_history().await, json!([{"seq": 4, "kind": "erased"}]));
    patient
        .get_conversation()
        .await
        .assert_json_includes(json!({"status": "open", "last_message": null}));
}

#[tokio::test]
async fn user_id_pairs_with_equal_concatenation_get_separate_conversations() {
    let (_app, TestUsers { admin, .. }) = TestApp::start().await;
    for (from, to) in [("a:b", "c"), ("a", "b:c"), ("ab", "c"), ("a", "bc")] {
        admin
            .with_id(from)
            .send_direct(to, "Hello")
            .await
            .assert_json_includes(json!({"messages": [{"seq": 1}]}));
    }
}
