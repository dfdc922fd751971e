//! `POST /v1/conversations/{id}/grants`

use chat_rounds_tests::*;
use serde_json::json;

use crate::common::*;

#[tokio::test]
async fn grant_adds_rounds_and_time_and_is_idempotent() {
    let (app, users) = TestApp::with_conversation(json!({"rounds": 1, "ttl_seconds": 100})).await;
    let TestUsers { admin, patient, .. } = &users;
    complete_round(&users).await;
    patient.send_text("One more").await.assert_error(409, "rounds_exhausted");
    patient.drain_inbox().await;

    let grant = json!({"id": "order-77", "rounds": 3, "extend_seconds": 3600});
    let expected = json!({"rounds_left": 3, "expires_at": app.clock.format_after(3700)});
    for _ in 0..2 {
        admin
            .grant_rounds(grant.clone())
            .await
            .assert_json_includes(merge_json(expected.clone(), json!({"rounds": 4})));
    }
    let event =
        merge_json(merge_json(grant.clone(), expected), json!({"kind": "granted", "from": null}));
    assert_json_includes(patient.drain_inbox().await, json!([event]));
    patient.send_text("One more").await.assert_success();

    admin.close_conversation().await.assert_success();
    admin
        .grant_rounds(grant.clone())
        .await
        .assert_json_includes(json!({"rounds": 4, "status": "closed"}));
    for change in [json!({"rounds": 2}), json!({"extend_seconds": null})] {
        admin.grant_rounds(merge_json(grant.clone(), change)).await.assert_error(409, "id_reused");
    }
    admin
        .grant_rounds(json!({"id": "new", "rounds": 1}))
        .await
        .assert_error(409, "conversation_closed");
}

#[tokio::test]
async fn responder_grants_obey_the_policy_limit_and_have_their_own_id_space() {
    let (_app, TestUsers { admin, doctor, .. }) =
        TestApp::with_conversation(json!({"rounds": 0})).await;
    let build_grant = |id, rounds| json!({"id": id, "rounds": rounds});
    doctor.grant_rounds(build_grant("a", 1)).await.assert_error(409, "grant_limit");

    admin.update_policy(json!({"responder_grant_limit": 3})).await.assert_success();
    admin.grant_rounds(build_grant("a", 10)).await.assert_json_includes(json!({"rounds_left": 10}));
    admin
        .with_id("billing")
        .grant_rounds(build_grant("a", 10))
        .await
        .assert_json_includes(json!({"rounds_left": 10}));
    doctor.grant_rounds(build_grant("a", 2)).await.assert_json_includes(json!({"rounds_left": 12}));
    assert!(
        doctor
            .grant_rounds(build_grant("b", 2))
            .await
            .assert_error(409, "grant_limit")
            .contains('3')
    );
    doctor.grant_rounds(build_grant("b", 1)).await.assert_json_includes(json!({"rounds_left": 13}));
    doctor.grant_rounds(build_grant("a", 2)).await.assert_json_includes(json!({"rounds_left": 13}));
    doctor
        .grant_rounds(json!({"id": "c", "extend_seconds": 1}))
        .await
        .assert_error(403, "forbidden");

    let granted = filter_by_kind(admin.get_feed_events().await, "granted");
    assert_eq!(pluck_field(&granted, "from"), json!([null, "doctor", "doctor"]));
    assert_eq!(pluck_field(&granted, "actor"), json!(["backend", null, null]));
}

#[tokio::test]
async fn grant_without_an_id_or_an_amount_is_rejected() {
    let (_app, TestUsers { admin, .. }) = TestApp::with_conversation(json!({})).await;
    for (grant, field) in [
        (json!({"rounds": 1}), "id"),
        (json!({"id": "g"}), "rounds"),
        (json!({"id": "g", "rounds": 0}), "rounds"),
        (json!({"id": "g", "rounds": -1}), "rounds"),
        (json!({"id": "g", "rounds": 1, "extend": 60}), "extend"),
    ] {
        assert_invalid_request(admin.grant_rounds(grant).await, field);
    }
}
