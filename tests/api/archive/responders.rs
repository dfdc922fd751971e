//! How the archive records queues, reassignments, corrections and each responder's rounds.

use super::*;

#[tokio::test]
async fn archived_events_preserve_their_original_author_and_content() {
    let (postgres, app, users) = start_with_archive().await;
    let TestUsers { admin, patient, doctor, .. } = users.with_conversation("queued");
    let second_doctor = doctor.with_id("second");
    let terms = json!({"asker": "patient", "queue": "skin", "remind_before_seconds": DAY});
    admin.call("PUT", &admin.conversation_path(""), terms).await.assert_status(201);
    let question = json!({"conversation": "queued", "messages": build_message("q", "A rash")});
    patient.call("POST", SEND.path, question).await.assert_success();
    admin.post_notice(json!({"id": "n", "author": "bot", "body": "Wait\0"})).await.assert_success();
    app.run_sweep().await;
    assert_json_includes(
        &query_conversations(&postgres).await[1],
        json!({"responder": null, "queue": "skin"}),
    );

    admin.assign_conversation(json!({"id": "1", "responder": "doctor"})).await.assert_success();
    doctor.send_text("Take 50 mg").await.assert_success();
    app.run_sweep().await;
    admin.reassign("doctor", "second").await.assert_success();
    second_doctor
        .send_messages(json!([{"id": "c", "body": "Take 5 mg", "replaces": 5}]))
        .await
        .assert_success();
    second_doctor
        .send_messages(json!([{"id": "w", "body": "Wrong chat", "free": true}]))
        .await
        .assert_success();
    second_doctor.retract_message(9).await.assert_success();
    app.clock.advance(DAY);
    app.run_sweep().await;

    assert_json_includes(
        &query_conversations(&postgres).await[1],
        json!({"responder": "second", "queue": "skin"}),
    );
    assert_json_includes(
        &query_events(&postgres).await[1..],
        json!([
            {"kind": "opened", "details": {"responder": null, "queue": "skin"}},
            {"kind": "message", "sender": "patient", "recipient": null},
            {"kind": "notice", "id": "n", "body": "Wait\u{fffd}", "body_exact": "\\x5761697400",
             "sender": null, "actor": "backend", "details": {"author": "bot"}},
            {"kind": "assigned", "details": {"responder": "doctor", "replaces": null}},
            {"sender": "doctor", "recipient": "patient", "body": "Take 50 mg"},
            {"kind": "assigned", "details": {"responder": "second", "replaces": "doctor"}},
            {"kind": "retracted", "sender": "second", "details": {"target": 5}},
            {"sender": "second", "body": "Take 5 mg", "details": {"replaces": 5}},
            {"sender": "second", "body": "Wrong chat"},
            {"kind": "retracted", "details": {"target": 9}},
            {"kind": "expiring", "sender": null},
        ]),
    );
    let retracted_query =
        "SELECT seq FROM chat_rounds.events WHERE retracted_at IS NOT NULL ORDER BY seq";
    assert_eq!(pluck_field(postgres.query_rows(retracted_query).await, "seq"), json!([5, 9]));
}

#[tokio::test]
async fn documented_billing_query_returns_rounds_per_responder_and_month() {
    let (postgres, app, users) = start_with_archive().await;
    let set_clock = |time: &str| {
        app.clock.set(time.parse::<jiff::Timestamp>().unwrap().as_millisecond() as u64)
    };
    let shift_users = users.with_conversation("shift");
    let TestUsers { admin, patient, doctor, .. } = &shift_users;
    let second_doctor = doctor.with_id("second");

    set_clock("2041-02-28T23:59:59Z");
    admin
        .open_conversation(json!({"unlimited": true, "ttl_seconds": 90 * DAY}))
        .await
        .assert_status(201);
    doctor.send_text("A greeting").await.assert_success();
    complete_round(&shift_users).await;

    set_clock("2041-03-01T00:00:00Z");
    complete_round(&shift_users).await;
    doctor.send_text("The same turn").await.assert_success();
    let invitation =
        json!([{"id": "i", "body": "Allergies?", "free": true, "invites_reply": true}]);
    doctor.send_messages(invitation).await.assert_success();
    complete_round(&shift_users).await;
    patient.send_text("For the next shift").await.assert_success();
    admin.reassign("doctor", "second").await.assert_success();
    second_doctor.send_text("An answer").await.assert_success();
    patient.send_text("One more").await.assert_success();
    second_doctor.send_text("Another answer").await.assert_success();
    start_direct_conversation(&users).await;
    users
        .doctor
        .with_direct_scope()
        .send_direct("patient", "No consultation")
        .await
        .assert_success();

    set_clock("2041-04-01T00:00:00Z");
    patient.send_text("In April").await.assert_success();
    second_doctor.send_text("In April").await.assert_success();
    admin.get_conversation().await.assert_json_includes(json!({"rounds_used": 5}));
    app.run_sweep().await;
    admin.erase_conversation().await.assert_status(204);
    app.run_sweep().await;

    let query = read_documented_query("Each doctor's rounds").replace("2027", "2041");
    let march_rows =
        json!([{"responder": "doctor", "rounds": 1}, {"responder": "second", "rounds": 2}]);
    assert_eq!(json!(postgres.query_rows(&query).await), march_rows);
    assert_eq!(postgres.query_rows("TABLE chat_rounds.rounds").await.len(), 5);
}
