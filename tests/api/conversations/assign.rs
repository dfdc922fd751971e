//! `POST /v1/conversations/{id}/assign`: reassigning a consultation to another responder.

use chat_rounds_tests::*;
use serde_json::json;

use crate::common::*;

#[tokio::test]
async fn reassignment_moves_all_access_to_the_new_responder() {
    let (_app, TestUsers { admin, patient, doctor, .. }) =
        TestApp::with_conversation(json!({})).await;
    let nurse = doctor.with_id("nurse");
    patient.send_text("A question").await.assert_success();
    doctor.send_messages(build_message("dose", "Take two")).await.assert_success();
    patient.send_messages(build_batch("q", 2, "And then?")).await.assert_success();
    doctor.send_free_text("One moment").await.assert_success();
    doctor.mark_read(6).await.assert_success();
    let before = admin.get_conversation().await.assert_success();

    let after = admin.reassign("doctor", "nurse").await.assert_success();
    for field in ["rounds_left", "expires_at", "waiting_on", "waiting_since"] {
        assert_eq!(after[field], before[field], "{field}");
    }
    let participants = nurse.get_conversation().await.assert_success()["participants"].take();
    assert_json_includes(
        &participants,
        json!({"nurse": {"unread": 2, "read_seq": 3}, "patient": {"unread": 2}}),
    );
    assert!(participants.get("doctor").is_none());
    patient.send_text("Still addressed to the doctor").await.assert_success();
    nurse.send_text("I have taken over").await.assert_json_includes(json!({"rounds_left": 4}));

    let messages = filter_by_kind(nurse.get_history().await, "message");
    let authors = ["patient", "doctor", "patient", "patient", "doctor", "patient", "nurse"];
    let recipients = ["doctor", "patient", "doctor", "doctor", "patient", "nurse", "patient"];
    assert_eq!(
        [pluck_field(&messages, "from"), pluck_field(&messages, "to")],
        [json!(authors), json!(recipients)]
    );

    assert_json_includes(
        doctor.get_inbox_events().await,
        json!([{"kind": "assigned", "replaces": "doctor"}]),
    );
    call_route(&doctor, LIST).await.assert_json_includes(json!({"conversations": []}));
    for route in [STATE, HISTORY, READ, CLOSE, GRANT, RETRACT] {
        call_route(&doctor, route).await.assert_error(404, "not_found");
    }
    doctor.send_text("Something new").await.assert_error(404, "not_found");
    doctor.send_messages(build_message("dose", "Take three")).await.assert_error(404, "not_found");
    doctor
        .send_messages(build_message("dose", "Take two"))
        .await
        .assert_json_includes(json!({"messages": [{"seq": 3, "duplicate": true}]}));
}

#[tokio::test]
async fn former_responders_waiting_poll_receives_only_the_assigned_event() {
    let (app, TestUsers { admin, patient, doctor, .. }) =
        TestApp::with_conversation(json!({})).await;
    let nurse = doctor.with_id("nurse");
    doctor.drain_inbox().await;
    let (doctor_poll, nurse_poll, ()) =
        tokio::join!(doctor.poll_inbox(20), nurse.poll_inbox(20), async {
            app.redis.wait_for_blocked_clients(2).await;
            admin.reassign("doctor", "nurse").await.assert_success();
            patient.send_text("private words").await.assert_success();
        });
    doctor_poll.assert_json_includes(json!({"events": [{"kind": "assigned"}]}));
    assert_json_includes(doctor.drain_inbox().await, json!([]));
    let nurse_event_count = nurse_poll.assert_success()["events"].as_array().unwrap().len()
        + nurse.drain_inbox().await.len();
    assert_eq!(nurse_event_count, 2);
}

#[tokio::test]
async fn reassignment_to_a_queue_and_back_preserves_message_authors() {
    let (_app, TestUsers { admin, patient, doctor, .. }) =
        TestApp::with_conversation(json!({})).await;
    doctor.send_text("From the doctor").await.assert_success();
    admin.reassign("doctor", "nurse").await.assert_success();
    doctor.with_id("nurse").send_text("From the nurse").await.assert_success();
    let to_queue = json!({"id": "back", "queue": "skin", "replaces": "nurse"});
    admin
        .assign_conversation(to_queue)
        .await
        .assert_json_includes(json!({"responder": null, "queue": "skin"}));
    patient.send_text("To nobody yet").await.assert_success();
    admin.assign_conversation(json!({"id": "again", "responder": "doctor"})).await.assert_success();

    let history = doctor.get_history().await;
    assert_eq!(
        pluck_field(filter_by_kind(history.clone(), "message"), "from"),
        json!(["doctor", "nurse", "patient"])
    );
    let assignments = json!([
        {"replaces": "doctor", "responder": "nurse", "queue": null},
        {"replaces": "nurse", "responder": null, "queue": "skin"},
        {"replaces": null, "responder": "doctor", "queue": "skin"},
    ]);
    assert_json_includes(filter_by_kind(history, "assigned"), assignments);
    doctor.retract_message(4).await.assert_error(403, "forbidden");
    doctor.retract_message(2).await.assert_status(204);
}

#[tokio::test]
async fn former_responder_receives_the_assigned_event_after_an_erase() {
    let (_app, TestUsers { admin, doctor, .. }) =
        TestApp::with_conversation(json!({"metadata": {"a": 1}})).await;
    doctor.drain_inbox().await;
    admin.reassign("doctor", "nurse").await.assert_success();
    admin.erase_conversation().await.assert_status(204);
    assert_json_includes(
        doctor.drain_inbox().await,
        json!([{"kind": "assigned", "replaces": "doctor", "metadata": null}]),
    );
}

#[tokio::test]
async fn assignment_is_rejected_after_50_and_in_a_direct_conversation() {
    let (_app, users) = TestApp::with_conversation(json!({})).await;
    let get_responder =
        |index: usize| if index == 0 { "doctor".into() } else { format!("{index:0256}") };
    for index in 0..50 {
        users
            .admin
            .reassign(&get_responder(index), &get_responder(index + 1))
            .await
            .assert_success();
    }
    let detail = users
        .admin
        .reassign(&get_responder(50), "nurse")
        .await
        .assert_error(409, "assignment_limit");
    assert!(detail.contains("50"), "{detail}");
    users.patient.send_text("Still works").await.assert_success();

    let direct = start_direct_conversation(&users).await;
    direct.admin.reassign("doctor", "nurse").await.assert_error(403, "forbidden");
}

#[tokio::test]
async fn grant_ids_are_scoped_to_each_responder() {
    let (_app, TestUsers { admin, doctor, .. }) = TestApp::with_conversation(json!({})).await;
    admin.update_policy(json!({"responder_grant_limit": 5})).await.assert_success();
    call_route(&doctor, GRANT).await.assert_json_includes(json!({"rounds": 7}));
    admin.reassign("doctor", "nurse").await.assert_success();
    for _ in 0..2 {
        call_route(&doctor.with_id("nurse"), GRANT)
            .await
            .assert_json_includes(json!({"rounds": 8}));
    }
    admin.reassign("nurse", "doctor").await.assert_success();
    call_route(&doctor, GRANT).await.assert_json_includes(json!({"rounds": 8}));
}
