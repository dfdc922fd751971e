//! Records the fixture for a new format. Run it on the oldest supported Redis, because a `DUMP`
//! loads only in the same or a newer version:
//!
//! `cargo test --workspace --test compatibility -- --ignored`

use base64::{Engine, prelude::BASE64_STANDARD};
use chat_rounds_tests::*;
use serde_json::{Value, json};

use crate::installation::Installation;

pub fn build_terms() -> Value {
    json!({"rounds": 2, "answer_within_seconds": 3600, "messages_per_turn": 3, "metadata": {"order": 7}})
}

pub fn build_question() -> Value {
    json!([{"id": "q1", "body": "头疼\u{0}", "type": "photo", "data": {"size": 9_007_199_254_740_993_u64}}])
}

pub fn build_grant() -> Value {
    json!({"id": "order-8", "rounds": 3, "extend_seconds": 60})
}

pub fn build_correction() -> Value {
    json!([{"id": "c", "body": "Take one", "replaces": 4, "invites_reply": true}])
}

/// Writes each event kind and record type that format 2 added.
async fn write_format_2_events(TestUsers { admin, patient, doctor, .. }: TestUsers) {
    let terms = json!({"responder": null, "queue": "skin", "remind_before_seconds": 600});
    admin.open_conversation(terms).await.assert_status(201);
    admin.assign_conversation(json!({"id": "claim", "responder": "doctor"})).await.assert_success();
    patient.send_file(&TestFile::photo()).await;
    doctor.send_text("Take ten").await.assert_success();
    admin.reassign("doctor", "nurse").await.assert_success();
    doctor.with_id("nurse").send_messages(build_correction()).await.assert_success();
    admin
        .post_notice(json!({"id": "n", "author": "triage-bot", "body": "Soon"}))
        .await
        .assert_success();
    admin
        .assign_conversation(json!({"id": "back", "queue": "skin", "replaces": "nurse"}))
        .await
        .assert_success();
}

pub fn build_note() -> Value {
    json!({"id": "n", "body": "A suspicion", "data": {"code": "L30.9"}})
}

pub fn build_correction_by_id() -> Value {
    json!([{"id": "fix", "body": "Twice a day", "replaces_id": "dose"}])
}

/// Writes each event kind and record type that format 3 added. The consultation ends up waiting
/// for an answer.
async fn write_format_3_events(TestUsers { admin, patient, doctor, .. }: TestUsers) {
    admin.open_conversation(json!({"responder": null, "queue": "eyes"})).await.assert_status(201);
    let claimant = doctor.with_claim("queues", "eyes");
    claimant.claim_from_queue("eyes", json!({"id": "claim"})).await.assert_status(200);
    patient.send_text("A question").await.assert_success();
    doctor.send_text("For another patient").await.assert_success();
    doctor.void_round(4).await.assert_status(204);
    doctor.post_note(build_note()).await.assert_success();
    doctor.send_messages(json!([{"id": "dose", "body": "Once a day"}])).await.assert_success();
    doctor.send_messages(build_correction_by_id()).await.assert_success();
    patient.send_text("Another question").await.assert_success();
}

/// Voids a round after the `closed` event.
async fn write_late_void(TestUsers { admin, patient, doctor, .. }: TestUsers) {
    admin.open_conversation(json!({})).await.assert_status(201);
    patient.send_text("A question").await.assert_success();
    doctor.send_text("For another patient").await.assert_success();
    doctor.close_conversation().await.assert_success();
    admin.void_round(3).await.assert_status(204);
}

#[tokio::test]
#[ignore = "writes a fixture; run it once for each new format"]
async fn record_current_format() {
    let installation = Installation::start_at(TestClock::default().now()).await;
    let (TestUsers { admin, patient, doctor, .. }, clock) =
        (&installation.users, &installation.server.clock);
    admin
        .update_policy(json!({"share_presence": true, "retention_seconds": 5_000_000}))
        .await
        .assert_success();
    admin.open_conversation(build_terms()).await.assert_status(201);
    patient.send_messages(build_question()).await.assert_success();
    doctor.send_free_text("One moment").await.assert_success();
    clock.advance(5);
    doctor.send_text("An answer").await.assert_success();
    patient.mark_read(4).await.assert_success();
    admin.grant_rounds(build_grant()).await.assert_success();
    patient.send_text("Another question").await.assert_success();
    doctor.with_direct_scope().send_direct("patient", "A direct message").await.assert_success();
    admin
        .with_conversation("ended")
        .open_conversation(json!({"unlimited": true}))
        .await
        .assert_status(201);
    doctor.with_conversation("ended").close_conversation().await.assert_success();
    admin.with_conversation("erased").open_conversation(json!({})).await.assert_status(201);
    admin.with_conversation("erased").erase_conversation().await.assert_status(204);
    admin
        .with_conversation("lapsed")
        .open_conversation(json!({"ttl_seconds": 1}))
        .await
        .assert_status(201);
    write_format_2_events(installation.users.with_conversation("queued")).await;
    write_format_3_events(installation.users.with_conversation("claimed")).await;
    write_late_void(installation.users.with_conversation("voided")).await;
    patient.poll_inbox(0).await.assert_success();
    clock.advance(5);
    installation.server.run_sweep().await;

    let (mut dumps, mut redis) = (json!({}), installation.redis.connect().await.unwrap());
    for key in installation.redis.list_keys().await {
        let dump: Vec<u8> = redis::cmd("DUMP").arg(&key).query_async(&mut redis).await.unwrap();
        dumps[key] = BASE64_STANDARD.encode(dump).into();
    }
    let (archive, responses) =
        (installation.dump_archive().await, installation.dump_responses().await);
    let fixture =
        json!({"now": clock.now(), "redis": dumps, "archive": archive, "answers": responses});

    let format =
        installation.redis.run_command::<Vec<u8>>("GETRANGE cr:{default}:tenant 0 0").await[0];
    let path = get_repository_root().join(format!("tests/compatibility/format-{format}.json"));
    assert_eq!(
        std::fs::metadata(&path).map_or(0, |file| file.len()),
        0,
        "the fixture already exists"
    );
    std::fs::write(path, format!("{fixture}\n")).unwrap();
}
