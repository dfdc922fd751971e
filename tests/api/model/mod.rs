//! Runs random sequences of every operation, under a controlled clock, against the API and against
//! an in-memory model of it. Compares every response, and every user's inbox, lists and histories.

mod archive;
mod conversation;
mod event;
mod lifecycle;
mod messages;
mod queues;
mod restores;
mod steps;
mod tenant;
mod voids;

use std::cell::RefCell;
use std::collections::BTreeSet;

use chat_rounds_tests::*;
use proptest::collection::vec;
use serde_json::{Value, json};

use self::archive::Archive;
use self::queues::QUEUES;
use self::steps::{ADMIN, Call, CallKind, DIRECT, Step, any_step};
use self::tenant::Tenant;
use crate::common::*;

#[test]
fn random_operation_sequences_match_the_model() {
    let seen_codes = RefCell::new(BTreeSet::new());
    run_property_test(96, vec(any_step(), 1..150), async |app, users, steps| {
        let codes = run_steps(app, users, steps, false).await;
        seen_codes.borrow_mut().extend(codes);
    });

    // The leading space stands for the empty code of a success.
    let expected_codes = " assignment_changed conversation_closed forbidden grant_limit id_reused \
        invalid_request not_found rounds_exhausted turn_full wrong_recipient";
    assert_eq!(Vec::from_iter(seen_codes.take()).join(" "), expected_codes);
}

#[test]
fn random_operation_sequences_match_the_model_with_an_archive() {
    run_property_test(24, vec(any_step(), 50..150), async |_, _, steps| {
        let postgres = Postgres::start().await;
        let (app, users) = TestApp::with_settings(&[("ARCHIVE_URL", &postgres.url())]).await;
        // The first sweep creates the tables.
        app.run_sweep().await;
        run_steps(&app, &users, steps, true).await;
    });
}

/// Runs `steps` on an emptied Redis. Returns the error codes of the responses.
async fn run_steps(
    app: &TestApp,
    users: &TestUsers,
    steps: Vec<Step>,
    has_archive: bool,
) -> BTreeSet<String> {
    let direct = users
        .admin
        .with_id("patient")
        .send_direct("doctor", "What is our id?")
        .await
        .assert_success();
    app.redis.run_on_all_nodes("FLUSHALL").await;
    let mut model = Tenant::new(app.clock.now(), direct["conversation"].as_str().unwrap());
    users.admin.update_policy(model.policy.clone()).await.assert_success();

    let (mut archive, mut seen_codes) = (Archive::default(), BTreeSet::new());
    for step in steps.into_iter().chain([Step::Compare]) {
        match step {
            Step::Call(call) => {
                let archive = has_archive.then_some(&mut archive);
                seen_codes.insert(apply_call(&call, &mut model, archive, users).await);
            }
            Step::SetPolicy(fields) => apply_policy(fields, &mut model, users).await,
            Step::Wait(seconds) => {
                app.clock.advance(seconds);
                model.write_time.now = app.clock.now();
            }
            Step::Sweep => {
                let closed_count = app.run_sweep().await.closed as usize;
                assert_eq!(
                    closed_count,
                    archive.apply_sweep(&mut model, &users.admin.get_feed_events().await)
                );
            }
            Step::Compare => {
                assert_streams_match(&model, users).await;
                assert_conversations_match(&model, has_archive.then_some(&archive), users).await
            }
        }
    }

    // The first sweep closes the conversations and the second purges them.
    for _ in 0..2 {
        advance_and_sweep(app, 2 * DAY).await;
    }
    assert_only_permanent_keys(&app.redis).await;
    seen_codes
}

/// Compares the API's response with the model's, and returns its error code.
async fn apply_call(
    call: &Call,
    model: &mut Tenant,
    archive: Option<&mut Archive>,
    users: &TestUsers,
) -> String {
    let response = send_call(call, model, users).await;
    let actual_code = response.code().to_owned();
    let expected = match archive {
        Some(archive) => archive.apply_call(model, call),
        None => model.apply_call(call),
    };
    match expected {
        Ok((status, body)) => assert_json_includes(response.assert_status(status), body),
        Err(code) => assert_eq!(actual_code, code, "{response}"),
    }
    actual_code
}

