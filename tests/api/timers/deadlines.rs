//! `answer_within_seconds`, `ttl_seconds` and the `closed` event that the sweep writes.

use chat_rounds_tests::*;
use serde_json::json;

use crate::common::*;

#[tokio::test]
async fn conversation_is_closed_from_its_deadline_even_before_the_sweep() {
    let (app, users) = TestApp::with_conversation(json!({"ttl_seconds": 100})).await;
    let TestUsers { admin, patient, doctor, .. } = &users;
    let deadline = app.clock.format_after(100);
    complete_round(&users).await;

    app.clock.set(app.clock.now() + 99_999);
    patient.send_text("Just in time").await.assert_json_includes(json!({"expires_at": deadline}));
    assert_eq!(app.run_sweep().await.closed, 0);

    app.clock.set(app.clock.now() + 1);
    let closed_state =
        json!({"status": "closed", "close_reason": "expired", "closed_at": deadline});
    patient.get_conversation().await.assert_json_includes(closed_state.clone());
    patient
        .get("/v1/conversations?status=open")
        .await
        .assert_json_includes(json!({"conversations": []}));
    patient.send_text("Too late").await.assert_error(409, "conversation_closed");
    doctor.send_free_text("Too late").await.assert_error(409, "conversation_closed");
    admin
        .grant_rounds(json!({"id": "g", "extend_seconds": 9}))
        .await
        .assert_error(409, "conversation_closed");
    patient.close_conversation().await.assert_json_includes(closed_state.clone());

    app.clock.advance(HOUR);
    app.run_sweep().await;
    assert_eq!(app.run_sweep().await.closed, 0);
    patient.get_conversation().await.assert_json_includes(closed_state);
    for events in [
        patient.get_inbox_events().await,
        doctor.get_inbox_events().await,
        admin.get_feed_events().await,
    ] {
        assert_json_includes(
            filter_by_kind(events, "closed"),
            json!([{
                "seq": 5, "from": null, "reason": "expired", "answered": true, "rounds_used": 1,
                "waiting_on": "responder", "rounds_left": 5, "expires_at": deadline,
            }]),
        );
    }
}

#[tokio::test]
async fn greeting_or_free_message_does_not_count_as_the_first_answer() {
    for terms in [json!({"answer_within_seconds": 60}), json!({"ttl_seconds": 60})] {
        let (app, TestUsers { admin, patient, doctor, .. }) =
            TestApp::with_conversation(terms).await;
        let deadline = json!({"expires_at": app.clock.format_after(60)});
        doctor.send_text("Hello").await.assert_success();
        patient.send_text("I have a cough").await.assert_success();
        doctor.send_free_text("One moment").await.assert_json_includes(deadline);

        app.clock.advance(60);
        admin.get_conversation().await.assert_json_includes(json!({"close_reason": "unanswered"}));
        assert_eq!(app.run_sweep().await.closed, 1);
        let closed_events = json!([{"reason": "unanswered", "answered": false, "rounds_used": 0}]);
        assert_json_includes(
            filter_by_kind(admin.get_feed_events().await, "closed"),
            closed_events,
        );
    }
}

#[tokio::test]
async fn first_answer_replaces_the_answer_deadline_with_the_ttl() {
    for ttl in [1000, 10] {
        let terms = json!({"answer_within_seconds": 100, "ttl_seconds": ttl});
        let (app, users) = TestApp::with_conversation(terms).await;
        app.clock.advance(50);
        let deadline = json!({"expires_at": app.clock.format_after(ttl)});
        complete_round(&users).await;
        users.admin.get_conversation().await.assert_json_includes(deadline.clone());

        app.clock.advance(ttl - 1);
        assert_eq!(app.run_sweep().await.closed, 0);
        complete_round(&users).await;
        users.admin.get_conversation().await.assert_json_includes(deadline);
        app.clock.advance(1);
        assert_eq!(app.run_sweep().await.closed, 1);
    }
}

#[tokio::test]
async fn extend_seconds_does_not_extend_the_answer_deadline() {
    let (app, users) =
        TestApp::with_conversation(json!({"answer_within_seconds": 60, "ttl_seconds": 100})).await;
    let grant_extension = |id| users.admin.grant_rounds(json!({"id": id, "extend_seconds": 500}));

    grant_extension("before")
        .await
        .assert_json_includes(json!({"expires_at": app.clock.format_after(60)}));
    app.clock.advance(30);
    complete_round(&users).await;
    users
        .admin
        .get_conversation()
        .await
        .assert_json_includes(json!({"expires_at": app.clock.format_after(600)}));
    grant_extension("after")
        .await
        .assert_json_includes(json!({"expires_at": app.clock.format_after(1100)}));

    app.clock.advance(1099);
    assert_eq!(app.run_sweep().await.closed, 0);
    app.clock.advance(1);
    assert_eq!(app.run_sweep().await.closed, 1);
}

#[tokio::test]
async fn each_deadline_causes_one_reminder() {
    let (app, TestUsers { admin, patient, .. }) = TestApp::start().await;
    admin.update_policy(json!({"remind_before_seconds": 60})).await.assert_success();
    admin.open_conversation(json!({"ttl_seconds": 100})).await.assert_status(201);
    admin
        .with_conversation("no-reminder")
        .open_conversation(json!({"ttl_seconds": 100, "remind_before_seconds": 0}))
        .await
        .assert_status(201);
    let count_reminders_after = async |seconds| {
        advance_and_sweep(&app, seconds).await;
        filter_by_kind(patient.get_inbox_events().await, "expiring").len()
    };
    assert_eq!((count_reminders_after(39).await, count_reminders_after(1).await), (0, 1));
    admin.grant_rounds(json!({"id": "rounds", "rounds": 1})).await.assert_success();
    assert_eq!(count_reminders_after(10).await, 1);
    admin.grant_rounds(json!({"id": "time", "extend_seconds": 100})).await.assert_success();
    assert_eq!(
        (
            count_reminders_after(89).await,
            count_reminders_after(1).await,
            count_reminders_after(99).await
        ),
        (1, 2, 2)
    );
}
