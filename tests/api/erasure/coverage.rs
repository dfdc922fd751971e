//! What an erasure deletes, and who is notified.

use super::*;

#[tokio::test]
async fn no_store_contains_the_users_text_or_id_after_erasure() {
    let (fixture, users) = ErasureFixture::start().await;
    let TestUsers { admin, patient, doctor, stranger } = &users;
    patient.send_file(&build_private_file()).await;
    patient.send_text("A private matter").await.assert_success();
    patient.send_direct("nurse", "A private word").await.assert_success();
    patient.close_conversation().await.assert_success();
    fixture.purge_closed_conversations(admin).await;
    assert_eq!(fixture.find_stores_containing("private").await, ["archive", "bucket"]);

    for id in ["open", "closed", "erased", "reassigned"] {
        let TestUsers { admin, patient, doctor, .. } = users.with_conversation(id);
        admin.open_conversation(json!({"metadata": {"note": "private"}})).await.assert_status(201);
        patient.send_file(&build_private_file()).await;
        doctor.send_text("A private answer").await.assert_success();
        patient.mark_read(3).await.assert_success();
    }
    patient.with_conversation("open").upload_file(&build_private_file()).await;
    patient.with_conversation("closed").close_conversation().await.assert_success();
    patient.with_conversation("erased").close_conversation().await.assert_success();
    admin.with_conversation("erased").erase_conversation().await.assert_status(204);
    let assignment = json!({"id": "h", "responder": "specialist", "replaces": "doctor"});
    admin.call("POST", "/v1/conversations/reassigned/assign", assignment).await.assert_success();
    let queue_terms = json!({"asker": "patient", "queue": "skin"});
    admin.call("PUT", "/v1/conversations/queued", queue_terms).await.assert_status(201);
    doctor.send_direct("patient", "A private note").await.assert_success();
    patient.send_direct("stranger", "A private remark").await.assert_success();
    patient.drain_inbox().await;
    stranger.send_direct("doctor", "Someone else's words").await.assert_success();
    fixture.app.run_sweep().await;
    patient
        .with_conversation("open")
        .send_text("A private afterthought, not yet archived")
        .await
        .assert_success();
    assert_eq!(fixture.find_stores_containing("patient").await, ["Redis", "archive"]);

    request_erasure(admin, "patient").await;
    fixture.app.run_sweep().await;
    assert_eq!(fixture.find_stores_containing("private").await, [""; 0]);
    // The erasure waits until the unsent file's upload cannot be in progress.
    fixture.app.clock.advance(DAY);
    erase_patient(&fixture.app, admin).await;
    fixture.assert_patient_is_erased().await;
    assert_eq!(fixture.bucket.list_keys(), [""; 0]);
    assert_eq!(fixture.find_stores_containing("Someone else's words").await, ["Redis", "archive"]);
    let query =
        "SELECT kind, actor FROM chat_rounds.events WHERE conversation = 'consult' ORDER BY seq";
    let remaining_events = fixture.postgres.query_rows(query).await;
    assert_json_includes(
        remaining_events,
        json!([{"kind": "closed"}, {"kind": "erased", "actor": "backend"}]),
    );
}

#[tokio::test]
async fn erasure_is_visible_to_the_other_participant_the_feed_and_the_users_devices() {
    let (app, users) = TestApp::with_conversation(json!({})).await;
    let TestUsers { admin, patient, doctor, stranger } = &users;
    patient.send_text("A question").await.assert_success();
    patient.with_direct_scope().send_direct("doctor", "A word").await.assert_success();
    admin
        .with_conversation("other")
        .open_conversation(json!({"asker": "stranger"}))
        .await
        .assert_status(201);
    stranger.with_conversation("other").send_text("Another question").await.assert_success();
    doctor.drain_inbox().await;
    patient.drain_inbox().await;

    erase_patient(&app, admin).await;
    let doctor_events = doctor.drain_inbox().await;
    assert_eq!((doctor_events.len(), filter_by_kind(doctor_events, "erased").len()), (3, 2));
    let closed_events = filter_by_kind(admin.get_feed_events().await, "closed");
    assert_json_includes(
        closed_events,
        json!([{"conversation": "consult", "answered": false, "actor": "backend"}]),
    );
    patient.poll_inbox(0).await.assert_json_includes(json!({"reset": true, "events": []}));
    patient.get_conversation().await.assert_error(404, "not_found");

    let mut list = list_conversations(doctor).await.as_array().unwrap().clone();
    list.sort_by_key(|conversation| conversation["id"].to_string());
    let doctor_with_unread = |unread| json!({"doctor": {"unread": unread}});
    let erased =
        json!({"asker": null, "last_message": null, "participants": doctor_with_unread(0)});
    assert_json_includes(
        &list,
        json!([erased, erased, {"asker": "stranger", "participants": doctor_with_unread(1)}]),
    );
    assert!(!json!(list).to_string().contains("patient"));
    let waiting_list = admin.get("/v1/conversations?waiting_on=responder").await.assert_success();
    assert_eq!(pluck_field(&waiting_list["conversations"], "id"), json!(["other"]));
}

