//! Consultations without a responder, and the tenant-wide lists that admins and readers use.

use chat_rounds_tests::*;
use serde_json::{Value, json};

use crate::common::*;

/// Uses a small page size, so that every list spans several pages.
async fn list_paged_ids(user: &User, query: &str) -> Value {
    super::list_ids(user, &format!("{query}&limit=2")).await
}

#[tokio::test]
async fn queued_consultation_accepts_questions_and_one_claim() {
    let (app, TestUsers { admin, patient, doctor, .. }) =
        TestApp::with_conversation(build_queue_terms("skin")).await;
    let opened_at = app.clock.format_after(0);
    patient.get_conversation().await.assert_json_includes(
        json!({"responder": null, "queue": "skin", "waiting_since": opened_at}),
    );
    app.clock.advance(60);
    let question = json!({"conversation": "consult", "messages": build_message("m", "A rash")});
    patient.call("POST", SEND.path, question).await.assert_success();
    patient.send_text("For an unassigned doctor").await.assert_error(409, "wrong_recipient");
    doctor.get_conversation().await.assert_error(404, "not_found");

    let claim = json!({"id": "claim", "responder": "doctor"});
    let claimed =
        json!({"responder": "doctor", "queue": "skin", "waiting_since": app.clock.format_after(0)});
    app.clock.advance(60);
    for _ in 0..2 {
        admin.assign_conversation(claim.clone()).await.assert_json_includes(claimed.clone());
    }
    admin
        .assign_conversation(json!({"id": "claim", "responder": "nurse"}))
        .await
        .assert_error(409, "id_reused");
    admin
        .assign_conversation(json!({"id": "late", "responder": "nurse"}))
        .await
        .assert_error(409, "assignment_changed");

    let assigned = json!({
        "kind": "assigned", "from": null, "asker": "patient", "responder": "doctor", "queue": "skin",
        "replaces": null, "metadata": {"order": 7},
    });
    assert_json_includes(doctor.get_inbox_events().await, json!([assigned]));
    let history =
        json!([{"responder": null, "queue": "skin"}, {"body": "A rash", "to": null}, assigned]);
    assert_json_includes(doctor.get_history().await, history);
    doctor
        .get_conversation()
        .await
        .assert_json_includes(json!({"participants": {"doctor": {"unread": 1}}}));
    doctor.send_text("Show me").await.assert_json_includes(json!({"rounds_left": 5}));
}

#[tokio::test]
async fn answer_deadline_closes_a_queued_consultation() {
    let terms = merge_json(build_queue_terms("skin"), json!({"answer_within_seconds": 60}));
    let (app, TestUsers { admin, patient, .. }) = TestApp::with_conversation(terms).await;
    app.clock.advance(60);
    assert_eq!(list_paged_ids(&admin, "queue=skin").await, json!([]));
    admin
        .assign_conversation(json!({"id": "a", "responder": "doctor"}))
        .await
        .assert_error(409, "conversation_closed");
    app.run_sweep().await;
    assert_json_includes(
        patient.get_inbox_events().await,
        json!([{}, {"kind": "closed", "reason": "unanswered"}]),
    );
}

#[tokio::test]
async fn tenant_lists_are_ordered_by_longest_wait() {
    let (app, users) = TestApp::start().await;
    let TestUsers { admin, patient, .. } = &users;
    for (id, terms) in [
        ("e", json!({})),
        ("d", build_queue_terms("skin")),
        ("c", build_queue_terms("skin")),
        ("b", build_queue_terms("skin.x")),
        ("a", json!({})),
    ] {
        admin.with_conversation(id).open_conversation(terms).await.assert_status(201);
        app.clock.advance(1);
    }
    admin.send_direct("patient", "A direct message is no consultation").await.assert_success();
    for id in ["a", "d", "e", "a"] {
        let question = json!({"conversation": id, "messages": build_message(&app.clock.format_after(0), "Well?")});
        patient.call("POST", SEND.path, question).await.assert_success();
        app.clock.advance(1);
    }
    assert_eq!(list_paged_ids(admin, "all=true").await, json!(["e", "d", "c", "b", "a"]));
    assert_eq!(
        list_paged_ids(&admin.as_reader(), "all=True").await,
        json!(["e", "d", "c", "b", "a"])
    );
    assert_eq!(list_paged_ids(admin, "waiting_on=responder").await, json!(["a", "d", "e"]));
    assert_eq!(list_paged_ids(admin, "queue=skin").await, json!(["c", "d"]));

    let cursor = admin.get("/v1/conversations?all=true").await.assert_success()["cursor"].take();
    users.doctor.with_conversation("a").send_text("An answer").await.assert_success();
    admin
        .with_conversation("d")
        .assign_conversation(json!({"id": 1, "responder": "doctor"}))
        .await
        .assert_success();
    admin.with_conversation("e").close_conversation().await.assert_success();
    assert_eq!(list_paged_ids(admin, "all=true").await, json!(["d", "c", "b", "a"]));
    assert_eq!(list_paged_ids(admin, "waiting_on=responder").await, json!(["d"]));
    assert_eq!(list_paged_ids(admin, "queue=skin").await, json!(["c"]));
    let feed_page =
        admin.get(&format!("/v1/feed?after={}", cursor.as_str().unwrap())).await.assert_success();
    assert_eq!(pluck_field(&feed_page["events"], "kind"), json!(["message", "assigned", "closed"]));
}

#[tokio::test]
async fn ambiguous_queue_request_is_rejected_with_its_cause() {
    let (_app, TestUsers { admin, patient, .. }) = TestApp::with_conversation(json!({})).await;
    assert_invalid_request(
        admin.with_conversation("b").open_conversation(json!({"queue": "skin"})).await,
        "exactly one",
    );
    assert_invalid_request(
        admin.with_conversation("b").open_conversation(json!({"responder": null})).await,
        "exactly one",
    );
    assert_invalid_request(
        admin.with_conversation("b").open_conversation(build_queue_terms("a b")).await,
        "queue",
    );
    assert_invalid_request(
        admin.assign_conversation(json!({"id": "a", "replaces": "doctor"})).await,
        "exactly one",
    );
    assert_invalid_request(admin.reassign("doctor", "doctor").await, "must differ");
    assert_invalid_request(admin.reassign("doctor", "patient").await, "asker");
    assert_invalid_request(
        patient.call("POST", SEND.path, json!({"messages": build_message("m", "Hi")})).await,
        "conversation",
    );
    for (query, expected_detail) in [
        ("all=true&user=patient", "user"),
        ("queue=skin&status=closed", "status"),
        ("queue=skin&waiting_on=responder", "not both"),
        ("waiting_on=asker", "responder"),
        ("all=yes", "all"),
    ] {
        assert_invalid_request(
            admin.get(&format!("/v1/conversations?{query}")).await,
            expected_detail,
        );
    }
    for query in [
        "all=true",
        "queue=skin",
        "waiting_on=responder&user=doctor",
        "waiting_on=responder&all=true",
    ] {
        patient.get(&format!("/v1/conversations?{query}")).await.assert_error(403, "forbidden");
    }
}