async fn apply_policy(fields: Value, model: &mut Tenant, users: &TestUsers) {
    model.policy = merge_json(model.policy.take(), fields.clone());
    users.admin.update_policy(fields).await.assert_json_includes(model.policy.clone());
}

async fn send_call(call: &Call, model: &Tenant, users: &TestUsers) -> TestResponse {
    let user = match call.user {
        ADMIN => users.admin.clone(),
        id => users.patient.with_id(id).with_direct_scope().with_claim("queues", json!(QUEUES)),
    };
    let (user, body) =
        (user.with_conversation(model.resolve_id(call.conversation)), call.body.clone());
    match call.kind {
        CallKind::Open => user.call("PUT", &user.conversation_path(""), body).await,
        CallKind::Send => {
            let conversation = (call.conversation != DIRECT).then_some(call.conversation);
            user.call("POST", SEND.path, merge_json(body, json!({"conversation": conversation})))
                .await
        }
        CallKind::Grant => user.grant_rounds(body).await,
        CallKind::Read => user.call("POST", &user.conversation_path("/read"), body).await,
        CallKind::Assign => user.assign_conversation(body).await,
        CallKind::Notice => user.post_notice(body).await,
        CallKind::Note => user.post_note(body).await,
        CallKind::Claim => {
            user.claim_from_queue(body["queue"].as_str().unwrap(), json!({"id": body["id"]})).await
        }
        CallKind::Retract => user.call("POST", &user.conversation_path("/retract"), body).await,
        CallKind::Close => user.close_conversation().await,
        CallKind::Erase => user.erase_conversation().await,
    }
}

async fn assert_streams_match(model: &Tenant, users: &TestUsers) {
    assert_eq!(json!(users.admin.get_feed_events().await), model.get_stream(ADMIN), "the feed");
    for user in [&users.patient, &users.doctor, &users.doctor.with_id("nurse"), &users.stranger] {
        let inbox = json!(user.get_inbox_events().await);
        assert_eq!(inbox, model.get_stream(&user.id), "{}'s inbox", user.id);
    }
}

async fn assert_conversations_match(model: &Tenant, archive: Option<&Archive>, users: &TestUsers) {
    for (query, sort_field, filter) in [
        ("all=true", "opened_at", json!({})),
        ("waiting_on=responder", "waiting_since", json!({"needs_answer": true})),
        (
            "waiting_on=responder&user=doctor",
            "waiting_since",
            json!({"needs_answer": true, "responder": "doctor"}),
        ),
        ("queue=skin", "waiting_since", json!({"queue": "skin", "responder": null})),
    ] {
        let page = users.admin.get(&format!("/v1/conversations?{query}")).await.assert_success();
        assert_eq!(
            pluck_field(&page["conversations"], "id"),
            model.list_open_ids(sort_field, &filter),
            "{query}"
        );
    }
    let queues = users.doctor.with_claim("queues", json!(QUEUES)).get("/v1/queues").await;
    assert_eq!(queues.assert_success(), model.get_queues());
    for user in [&users.patient, &users.doctor, &users.doctor.with_id("nurse"), &users.stranger] {
        let mut actual_states =
            call_route(user, LIST).await.assert_success()["conversations"].take();
        actual_states.as_array_mut().unwrap().sort_by_key(|state| state["id"].to_string());
        let visible_conversations = || {
            model.conversations.values().filter(|conversation| conversation.is_visible_to(&user.id))
        };
        let states: Value = visible_conversations()
            .map(|conversation| {
                let position = json!({"queue_position": model.get_queue_position(conversation)});
                merge_json(conversation.get_state(model.write_time.now), position)
            })
            .collect();
        assert_json_includes(actual_states, states);
        if let Some(archive) = archive {
            archive.assert_reads_match(model, user).await;
            continue;
        }
        for conversation in visible_conversations() {
            let history = user.with_conversation(&conversation.id).get_history().await;
            assert_eq!(json!(history), conversation.get_history(&user.id), "{}", conversation.id);
        }
    }
}