#[tokio::test]
async fn erasure_is_scoped_to_its_tenant_and_its_id_is_bound_to_one_user() {
    let (app, users) = TestApp::with_conversation(json!({})).await;
    erase_patient(&app, &users.with_tenant("north").admin).await;
    users.patient.get_conversation().await.assert_success();

    erase_patient(&app, &users.admin).await;
    let send_put = async |user: &User, path, body| user.call("PUT", path, body).await;
    let (path, doctor_request) = ("/v1/erasures/patient", json!({"user": "doctor"}));
    send_put(&users.admin, path, doctor_request.clone()).await.assert_error(409, "id_reused");
    send_put(&users.doctor, "/v1/erasures/own", doctor_request.clone())
        .await
        .assert_error(403, "forbidden");
    assert_invalid_request(
        send_put(&users.admin, "/v1/erasures/-", doctor_request).await,
        "erasure id",
    );
    assert_invalid_request(send_put(&users.admin, path, json!({"user": ""})).await, "user");
}

#[tokio::test]
async fn users_sockets_receive_the_erased_event_and_are_then_closed() {
    let redis = Redis::start().await;
    let harness = Harness::start(&redis.env()).await;
    let users = TestUsers::new(&harness.url);
    users.admin.open_conversation(json!({})).await.assert_status(201);
    let mut socket = users.patient.connect_socket().await;
    let mut doctor_socket = users.doctor.connect_socket().await;
    let _unsynced_socket =
        TestSocket::open(&users.patient.create_socket_url().await).await.unwrap();
    let (patient_url, doctor_url) =
        (users.patient.create_socket_url().await, users.doctor.create_socket_url().await);

    let check_done =
        async || (request_erasure(&users.admin, "patient").await == "done").then_some(());
    wait_until("the harness has erased the patient", check_done).await;
    for socket in [&mut socket, &mut doctor_socket] {
        assert_eq!(pluck_field(socket.expect_events().await, "kind"), json!(["closed", "erased"]));
    }
    socket.expect_closing_frame("unknown_socket").await;
    assert!(!redis.contains_text("patient").await);
    assert!(
        TestSocket::open(&patient_url).await.is_err()
            && TestSocket::open(&doctor_url).await.is_ok()
    );
}

#[tokio::test]
async fn documented_export_query_returns_only_the_users_own_record() {
    let (fixture, users) = ErasureFixture::start().await;
    let TestUsers { admin, patient, doctor, stranger } = &users;
    patient.send_text("Asked").await.assert_success();
    patient.close_conversation().await.assert_success();
    fixture.purge_closed_conversations(admin).await;
    doctor.send_direct("patient", "Told").await.assert_success();
    doctor.send_direct("stranger", "Told to another").await.assert_success();
    let responder_terms = json!({"asker": "stranger", "responder": "patient"});
    admin.with_conversation("answered").open_conversation(responder_terms).await.assert_status(201);
    stranger
        .with_conversation("answered")
        .with_recipient("patient")
        .send_text("Asked by another")
        .await
        .assert_success();
    fixture.app.run_sweep().await;

    let page = std::fs::read_to_string(get_repository_root().join("docs/recipes.md")).unwrap();
    let query = page.split("```").find_map(|part| part.strip_prefix("sql\n")).unwrap();
    let rows = fixture.postgres.query_rows(query).await;
    assert_eq!(pluck_field(&rows, "body"), json!([null, "Asked", null, "Told"]));
}

#[tokio::test]
async fn conversation_erase_during_an_erasure_leaves_no_user_id_in_the_archive() {
    let (fixture, TestUsers { admin, patient, .. }) = ErasureFixture::start().await;
    let direct_id =
        patient.send_direct("doctor", "private words").await.assert_success()["conversation"]
            .take();
    fixture.purge_closed_conversations(&admin).await;

    assert_eq!(request_erasure(&admin, "patient").await, "pending");
    fixture.app.clock.advance(1);
    admin
        .with_conversation(direct_id.as_str().unwrap())
        .erase_conversation()
        .await
        .assert_status(204);
    fixture.app.run_sweep().await;
    assert_eq!(request_erasure(&admin, "patient").await, "done");
    fixture.assert_patient_is_erased().await;
}
