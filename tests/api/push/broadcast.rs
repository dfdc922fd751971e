//! The frames that each write pushes.

use chat_rounds_tests::*;
use serde_json::{Value, json};

use crate::common::*;

#[tokio::test]
async fn every_event_kind_is_pushed_to_every_socket_in_the_poll_format() {
    let (app, TestUsers { admin, patient, doctor, stranger }) = TestApp::start().await;
    let (phone, laptop) = (patient.connect_socket().await, patient.connect_socket().await);
    let mut devices =
        [(&patient, phone), (&patient, laptop), (&doctor, doctor.connect_socket().await)];
    let mut stranger_socket = stranger.connect_socket().await;
    let mut assert_all_receive = async |kinds: Value| {
        for (user, socket) in &mut devices {
            let poll =
                user.get(&format!("/v1/inbox?after={}", socket.cursor)).await.assert_success();
            let page = socket.expect_page().await;
            assert_eq!(pluck_field(&page["events"], "kind"), kinds);
            for field in ["events", "cursor", "more", "reset"] {
                assert_eq!(page[field], poll[field], "{field}");
            }
        }
    };

    admin
        .open_conversation(
            json!({"metadata": {"order": 78}, "ttl_seconds": 60, "remind_before_seconds": 30}),
        )
        .await
        .assert_status(201);
    assert_all_receive(json!(["opened"])).await;
    patient.send_messages(build_batch("m", 2, "头疼 \"\\ 🤨")).await.assert_success();
    assert_all_receive(json!(["message", "message"])).await;
    doctor.mark_read(3).await.assert_success();
    assert_all_receive(json!(["read"])).await;
    admin.grant_rounds(json!({"id": "order", "rounds": 1})).await.assert_success();
    assert_all_receive(json!(["granted"])).await;
    doctor.with_direct_scope().send_direct("patient", "Hello").await.assert_success();
    assert_all_receive(json!(["message"])).await;
    call_route(&admin, NOTICE).await.assert_success();
    assert_all_receive(json!(["notice"])).await;
    patient
        .call("POST", &patient.conversation_path("/retract"), json!({"seq": 2}))
        .await
        .assert_status(204);
    assert_all_receive(json!(["retracted"])).await;
    app.clock.advance(30);
    app.run_sweep().await;
    assert_all_receive(json!(["expiring"])).await;
    app.clock.advance(30);
    app.run_sweep().await;
    assert_all_receive(json!(["closed"])).await;
    admin.erase_conversation().await.assert_status(204);
    assert_all_receive(json!(["erased"])).await;
    admin.with_conversation("second").open_conversation(json!({})).await.assert_status(201);
    assert_all_receive(json!(["opened"])).await;
    admin.with_conversation("second").erase_conversation().await.assert_status(204);
    assert_all_receive(json!(["closed", "erased"])).await;

    stranger_socket.assert_no_pending_frames().await;
}

#[tokio::test]
async fn actor_is_pushed_only_to_admin_sockets() {
    let (_app, TestUsers { admin, doctor, .. }) = TestApp::start().await;
    let (mut user_socket, mut admin_socket) =
        (doctor.connect_socket().await, doctor.as_admin().connect_socket().await);
    admin.open_conversation(json!({})).await.assert_status(201);
    assert_eq!(user_socket.expect_events().await[0].get("actor"), None);
    assert_eq!(admin_socket.expect_events().await[0]["actor"], "backend");
}

#[tokio::test]
async fn same_user_id_in_another_tenant_receives_no_push() {
    let (_app, users) = TestApp::with_conversation(json!({})).await;
    let mut other_tenant_socket = users.with_tenant("south").doctor.connect_socket().await;
    users.patient.send_text("Private").await.assert_success();
    other_tenant_socket.assert_no_pending_frames().await;
}

#[tokio::test]
async fn pushed_message_takes_one_redis_round_trip() {
    let redis = Redis::plain().await;
    let proxy = Proxy::start(&redis.port);
    let server = TestServer::start(&proxy.configure_env(redis.env())).await;
    let TestUsers { admin, patient, doctor, .. } = TestUsers::new(&server.url);
    admin.open_conversation(json!({})).await.assert_status(201);
    patient.send_text("This one loads the script").await.assert_success();
    let mut sockets = [patient.connect_socket().await, doctor.connect_socket().await];

    let round_trips_before = proxy.round_trip_count();
    patient.send_text("Hello").await.assert_success();
    for socket in &mut sockets {
        assert_json_includes(socket.expect_events().await, json!([{"body": "Hello"}]));
    }
    assert_eq!(proxy.round_trip_count() - round_trips_before, 1);
}

