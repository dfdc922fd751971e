//! Retractions that return a round.

use chat_rounds_tests::*;
use serde_json::{Value, json};

use crate::common::*;

async fn assert_state(user: &User, expected: Value) {
    user.get_conversation().await.assert_json_includes(expected);
}

#[tokio::test]
async fn voided_question_waits_again_and_its_next_answer_spends_the_round() {
    let (app, users) = TestApp::with_conversation(json!({"rounds": 1})).await;
    let TestUsers { patient, doctor, .. } = &users;
    app.clock.advance(10);
    let asked_at = app.clock.format_after(0);
    for body in ["A question", "A detail"] {
        patient.send_text(body).await.assert_success();
        app.clock.advance(10);
    }
    doctor.send_messages(build_message("wrong", "For someone else")).await.assert_success();

    for _ in 0..2 {
        let void = json!({"message_id": "wrong", "void_round": true});
        doctor.call("POST", RETRACT.path, void).await.assert_status(204);
    }
    let retracted =
        json!({"kind": "retracted", "target": 4, "round_voided": true, "rounds_left": 1});
    let expected = json!([{"retracted": true, "body": ""}, retracted]);
    assert_json_includes(&patient.get_history().await[3..], expected);
    let waiting = json!({
        "rounds_used": 0, "answered_at": null, "waiting_on": "responder", "waiting_since": asked_at,
    });
    let list = doctor.get("/v1/conversations?waiting_on=responder").await;
    list.assert_json_includes(json!({"conversations": [waiting]}));
    doctor.send_text("The answer").await.assert_json_includes(json!({"rounds_left": 0}));
}

#[tokio::test]
async fn question_waits_again_only_if_every_later_answer_is_retracted() {
    for (is_rest_retracted, waiting_on) in [(false, "asker"), (true, "responder")] {
        let (_app, users) = TestApp::with_conversation(json!({})).await;
        complete_round(&users).await;
        // More than one page of the scan.
        let free_messages: Value =
            (0..60).map(|id| json!({"id": id, "body": "x", "free": true})).collect();
        users.doctor.send_messages(free_messages).await.assert_success();
        users.doctor.send_text("The rest of the answer").await.assert_success();
        if is_rest_retracted {
            users.doctor.retract_message(64).await.assert_status(204);
        }
        users.doctor.void_round(3).await.assert_status(204);
        assert_state(&users.admin, json!({"rounds_used": 0, "waiting_on": waiting_on})).await;
    }
}

#[tokio::test]
async fn answer_that_is_already_retracted_can_be_voided() {
    let (_app, users) = TestApp::with_conversation(json!({})).await;
    complete_round(&users).await;
    complete_round(&users).await;
    users.doctor.retract_message(3).await.assert_status(204);
    users.admin.void_round(3).await.assert_status(204);

    let retractions = filter_by_kind(users.patient.get_history().await, "retracted");
    assert_eq!(pluck_field(retractions, "round_voided"), json!([false, true]));
    let unread = json!({"patient": {"unread": 1}});
    assert_state(
        &users.admin,
        json!({"rounds_used": 1, "waiting_on": "asker", "participants": unread}),
    )
    .await;
}

#[tokio::test]
async fn deadline_for_the_first_answer_applies_again() {
    for (delay, expires_after, status) in [(10, 50, "open"), (100, 0, "closed")] {
        let (app, users) = TestApp::with_conversation(json!({"answer_within_seconds": 60})).await;
        complete_round(&users).await;
        app.clock.advance(delay);
        users.doctor.void_round(3).await.assert_status(204);
        let expires_at = app.clock.format_after(expires_after);
        assert_state(&users.admin, json!({"status": status, "expires_at": expires_at})).await;

        advance_and_sweep(&app, expires_after).await;
        let closed = json!({"reason": "unanswered", "answered": false, "rounds_used": 0});
        assert_json_includes(
            filter_by_kind(users.admin.get_history().await, "closed"),
            json!([closed]),
        );
    }
}

