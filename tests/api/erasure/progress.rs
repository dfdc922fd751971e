//! What an erasure reports, and how it handles a user with many conversations.

use super::*;

async fn get_progress(admin: &User, erasure_id: &str, user: &str) -> Value {
    let path = format!("/v1/erasures/{erasure_id}");
    admin.call("PUT", &path, json!({"user": user})).await.assert_status(200)
}

/// Adds `count` ids of conversations that do not exist to the user's list.
async fn pad_conversation_list(redis: &Redis, user: &str, count: usize) {
    let key = format!("cr:{{default}}:l:{user}");
    let script = "for n = 1, ARGV[1] do redis.call('ZADD', KEYS[1], -n, 'missing-' .. n) end";
    let command = ["EVAL", script, "1", &key, &count.to_string()];
    redis.find_node(&key).await.try_run_command::<()>(&command).await.unwrap();
}

#[tokio::test]
async fn conversation_count_covers_both_stores_and_reveals_a_mistyped_user() {
    let (fixture, users) = ErasureFixture::start().await;
    let TestUsers { admin, patient, .. } = &users;
    admin.close_conversation().await.assert_success();
    fixture.purge_closed_conversations(admin).await;
    admin.with_conversation("live").open_conversation(json!({})).await.assert_status(201);
    patient.send_direct("nurse", "A word").await.assert_success();

    let expectations = [("1", " patient ", 0, 0), ("2", "doctor", 1, 0), ("3", "patient", 2, 3)];
    for (id, user, estimate, final_count) in expectations {
        let expected = json!({"status": "pending", "conversation_count": estimate});
        assert_eq!(get_progress(admin, id, user).await, expected, "{user}");
        fixture.app.run_sweep().await;
        let expected = json!({"status": "done", "conversation_count": final_count});
        assert_eq!(get_progress(admin, id, user).await, expected, "{user}");
    }
}

#[tokio::test]
async fn erased_event_names_the_admin_when_the_user_sends_before_the_sweep() {
    let (_app, TestUsers { admin, patient, .. }) = TestApp::with_conversation(json!({})).await;
    request_erasure(&admin, "patient").await;
    patient.send_text("Too late").await.assert_error(404, "not_found");
    assert_json_includes(
        admin.get_history().await,
        json!([{"kind": "closed", "actor": "backend"}, {"kind": "erased", "actor": "backend"}]),
    );
}

#[tokio::test]
async fn long_list_is_moved_and_its_retained_consultations_return() {
    let (app, users) = TestApp::with_conversation(json!({})).await;
    let TestUsers { admin, doctor, .. } = &users;
    doctor.with_direct_scope().send_direct("nurse", "A private word").await.assert_success();
    pad_conversation_list(&app.redis, "doctor", 1100).await;

    assert_eq!(get_progress(admin, "1", "doctor").await["conversation_count"], 1102);
    let list_key = "cr:{default}:l:doctor".to_owned();
    assert!(!app.redis.list_keys().await.contains(&list_key), "a copy takes time for each member");
    assert_eq!(get_progress(admin, "2", "doctor").await["status"], "pending");
    pad_conversation_list(&app.redis, "doctor", 1100).await;
    let third_request = admin.call("PUT", "/v1/erasures/3", json!({"user": "doctor"})).await;
    third_request.assert_error(503, "unavailable");

    app.run_sweep().await;
    for id in ["1", "2"] {
        assert_eq!(get_progress(admin, id, "doctor").await["status"], "done");
    }
    assert!(!app.redis.contains_text("private").await);
    assert_eq!(pluck_field(list_conversations(doctor).await, "id"), json!(["consult"]));
}

#[tokio::test]
async fn large_erasure_does_not_delay_another_tenants_deadline() {
    let redis = Redis::start().await;
    let harness = Harness::start(&redis.env()).await;
    let users = TestUsers::new(&harness.url);
    let north = users.with_tenant("north");
    users.admin.open_conversation(json!({})).await.assert_status(201);
    pad_conversation_list(&redis, "patient", 300_000).await;
    request_erasure(&users.admin, "patient").await;

    north.admin.open_conversation(json!({"ttl_seconds": 2})).await.assert_status(201);
    let started_at = std::time::Instant::now();
    wait_until("the consultation closes", async || {
        filter_by_kind(north.patient.drain_inbox().await, "closed").pop()
    })
    .await;
    assert!(started_at.elapsed().as_secs() < 10, "{:?}", started_at.elapsed());
    assert_eq!(request_erasure(&users.admin, "patient").await, "pending");
}

#[tokio::test]
async fn each_read_applies_a_pending_erasure_before_the_sweep() {
    for route in ["/consult", "/consult/events", "/consult/files/FILE", "?user=doctor"] {
        let (fixture, TestUsers { admin, patient, .. }) = ErasureFixture::start().await;
        let file_id = patient.send_file(&build_private_file()).await;
        let path = format!("/v1/conversations{}", route.replace("FILE", &file_id));
        assert!(admin.get(&path).await.assert_success().to_string().contains("private"), "{route}");

        assert_eq!(request_erasure(&admin, "patient").await, "pending");
        let response = admin.get(&path).await;
        let text = response.json.to_string();
        assert!(!text.contains("private") && !text.contains("patient"), "{route}: {text}");
        assert_eq!(response.code(), if route.contains("FILE") { "not_found" } else { "" });

        fixture.app.run_sweep().await;
        let expected = json!([{"kind": "closed"}, {"kind": "erased", "actor": "backend"}]);
        assert_json_includes(admin.get_history().await, expected);
    }
}
