//! `POST /v1/queues/{name}/claim`.

use std::collections::BTreeSet;

use super::*;

#[tokio::test]
async fn claim_assigns_the_longest_waiting_consultation_and_a_retry_returns_the_same() {
    let (app, TestUsers { admin, patient, doctor, .. }) = TestApp::start().await;
    let doctor = with_skin_queue(&doctor);
    enqueue(&app, &admin, "skin", &["consult", "later"]).await;
    let mut socket = doctor.connect_socket().await;

    let expected = json!({"id": "consult", "responder": "doctor", "metadata": {"order": 7}});
    claim_skin(&doctor, "first").await.assert_json_includes(expected.clone());
    let assigned = json!({
        "kind": "assigned", "responder": "doctor", "replaces": null, "queue": "skin",
        "metadata": {"order": 7}, "from": null,
    });
    assert_json_includes(socket.expect_events().await, json!([assigned]));
    claim_skin(&doctor, "first").await.assert_json_includes(expected);
    assert_json_includes(patient.get_history().await, json!([{"kind": "opened"}, assigned]));
    doctor.send_text("Hello").await.assert_success();

    // Another user's id is separate.
    let nurse = doctor.with_id("nurse");
    claim_skin(&nurse, "first").await.assert_json_includes(json!({"id": "later"}));
    assert_eq!(claim_skin(&doctor, "second").await.assert_status(204), Value::Null);

    admin.reassign("doctor", "nurse").await.assert_success();
    enqueue(&app, &admin, "skin", &["newest"]).await;
    claim_skin(&doctor, "first").await.assert_error(404, "not_found");
    claim_skin(&doctor, "second").await.assert_json_includes(json!({"id": "newest"}));
}

#[tokio::test]
async fn user_needs_the_queue_in_their_token_and_an_admin_names_the_responder() {
    let (app, TestUsers { admin, doctor, .. }) = TestApp::start().await;
    enqueue(&app, &admin, "skin", &["consult"]).await;
    let for_nurse = json!({"id": "c", "responder": "nurse"});

    for user in [
        doctor.clone(),
        doctor.with_claim("queues", json!(["eyes", "skin-2", "*"])),
        with_skin_queue(&doctor).as_reader(),
    ] {
        claim_skin(&user, "c").await.assert_error(403, "forbidden");
    }
    let impersonation = with_skin_queue(&doctor).claim_from_queue("skin", for_nurse.clone()).await;
    impersonation.assert_error(403, "forbidden");
    claim_skin(&with_skin_queue(&doctor).with_claim("tenant", "other"), "c")
        .await
        .assert_status(204);
    assert_invalid_request(claim_skin(&admin, "c").await, "responder");
    assert_invalid_request(admin.claim_from_queue("a:b", for_nurse.clone()).await, "queue");

    let claimed = admin.claim_from_queue("skin", for_nurse.clone()).await;
    claimed.assert_json_includes(json!({"id": "consult", "responder": "nurse"}));
    assert_eq!(admin.get_history().await[1]["actor"], "backend");
    admin.claim_from_queue("eyes", for_nurse).await.assert_error(409, "id_reused");
    let for_doctor = json!({"id": "c", "responder": "doctor"});
    admin.claim_from_queue("skin", for_doctor).await.assert_error(409, "id_reused");
}

#[tokio::test]
async fn claim_skips_what_the_responder_cannot_take() {
    let (app, TestUsers { admin, doctor, .. }) = TestApp::start().await;
    for (id, terms) in [
        ("expired", json!({"ttl_seconds": 1})),
        ("own", json!({"asker": "doctor"})),
        ("erased-asker", json!({"asker": "leaver"})),
        ("lost", json!({})),
        ("claimable", json!({})),
    ] {
        let terms = merge_json(build_queue_terms("skin"), terms);
        admin.with_conversation(id).open_conversation(terms).await.assert_status(201);
        app.clock.advance(1);
    }
    admin.call("PUT", ERASE_USER.path, json!({"user": "leaver"})).await.assert_success();
    delete_key(&app.redis, "cr:{default}:s:lost").await;

    let doctor = with_skin_queue(&doctor);
    claim_skin(&doctor, "first").await.assert_json_includes(json!({"id": "claimable"}));
    claim_skin(&doctor, "second").await.assert_status(204);
}

#[tokio::test]
async fn claim_checks_the_claimants_login_and_not_the_askers() {
    let (app, TestUsers { admin, patient, doctor, .. }) = TestApp::start().await;
    admin.update_policy(json!({"single_login": true})).await.assert_success();
    enqueue(&app, &admin, "skin", &["consult", "later"]).await;
    patient.with_claim("auth_time", 3000).get_conversation().await.assert_success();

    let doctor = with_skin_queue(&doctor);
    claim_skin(&doctor.with_claim("auth_time", 2000), "first").await.assert_status(200);
    let replaced = claim_skin(&doctor.with_claim("auth_time", 1000), "second").await;
    replaced.assert_error(401, "login_replaced");
}

#[tokio::test]
async fn claim_record_is_deleted_after_a_day() {
    let (app, TestUsers { admin, doctor, .. }) = TestApp::start().await;
    enqueue(&app, &admin, "skin", &["consult"]).await;
    let doctor = with_skin_queue(&doctor);
    claim_skin(&doctor, "c").await.assert_status(200);

    advance_and_sweep(&app, DAY - 1).await;
    claim_skin(&doctor, "c").await.assert_status(200);
    advance_and_sweep(&app, 1).await;
    claim_skin(&doctor, "c").await.assert_status(204);
    assert!(!app.redis.list_keys().await.contains(&"cr:{default}:claims".into()));
}

#[tokio::test]
async fn concurrent_claims_each_get_another_consultation() {
    const QUEUED_COUNT: usize = REQUEST_COUNT - 4;
    let (servers, TestUsers { admin, doctor, .. }) = ServerPair::start().await;
    for index in 0..QUEUED_COUNT {
        let admin = admin.with_conversation(&format!("c{index}"));
        admin.open_conversation(build_queue_terms("skin")).await.assert_status(201);
    }
    let doctor = with_skin_queue(&doctor);
    let claim =
        async |user: User, index| claim_skin(&user.with_id(&format!("d{index}")), "c").await;
    let responses = servers.send_concurrently(&doctor, claim).await;

    assert_eq!([200, 204].map(|status| count_status(&responses, status)), [QUEUED_COUNT, 4]);
    let ids: BTreeSet<_> =
        responses.iter().filter_map(|response| response.json["id"].as_str()).collect();
    assert_eq!(ids.len(), QUEUED_COUNT);
    assert_eq!(filter_by_kind(admin.get_feed_events().await, "assigned").len(), QUEUED_COUNT);
}

#[tokio::test]
async fn concurrent_retries_of_one_claim_get_one_consultation() {
    let (servers, TestUsers { admin, doctor, .. }) = ServerPair::start().await;
    for id in ["a", "b", "c"] {
        let admin = admin.with_conversation(id);
        admin.open_conversation(build_queue_terms("skin")).await.assert_status(201);
    }
    let claim = async |user: User, _| claim_skin(&user, "c").await;
    for response in servers.send_concurrently(&with_skin_queue(&doctor), claim).await {
        response.assert_json_includes(json!({"id": "a"}));
    }
    assert_json_includes(list_queues(&admin).await, json!([{"waiting_count": 2}]));
}