#[tokio::test]
async fn after_closing_only_an_admin_voids_and_the_closed_event_stays() {
    let (_app, users) = TestApp::with_conversation(json!({})).await;
    let TestUsers { admin, patient, doctor, .. } = &users;
    complete_round(&users).await;
    doctor.close_conversation().await.assert_success();
    let closed_event = patient.get_history().await.pop();

    doctor.void_round(3).await.assert_error(409, "conversation_closed");
    assert_eq!(patient.get_history().await[2]["retracted"], false);
    admin.void_round(3).await.assert_status(204);
    assert_state(admin, json!({"status": "closed", "rounds_used": 0, "answered_at": null})).await;
    assert_eq!(patient.get_history().await.get(3), closed_event.as_ref());
}

#[tokio::test]
async fn void_needs_an_answer_that_spent_a_round_and_its_author() {
    let (_app, users) = TestApp::with_conversation(json!({})).await;
    let TestUsers { admin, patient, doctor, .. } = &users;
    complete_round(&users).await;
    doctor.send_text("The same turn").await.assert_success();
    complete_round(&users).await;

    assert_invalid_request(patient.void_round(2).await, "spent a round");
    assert_invalid_request(doctor.void_round(4).await, "spent a round");
    patient.void_round(3).await.assert_error(403, "forbidden");
    admin.reassign("doctor", "nurse").await.assert_success();
    doctor.void_round(3).await.assert_error(404, "not_found");
    doctor.with_id("nurse").void_round(3).await.assert_error(403, "forbidden");
    assert_state(admin, json!({"rounds_used": 2, "last_seq": 7})).await;

    // After an erase, only the retry of an earlier void succeeds.
    admin.void_round(3).await.assert_status(204);
    admin.erase_conversation().await.assert_status(204);
    admin.void_round(3).await.assert_status(204);
    admin.void_round(6).await.assert_error(409, "conversation_closed");
    assert_state(admin, json!({"rounds_used": 1})).await;
}

#[tokio::test]
async fn concurrent_voids_and_other_writes_have_a_serial_outcome() {
    let (servers, users) = ServerPair::start().await;
    for (index, rival) in ["close", "grant", "answer"].into_iter().cycle().take(12).enumerate() {
        let users = users.with_conversation(&format!("race-{index}"));
        users.admin.open_conversation(json!({"rounds": 1})).await.assert_status(201);
        complete_round(&users).await;
        let send_request = async |doctor: User, position: usize| match rival {
            _ if position != index % 4 * 4 + 1 => doctor.void_round(3).await,
            "close" => doctor.close_conversation().await,
            "grant" => doctor.as_admin().grant_rounds(json!({"id": "g", "rounds": 1})).await,
            _ => doctor.send_text("The next answer").await,
        };
        let responses = servers.send_concurrently(&users.doctor, send_request).await;

        let history = users.admin.get_history().await;
        let kinds = pluck_field(&history[3..], "kind");
        let is_void_first = kinds[0] == "retracted";
        let (expected_kinds, expected_state) = match (rival, is_void_first) {
            ("close", true) => (json!(["retracted", "closed"]), json!({"rounds_used": 0})),
            ("close", false) => (json!(["closed"]), json!({"rounds_used": 1})),
            ("grant", true) => (json!(["retracted", "granted"]), json!({"rounds_left": 2})),
            ("grant", false) => (json!(["granted", "retracted"]), json!({"rounds_left": 2})),
            (_, true) => {
                (json!(["retracted", "message"]), json!({"rounds_used": 1, "waiting_on": "asker"}))
            }
            (_, false) => {
                (json!(["message", "retracted"]), json!({"rounds_used": 0, "waiting_on": "asker"}))
            }
        };
        assert_eq!(kinds, expected_kinds);
        assert_state(&users.admin, expected_state).await;
        let expected_status = if kinds == json!(["closed"]) { 409 } else { 204 };
        assert_eq!(count_status(&responses, expected_status), REQUEST_COUNT - 1, "{rival}");
    }
}
