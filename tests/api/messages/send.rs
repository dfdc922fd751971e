//! `POST /v1/messages` in a consultation.

use chat_rounds_tests::*;
use serde_json::json;

use crate::common::*;

#[tokio::test]
async fn batch_appears_in_both_inboxes_the_feed_and_the_history() {
    let (app, TestUsers { admin, patient, doctor, .. }) =
        TestApp::with_conversation(json!({})).await;
    let deadline = app.clock.format_after(48 * HOUR);
    app.clock.set(app.clock.now() + 5120);
    let (at, photo) = (app.clock.format_after(0), json!({"url": "https://example.com/rash.png"}));

    let messages =
        json!([{"id": "a", "body": "Look"}, {"id": "b", "type": "image", "data": photo}]);
    patient.send_messages(messages).await.assert_json_includes(json!({
        "conversation": "consult", "rounds_left": 6, "expires_at": deadline,
        "messages": [
            {"id": "a", "seq": 2, "at": at, "duplicate": false},
            {"id": "b", "seq": 3, "at": at, "duplicate": false},
        ],
    }));

    let text_event = json!({
        "conversation": "consult", "seq": 2, "kind": "message", "at": at, "from": "patient",
        "to": "doctor", "id": "a", "type": "text", "body": "Look", "data": null, "free": false,
        "replaces": null, "retracted": false, "rounds_left": 6, "expires_at": deadline,
        "reply_invited": false, "files": [],
    });
    let image_fields = json!({"seq": 3, "id": "b", "type": "image", "body": "", "data": photo});
    let expected = [text_event.clone(), merge_json(text_event, image_fields)];
    for events in [
        patient.get_inbox_events().await,
        doctor.get_inbox_events().await,
        admin.get_feed_events().await,
        doctor.get_history().await,
    ] {
        assert_eq!(events[1..], expected);
    }
}

#[tokio::test]
async fn retry_of_an_older_message_returns_its_original_receipt() {
    let (app, TestUsers { patient, doctor, .. }) = TestApp::with_conversation(json!({})).await;
    let at = app.clock.format_after(0);
    for id in ["a", "b"] {
        patient.send_text("A question").await.assert_success();
        doctor.send_messages(build_message(id, "An answer")).await.assert_success();
    }
    patient.send_text("A question").await.assert_success();
    app.clock.advance(HOUR);

    doctor
        .with_claim("jti", "fresh")
        .send_messages(build_message("a", "An answer"))
        .await
        .assert_json_includes(json!({
            "rounds_left": 4, "messages": [{"id": "a", "seq": 3, "at": at, "duplicate": true}],
        }));
    assert_eq!(filter_by_kind(patient.get_inbox_events().await, "message").len(), 5);
    patient.get_conversation().await.assert_json_includes(json!({"waiting_on": "responder"}));
}

#[tokio::test]
async fn message_id_is_scoped_to_sender_and_conversation_and_bound_to_content() {
    let (_app, users) = TestApp::with_conversation(json!({})).await;
    let original = json!({"id": "m", "body": "Hello", "data": {"n": 1}});
    let not_duplicate = json!({"messages": [{"duplicate": false}]});
    users
        .patient
        .send_messages(json!([original]))
        .await
        .assert_json_includes(not_duplicate.clone());
    users.doctor.send_messages(json!([original])).await.assert_json_includes(not_duplicate.clone());
    users.admin.with_conversation("other").open_conversation(json!({})).await.assert_status(201);
    users
        .doctor
        .with_conversation("other")
        .send_messages(json!([original]))
        .await
        .assert_json_includes(not_duplicate);

    for change in [
        json!({"body": "Hello!"}),
        json!({"type": "note"}),
        json!({"data": {"n": 2}}),
        json!({"data": null}),
        json!({"free": true}),
    ] {
        let changed = json!([merge_json(original.clone(), change)]);
        users.doctor.send_messages(changed).await.assert_error(409, "id_reused");
    }
    let with_explicit_defaults =
        json!([merge_json(original, json!({"type": "text", "free": false}))]);
    users
        .doctor
        .send_messages(with_explicit_defaults)
        .await
        .assert_json_includes(json!({"messages": [{"duplicate": true}]}));
}

#[tokio::test]
async fn batch_is_atomic() {
    let (_app, TestUsers { patient, .. }) = TestApp::with_conversation(json!({})).await;
    patient.send_messages(build_message("old", "Hello")).await.assert_success();
    let new_message = json!({"id": "new", "body": "News"});

    patient
        .send_messages(json!([new_message, {"id": "old", "body": "Changed"}]))
        .await
        .assert_error(409, "id_reused");
    assert_invalid_request(
        patient.send_messages(json!([new_message, {"id": "empty"}])).await,
        "messages[1]",
    );
    assert_invalid_request(patient.send_messages(json!([new_message, new_message])).await, "id");

    patient
        .send_messages(json!([new_message, {"id": "old", "body": "Hello"}]))
        .await
        .assert_json_includes(json!({
            "messages": [{"seq": 3, "duplicate": false}, {"seq": 2, "duplicate": true}],
        }));
}

