//! Later features work on data of earlier formats, and fields or event kinds from a newer release are
//! tolerated.

use chat_rounds_tests::*;
use serde_json::json;

use crate::installation::Installation;

const DAY: u64 = 86_400;

#[tokio::test]
async fn format_1_conversation_supports_listing_reassignment_and_retraction() {
    let (installation, fixture) = Installation::restore_format_1().await;
    let TestUsers { admin, doctor, .. } = &installation.users;
    installation.server.run_sweep().await;
    let asked_at = &fixture["answers"]["histories"].as_array().unwrap().last().unwrap()[6]["at"];
    for query in ["all=true", "waiting_on=responder"] {
        let expected = json!({"conversations": [{"id": "consult", "waiting_since": asked_at}]});
        admin.get(&format!("/v1/conversations?{query}")).await.assert_json_includes(expected);
    }

    admin.reassign("doctor", "nurse").await.assert_json_includes(json!({"rounds_left": 4}));
    let nurse = doctor.with_id("nurse");
    nurse
        .get_conversation()
        .await
        .assert_json_includes(json!({"participants": {"nurse": {"unread": 1, "read_seq": 4}}}));
    nurse
        .send_messages(json!([{"id": "c", "body": "A better answer", "replaces": 4}]))
        .await
        .assert_success();
    admin.retract_message(2).await.assert_status(204);
    let history = admin.get_history().await;
    assert_json_includes(
        &history[1],
        json!({"to": "doctor", "retracted": true, "original": {"body": "头疼\u{0}"}}),
    );
    assert_json_includes(
        &history[3],
        json!({"from": "doctor", "retracted": true, "original": {"body": "An answer"}}),
    );
}

#[tokio::test]
async fn format_1_default_retention_is_treated_as_unset() {
    let (installation, _) = Installation::restore_format_1().await;
    let key = "cr:{default}:tenant";
    let mut record: Vec<u8> = installation.redis.run_command(&format!("GET {key}")).await;
    let [recorded_retention, default_retention] = [5_000_000_u32, 2_592_000].map(u32::to_be_bytes);
    let offset = record
        .windows(recorded_retention.len())
        .position(|field| field == recorded_retention)
        .unwrap();
    record[offset..][..default_retention.len()].copy_from_slice(&default_retention);
    let mut redis = installation.redis.connect().await.unwrap();
    redis::cmd("SET").arg(key).arg(record).exec_async(&mut redis).await.unwrap();

    installation.server.clock.advance(100 * DAY);
    assert_eq!(installation.server.run_sweep().await.deleted, 0);
    installation
        .users
        .admin
        .get("/v1/policy")
        .await
        .assert_json_includes(json!({"retention_seconds": 0}));
    let format = installation.redis.run_command::<Vec<u8>>(&format!("GET {key}")).await[0];
    assert_eq!(format, 3, "format 1 would interpret a retention of 0 as immediate deletion");

    let explicit_retention = json!({"retention_seconds": 30 * DAY});
    installation.users.admin.update_policy(explicit_retention.clone()).await.assert_success();
    installation.server.clock.advance(DAY);
    installation.users.admin.get("/v1/policy").await.assert_json_includes(explicit_retention);
}

#[tokio::test]
async fn format_1_answer_can_be_voided() {
    let (installation, _) = Installation::restore_format_1().await;
    let TestUsers { admin, doctor, .. } = &installation.users;
    installation.server.run_sweep().await;
    // Seq 3 is a free message.
    doctor.void_round(3).await.assert_error(400, "invalid_request");
    doctor.void_round(4).await.assert_status(204);
    admin
        .get_conversation()
        .await
        .assert_json_includes(json!({"rounds_used": 0, "rounds_left": 5}));

    installation.server.run_sweep().await;
    let query = "SELECT seq FROM chat_rounds.rounds WHERE conversation = 'consult'";
    assert_eq!(json!(installation.postgres.query_rows(query).await), json!([]));
}

