//! `PUT /v1/conversations/{id}`

use chat_rounds_tests::*;
use serde_json::json;

use crate::common::*;

#[tokio::test]
async fn open_returns_the_conversation_and_notifies_both_participants() {
    let (app, TestUsers { admin, patient, doctor, stranger }) = TestApp::start().await;
    let (now, deadline) = (app.clock.format_after(0), app.clock.format_after(48 * HOUR));

    assert_json_includes(
        admin.open_conversation(json!({"metadata": {"order": 1001}})).await.assert_status(201),
        json!({
            "id": "consult", "asker": "patient", "responder": "doctor", "status": "open",
            "rounds": 6, "rounds_used": 0, "rounds_left": 6, "last_seq": 1,
            "metadata": {"order": 1001}, "opened_at": now, "expires_at": deadline,
            "waiting_on": null, "answered_at": null, "closed_at": null, "close_reason": null,
        }),
    );

    let opened = json!({
        "conversation": "consult", "seq": 1, "kind": "opened", "at": now, "from": null,
        "rounds_left": 6, "expires_at": deadline, "reply_invited": false,
        "asker": "patient", "responder": "doctor", "queue": null, "metadata": {"order": 1001},
    });
    for participant in [patient, doctor] {
        assert_eq!(json!(participant.get_inbox_events().await), json!([opened]));
        participant
            .get_conversation()
            .await
            .assert_json_includes(json!({"metadata": {"order": 1001}, "last_message": null}));
    }
    assert_eq!(admin.get_feed_events().await, [merge_json(opened, json!({"actor": "backend"}))]);
    assert_json_includes(stranger.get_inbox_events().await, json!([]));
}

#[tokio::test]
async fn retried_open_returns_the_current_state_unchanged() {
    let (app, users) = TestApp::with_conversation(json!({})).await;
    let deadline = app.clock.format_after(48 * HOUR);
    complete_round(&users).await;
    app.clock.advance(HOUR);
    users.admin.update_policy(json!({"rounds": 9, "ttl_seconds": 60})).await.assert_success();

    let current_state =
        json!({"rounds": 6, "rounds_left": 5, "last_seq": 3, "expires_at": deadline});
    assert_json_includes(
        users.admin.open_conversation(json!({})).await.assert_status(200),
        current_state,
    );

    users.patient.close_conversation().await.assert_success();
    assert_json_includes(
        users.admin.open_conversation(json!({})).await.assert_status(200),
        json!({"status": "closed"}),
    );
}

#[tokio::test]
async fn open_with_different_terms_for_the_same_id_is_id_reused() {
    let terms = json!({"rounds": 2, "metadata": {"order": 1}});
    let (_app, TestUsers { admin, .. }) = TestApp::with_conversation(terms.clone()).await;
    for change in [
        json!({"asker": "stranger"}),
        json!({"responder": "stranger"}),
        json!({"asker": "doctor", "responder": "patient"}),
        json!({"rounds": 3}),
        json!({"rounds": null, "unlimited": true}),
        json!({"ttl_seconds": 5}),
        json!({"answer_within_seconds": 5}),
        json!({"messages_per_turn": 5}),
        json!({"metadata": {"order": 2}}),
        json!({"metadata": null}),
    ] {
        admin
            .open_conversation(merge_json(terms.clone(), change))
            .await
            .assert_error(409, "id_reused");
    }
    assert_eq!(admin.get_feed_events().await.len(), 1);
}

#[tokio::test]
async fn retried_open_with_equivalent_json_is_a_duplicate() {
    let terms = json!({"rounds": 2, "metadata": {"a": 1, "b": [2]}});
    let (_app, TestUsers { admin, .. }) = TestApp::with_conversation(terms).await;
    let equivalent_json = r#"{ "metadata": { "a": 1, "b": [ 2 ] }, "ttl_seconds": null,
                         "rounds": 2.0, "responder": "doctor", "asker": "p\u0061tient" }"#;
    admin.call_raw("PUT", &admin.conversation_path(""), equivalent_json).await.assert_status(200);
}

#[tokio::test]
async fn invalid_terms_are_rejected_with_the_field_name() {
    let (_app, TestUsers { admin, .. }) = TestApp::start().await;
    for (terms, field) in [
        (json!({"responder": "patient"}), "responder"),
        (json!({"asker": null}), "asker"),
        (json!({"unlimited": true, "rounds": 3}), "unlimited"),
        (json!({"round": 3}), "round"),
        (json!({"rounds": -1}), "rounds"),
        (json!({"rounds": 1.5}), "rounds"),
        (json!({"rounds": "3"}), "rounds"),
        (json!({"ttl_seconds": 0}), "ttl_seconds"),
        (json!({"metadata": [1]}), "metadata"),
        (json!({"metadata": "text"}), "metadata"),
    ] {
        assert_invalid_request(admin.open_conversation(terms).await, field);
    }
    assert_invalid_request(
        admin.with_conversation("direct:mine").open_conversation(json!({})).await,
        "direct:",
    );
    assert_json_includes(admin.get_feed_events().await, json!([]));
}