#[tokio::test]
async fn malformed_send_is_rejected_with_the_field_name() {
    let (_app, TestUsers { patient, .. }) = TestApp::with_conversation(json!({})).await;
    for (messages, field) in [
        (json!(null), "messages"),
        (json!([]), "messages"),
        (json!({"id": "m", "body": "Not in an array"}), "messages"),
        (json!([["m", "An array for an object"]]), "messages[0]"),
        (json!([{"body": "No id"}]), "id"),
        (json!([{"id": "m", "body": ""}]), "body"),
        (json!([{"id": "m", "body": 7}]), "body"),
        (json!([{"id": "m", "text": "Hello"}]), "text"),
        (json!([{"id": "m", "data": "text"}]), "data"),
        (json!([{"id": "m", "body": "Hello", "type": "image/png"}]), "type"),
        (json!([{"id": "m", "body": "Hello", "free": "no"}]), "free"),
    ] {
        assert_invalid_request(patient.send_messages(messages).await, field);
    }
    assert_invalid_request(patient.with_recipient("patient").send_text("To myself").await, "to");
}

#[tokio::test]
async fn blank_answer_is_rejected_and_spends_no_round() {
    let (_app, TestUsers { patient, doctor, .. }) = TestApp::with_conversation(json!({})).await;
    patient.send_text("Is it serious?").await.assert_success();
    let blank_bodies = [
        " ",
        "\n",
        "\u{200b}",
        "\0",
        "\u{a0}\u{3000}\t",
        "\u{feff}\u{ad}\u{2060}",
        "\u{3164}",
        "\u{2800}",
    ];
    for body in blank_bodies {
        assert_invalid_request(doctor.send_text(body).await, "blank");
    }
    for data in [json!({}), json!([])] {
        assert_invalid_request(
            doctor.send_messages(json!([{"id": "a", "data": data}])).await,
            "blank",
        );
        assert_invalid_request(
            doctor.send_messages(json!([{"id": "a", "body": " ", "data": data}])).await,
            "blank",
        );
    }
    doctor
        .get_conversation()
        .await
        .assert_json_includes(json!({"rounds_used": 0, "answered_at": null}));

    for visible_content in
        [json!({"body": " 。 "}), json!({"body": "❤️"}), json!({"body": " ", "data": {"dose": 0}})]
    {
        doctor
            .send_messages(json!([merge_json(
                json!({"id": visible_content.to_string()}),
                visible_content
            )]))
            .await
            .assert_success();
    }
}

#[tokio::test]
async fn to_or_from_that_is_not_a_participant_is_wrong_recipient() {
    let (_app, TestUsers { admin, patient, stranger, .. }) =
        TestApp::with_conversation(json!({})).await;
    patient
        .with_recipient("stranger")
        .send_text("Hello")
        .await
        .assert_error(409, "wrong_recipient");
    let messages = json!([{"id": "m", "body": "Hello", "free": true}]);
    admin.send_on_behalf_of(&stranger, messages).await.assert_error(409, "wrong_recipient");
    assert_json_includes(stranger.get_inbox_events().await, json!([]));
}

/// Each request would also fail every check that runs after the one that rejects it.
#[tokio::test]
async fn checks_run_in_the_documented_order_and_errors_change_no_state() {
    let (_app, users) =
        TestApp::with_conversation(json!({"rounds": 1, "messages_per_turn": 1})).await;
    let TestUsers { admin, patient, doctor, stranger } = &users;
    admin.update_policy(json!({"messages_per_minute": 1})).await.assert_success();
    patient.send_messages(build_message("first", "Hello")).await.assert_success();
    let (two_messages, changed_message) =
        (build_batch("m", 2, "Hello"), build_message("first", "Changed"));
    let duplicate = json!({"messages": [{"seq": 2, "duplicate": true}]});

    patient.send_messages(two_messages.clone()).await.assert_error(409, "turn_full");
    doctor.send_text("An answer").await.assert_success();
    patient.send_messages(two_messages.clone()).await.assert_error(409, "rounds_exhausted");
    patient
        .send_messages(build_message("first", "Hello"))
        .await
        .assert_json_includes(duplicate.clone());
    let state = admin.close_conversation().await.assert_success();
    patient.send_messages(two_messages).await.assert_error(409, "conversation_closed");
    patient.send_messages(build_message("first", "Hello")).await.assert_json_includes(duplicate);
    patient.send_messages(changed_message.clone()).await.assert_error(409, "id_reused");
    patient
        .with_recipient("stranger")
        .send_messages(changed_message.clone())
        .await
        .assert_error(409, "wrong_recipient");
    stranger.send_messages(changed_message).await.assert_error(404, "not_found");
    stranger.send_messages(json!([])).await.assert_error(400, "invalid_request");
    stranger.with_token(None).send_messages(json!([])).await.assert_error(401, "unauthorized");

    admin.get_conversation().await.assert_json_includes(state);
    assert_eq!(pluck_field(admin.get_feed_events().await, "seq"), json!([1, 2, 3, 4]));
}