#[tokio::test]
async fn duplicate_write_pushes_behind_instead_of_the_event() {
    let (app, TestUsers { admin, patient, doctor, .. }) = TestApp::start().await;
    let mut socket = doctor.connect_socket().await;
    let mark_read = Route { body: r#"{"up_to":2}"#, ..READ };
    for (user, route) in [
        (&admin, OPEN),
        (&patient, SEND),
        (&doctor, mark_read),
        (&admin, GRANT),
        (&doctor, CLOSE),
        (&admin, ERASE),
    ] {
        call_route(user, route).await.assert_success();
        assert_eq!(socket.expect_events().await.len(), 1);
        call_route(user, route).await.assert_success();
        assert_eq!(socket.expect_frame().await, json!({"type": "behind"}), "{route:?}");
        app.clock.advance(1);
    }
}

#[tokio::test]
async fn behind_frames_from_duplicate_writes_are_throttled() {
    let (app, TestUsers { patient, doctor, .. }) = TestApp::with_conversation(json!({})).await;
    call_route(&patient, SEND).await.assert_success();
    let mut socket = doctor.connect_socket().await;
    for _ in 0..20 {
        call_route(&patient, SEND).await.assert_success();
    }
    assert_eq!(socket.expect_frame().await, json!({"type": "behind"}));
    socket.assert_no_pending_frames().await;

    app.run_sweep().await;
    assert_eq!(socket.expect_frame().await, json!({"type": "behind"}));
    socket.assert_no_pending_frames().await;
}

#[tokio::test]
async fn rejected_write_pushes_nothing() {
    let (_app, TestUsers { patient, doctor, stranger, .. }) =
        TestApp::with_conversation(json!({"rounds": 0})).await;
    let mut socket = doctor.connect_socket().await;
    patient.send_text("For free?").await.assert_error(409, "rounds_exhausted");
    stranger.send_text("Hello").await.assert_error(404, "not_found");
    socket.assert_no_pending_frames().await;
}

#[tokio::test]
async fn page_frame_is_limited_to_32_kb_and_a_larger_event_requires_a_poll() {
    let (_app, TestUsers { patient, doctor, .. }) = TestApp::with_conversation(json!({})).await;
    let mut socket = patient.connect_socket().await;

    doctor.send_messages(build_batch("m", 5, &"x".repeat(12_000))).await.assert_success();
    assert_eq!(socket.expect_frame().await, json!({"type": "behind"}));
    socket.request_sync().await;
    assert_json_includes(
        socket.expect_page().await,
        json!({"events": [{"seq": 2}, {"seq": 3}], "more": true}),
    );
    socket.request_sync().await;
    assert_json_includes(
        socket.expect_page().await,
        json!({"events": [{"seq": 4}, {"seq": 5}], "more": true}),
    );
    assert_json_includes(socket.sync_events().await, json!([{"seq": 6}]));

    // A quote counts as one byte towards the body limit, and takes two bytes in JSON.
    doctor.send_text(&"\"".repeat(16_000)).await.assert_success();
    assert_eq!(socket.expect_frame().await, json!({"type": "behind"}));
    socket.request_sync().await;
    assert_eq!(socket.expect_frame().await, json!({"type": "behind"}));

    let poll = patient.get(&format!("/v1/inbox?after={}", socket.cursor)).await;
    socket.cursor = poll.assert_json_includes(json!({"events": [{"seq": 7}]}))["cursor"]
        .as_str()
        .unwrap()
        .into();
    doctor.send_text("Short").await.assert_success();
    assert_json_includes(socket.expect_events().await, json!([{"seq": 8}]));
}

#[tokio::test]
async fn messages_after_a_reassignment_are_pushed_only_to_the_new_responder() {
    let (app, TestUsers { admin, patient, doctor, .. }) =
        TestApp::with_conversation(json!({})).await;
    let second_doctor = doctor.with_id("second");
    let (mut former_socket, mut current_socket) =
        (doctor.connect_socket().await, second_doctor.connect_socket().await);
    doctor.drain_inbox().await;

    let (poll, ()) = tokio::join!(doctor.poll_inbox(20), async {
        app.redis.wait_for_blocked_clients(1).await;
        let assignment = json!({"id": "shift", "responder": "second", "replaces": "doctor"});
        admin.call("POST", &admin.conversation_path("/assign"), assignment).await.assert_success();
        patient.send_text("Still there?").await.assert_success();
    });
    let assigned =
        poll.assert_json_includes(json!({"events": [{"kind": "assigned"}]}))["events"].take();
    assert_eq!(json!(former_socket.expect_events().await), assigned);
    former_socket.assert_no_pending_frames().await;
    assert!(former_socket.sync_events().await.is_empty() && doctor.drain_inbox().await.is_empty());

    assert_eq!(json!(current_socket.expect_events().await), assigned);
    assert_json_includes(
        current_socket.expect_events().await,
        json!([{"body": "Still there?", "to": "second"}]),
    );
}

#[tokio::test]
async fn duplicate_reassignment_makes_the_sweep_resync_the_former_responder() {
    let (app, TestUsers { admin, doctor, .. }) = TestApp::with_conversation(json!({})).await;
    let mut former_socket = doctor.connect_socket().await;
    let assignment = json!({"id": "shift", "queue": "night", "replaces": "doctor"});
    for _ in 0..2 {
        admin
            .call("POST", &admin.conversation_path("/assign"), assignment.clone())
            .await
            .assert_success();
    }
    app.run_sweep().await;
    assert_json_includes(
        former_socket.expect_events().await,
        json!([{"kind": "assigned", "responder": null}]),
    );
    assert_eq!(former_socket.expect_frame().await, json!({"type": "behind"}));
}

#[tokio::test]
async fn retry_of_a_retracted_message_does_not_push_its_text() {
    let (_app, TestUsers { patient, doctor, .. }) = TestApp::with_conversation(json!({})).await;
    let mut socket = patient.connect_socket().await;
    doctor.send_messages(build_message("dose", "Take 50 mg")).await.assert_success();
    socket.expect_events().await;

    doctor
        .send_messages(json!([{"id": "fix", "body": "Take 5 mg", "replaces": 2}]))
        .await
        .assert_success();
    let correction = socket.expect_events().await;
    assert_eq!(correction, patient.get_inbox_events().await[2..]);
    doctor.send_messages(build_message("dose", "Take 50 mg")).await.assert_success();
    assert_eq!(socket.expect_frame().await, json!({"type": "behind"}));
}