#[tokio::test]
async fn sweep_adds_waiting_consultations_of_earlier_formats_to_their_responders_list() {
    for (installation, _) in
        [Installation::restore_format_1().await, Installation::restore_format_2().await]
    {
        let TestUsers { admin, doctor, .. } = &installation.users;
        let list_waiting_ids = async |user: &User| {
            let page = user.get("/v1/conversations?waiting_on=responder").await.assert_success();
            pluck_field(&page["conversations"], "id")
        };
        installation.server.run_sweep().await;
        assert_eq!(list_waiting_ids(doctor).await, json!(["consult"]));

        doctor.send_text("A second answer").await.assert_success();
        assert_eq!(list_waiting_ids(doctor).await, json!([]));
        assert_eq!(list_waiting_ids(admin).await, json!([]));
        let timers: Vec<String> =
            installation.redis.run_command("ZRANGE cr:{default}:timers 0 -1").await;
        assert!(!timers.iter().any(|timer| timer.starts_with("upgrade")), "{timers:?}");
    }
}

#[tokio::test]
async fn format_2_consultation_can_be_claimed_and_leaves_no_index_entry() {
    let (installation, _) = Installation::restore_format_2().await;
    let TestUsers { admin, doctor, .. } = &installation.users;
    let doctor = doctor.with_claim("queues", "skin");
    doctor
        .claim_from_queue("skin", json!({"id": "c"}))
        .await
        .assert_json_includes(json!({"id": "queued"}));
    for id in ["queued", "consult"] {
        admin.with_conversation(id).close_conversation().await.assert_success();
    }
    assert!(!installation.redis.list_keys().await.contains(&"cr:{default}:listings".into()));
}

#[tokio::test]
async fn unknown_trailing_fields_are_preserved() {
    let (app, TestUsers { admin, patient, doctor, .. }) =
        TestApp::with_conversation(json!({})).await;
    admin.update_policy(json!({"rounds": 5})).await.assert_success();
    patient.send_text("A question").await.assert_success();
    let keys = ["tenant", "s:consult", "a:patient"].map(|key| format!("cr:{{default}}:{key}"));
    let node = app.redis.find_node(&keys[0]).await;
    // The zeros fill any current fields that no script has written yet.
    let suffix = format!("{}a-future-field", "\0".repeat(200));
    for key in &keys {
        node.try_run_command::<()>(&["APPEND", key, &suffix]).await.unwrap();
    }

    admin.update_policy(json!({"rounds": 4})).await.assert_success();
    doctor.send_text("An answer").await.assert_json_includes(json!({"rounds_left": 5}));
    patient.send_text("Another").await.assert_success();
    admin.reassign("doctor", "nurse").await.assert_success();
    for key in &keys {
        assert!(
            node.run_command::<Vec<u8>>(&format!("GET {key}")).await.ends_with(b"a-future-field"),
            "{key}"
        );
    }
}

#[tokio::test]
async fn unknown_event_kind_is_skipped_by_readers_and_stops_archiving() {
    let installation = Installation::start_at(1_799_000_000_000).await;
    let TestUsers { admin, patient, .. } = &installation.users;
    admin.open_conversation(json!({})).await.assert_status(201);
    for id in ["later", "known"] {
        patient.send_messages(json!([{"id": id, "body": id}])).await.assert_success();
    }
    let key = "cr:{default}:e:consult";
    let mut event: Vec<u8> = installation.redis.run_command(&format!("LINDEX {key} 1")).await;
    let kind_offset = event.array_windows().position(|start| start == b"\x01\x05later").unwrap();
    event[kind_offset] = 99;
    let mut redis = installation.redis.connect().await.unwrap();
    redis::cmd("LSET").arg((key, 1, &event[..])).exec_async(&mut redis).await.unwrap();

    for events in [
        patient.get_inbox_events().await,
        patient.get_history().await,
        admin.get_feed_events().await,
    ] {
        assert_eq!(pluck_field(events, "seq"), json!([1, 3]));
    }
    let error = installation.server.try_run_sweep().await.unwrap_err().to_string();
    assert!(error.contains("newer chat-rounds"), "{error}");
}
