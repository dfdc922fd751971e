//! The round rule.

use chat_rounds_tests::*;
use proptest::prelude::*;
use serde_json::json;

use crate::common::*;

#[tokio::test]
async fn each_answer_to_a_question_spends_one_round_until_exhausted() {
    let (app, TestUsers { admin, patient, doctor, .. }) =
        TestApp::with_conversation(json!({"rounds": 2})).await;

    doctor.send_text("How can I help?").await.assert_json_includes(json!({"rounds_left": 2}));
    admin
        .get_conversation()
        .await
        .assert_json_includes(json!({"waiting_on": "asker", "answered_at": null}));
    patient.send_text("I have a cough").await.assert_json_includes(json!({"rounds_left": 2}));
    patient.send_text("And a fever").await.assert_json_includes(json!({"rounds_left": 2}));
    admin
        .get_conversation()
        .await
        .assert_json_includes(json!({"waiting_on": "responder", "answered_at": null}));

    app.clock.advance(5);
    let answered_at = app.clock.format_after(0);
    doctor.send_text("Since when?").await.assert_json_includes(json!({"rounds_left": 1}));
    doctor.send_text("And how high?").await.assert_json_includes(json!({"rounds_left": 1}));

    app.clock.advance(5);
    patient.send_text("Since Monday, 38.5").await.assert_json_includes(json!({"rounds_left": 1}));
    doctor.send_text("Rest and drink").await.assert_json_includes(json!({"rounds_left": 0}));
    patient.send_text("One more thing").await.assert_error(409, "rounds_exhausted");
    doctor.send_text("Come in if it lasts").await.assert_json_includes(json!({"rounds_left": 0}));

    admin.get_conversation().await.assert_json_includes(json!({
        "status": "open", "rounds": 2, "rounds_used": 2, "rounds_left": 0, "last_seq": 9,
        "waiting_on": "asker", "answered_at": answered_at,
    }));
    assert_eq!(
        pluck_field(patient.get_inbox_events().await, "rounds_left"),
        json!([2, 2, 2, 2, 1, 1, 1, 0, 0])
    );
}

#[tokio::test]
async fn free_message_spends_no_round_and_leaves_waiting_on_unchanged() {
    let (_app, TestUsers { patient, doctor, .. }) =
        TestApp::with_conversation(json!({"rounds": 1})).await;
    patient.send_text("My child has a rash").await.assert_success();

    doctor.send_free_text("One moment").await.assert_json_includes(json!({"rounds_left": 1}));
    doctor
        .get_conversation()
        .await
        .assert_json_includes(json!({"waiting_on": "responder", "answered_at": null}));
    patient.send_free_text("This one is on me").await.assert_error(403, "forbidden");

    doctor.send_text("It is harmless").await.assert_json_includes(json!({"rounds_left": 0}));
    doctor.send_free_text("How old is the child?").await.assert_success();
    patient.send_text("Four").await.assert_error(409, "rounds_exhausted");
    let messages = filter_by_kind(patient.get_history().await, "message");
    assert_eq!(pluck_field(messages, "free"), json!([false, true, false, true]));
}

#[tokio::test]
async fn admin_send_on_behalf_of_a_participant_requires_free() {
    let (_app, TestUsers { admin, patient, doctor, .. }) =
        TestApp::with_conversation(json!({"rounds": 1})).await;
    let build_with_free = |id, free| json!([{"id": id, "body": "Hello", "free": free}]);
    admin.send_on_behalf_of(&patient, build_with_free("form", false)).await.assert_success();

    assert_invalid_request(
        admin.send_on_behalf_of(&doctor, build_message("greeting", "Hello")).await,
        "free",
    );
    admin
        .send_on_behalf_of(&doctor, build_with_free("greeting", true))
        .await
        .assert_json_includes(json!({"rounds_left": 1}));
    admin
        .send_on_behalf_of(&doctor, build_with_free("answer", false))
        .await
        .assert_json_includes(json!({"rounds_left": 0}));
    admin
        .send_on_behalf_of(&patient, build_with_free("more", false))
        .await
        .assert_error(409, "rounds_exhausted");
    admin.send_on_behalf_of(&patient, build_with_free("more", true)).await.assert_success();

    let admin_view = filter_by_kind(admin.get_history().await, "message");
    assert_eq!(pluck_field(&admin_view, "from"), json!(["patient", "doctor", "doctor", "patient"]));
    assert!(admin_view.iter().all(|event| event["actor"] == "backend"));
    for response in [
        call_route(&patient, HISTORY).await,
        call_route(&doctor, INBOX).await,
        doctor.get_conversation().await,
    ] {
        assert!(!response.assert_success().to_string().contains("backend"));
    }
}

#[tokio::test]
async fn messages_per_turn_limits_the_asker_until_the_responder_sends() {
    let terms = json!({"messages_per_turn": 2});
    let (_app, TestUsers { admin, patient, doctor, .. }) = TestApp::with_conversation(terms).await;

    patient.send_messages(build_batch("a", 3, "Too many")).await.assert_error(409, "turn_full");
    patient.send_text("One").await.assert_success();
    admin
        .send_on_behalf_of(&patient, json!([{"id": "f", "body": "A form", "free": true}]))
        .await
        .assert_success();
    patient.send_text("Two").await.assert_success();
    assert!(patient.send_text("Three").await.assert_error(409, "turn_full").contains('2'));

    doctor.send_free_text("Go on").await.assert_success();
    patient
        .send_messages(build_batch("b", 2, "Two more"))
        .await
        .assert_json_includes(json!({"rounds_left": 6}));
    doctor
        .send_messages(build_batch("c", 5, "Never capped"))
        .await
        .assert_json_includes(json!({"rounds_left": 5}));
}

#[tokio::test]
async fn unlimited_conversation_counts_rounds_used() {
    let (_app, users) = TestApp::with_conversation(json!({"unlimited": true})).await;
    for _ in 0..8 {
        assert_eq!(complete_round(&users).await, json!(null));
    }
    let unlimited = json!({"rounds": null, "rounds_left": null, "rounds_used": 8});
    users.admin.grant_rounds(json!({"id": "g", "rounds": 3})).await.assert_json_includes(unlimited);
}

#[tokio::test]
async fn concurrent_answers_spend_one_round() {
    let (servers, TestUsers { admin, patient, doctor, .. }) = ServerPair::start().await;
    admin.open_conversation(json!({})).await.assert_status(201);
    for rounds_left in (0..6).rev() {
        patient.send_text("A question").await.assert_success();
        for response in servers
            .send_concurrently(&doctor, async |doctor, _| doctor.send_text("An answer").await)
            .await
        {
            response.assert_json_includes(json!({"rounds_left": rounds_left}));
        }
    }
    let history = patient.get_history().await;
    assert_eq!(
        pluck_field(&history, "seq"),
        json!((1..=1 + 6 * (1 + REQUEST_COUNT)).collect::<Vec<_>>())
    );
    assert_eq!(patient.get_inbox_events().await, history);
    assert_eq!(doctor.get_inbox_events().await, history);
}

#[test]
fn random_message_sequences_match_the_round_model() {
    let sends = prop::collection::vec((any::<bool>(), prop::bool::weighted(0.3)), 0..24);
    run_property_test(64, (0..5_u64, sends), async |app, users, (rounds, sends)| {
        app.redis.run_on_all_nodes("FLUSHALL").await;
        users.admin.open_conversation(json!({"rounds": rounds})).await.assert_status(201);
        let mut model = RoundsModel::new(Some(rounds), None);
        for (is_asker, free) in sends {
            let (role, user, free) = match is_asker {
                true => (Role::Asker, &users.patient, false),
                false => (Role::Responder, &users.doctor, free),
            };
            let response =
                if free { user.send_free_text("Hm").await } else { user.send_text("Hm").await };
            match model.apply_message(role, &json!({"free": free})) {
                Ok(()) => {
                    drop(response.assert_json_includes(json!({"rounds_left": model.rounds_left()})))
                }
                Err(code) => drop(response.assert_error(409, code)),
            }
        }
    });
}
