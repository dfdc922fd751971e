//! Every release must read all of the data that an earlier release stored.
//!
//! Each `format-N.json` holds the Redis keys (`redis`) and archive rows (`archive`) that a release
//! wrote, its API responses for that data (`answers`), and the time (`now`). These files never change.

mod archive;
mod installation;
mod record;
mod schema_evolution;

use chat_rounds_tests::*;
use serde_json::json;

use crate::installation::Installation;

#[tokio::test]
async fn format_1_reads_unchanged() {
    let (installation, fixture) = Installation::restore_format_1().await;
    assert_eq!(installation.server.run_sweep().await.archived, 0);
    assert_json_includes(installation.dump_archive().await, fixture["archive"].clone());
    assert_json_includes(installation.dump_responses().await, fixture["answers"].clone());
}

#[tokio::test]
async fn format_1_accepts_retries_new_writes_and_retention() {
    let (installation, fixture) = Installation::restore_format_1().await;
    let TestUsers { admin, patient, doctor, .. } = &installation.users;
    admin.open_conversation(record::build_terms()).await.assert_status(200);
    patient
        .send_messages(record::build_question())
        .await
        .assert_json_includes(json!({"messages": [{"seq": 2, "duplicate": true}]}));
    admin
        .grant_rounds(record::build_grant())
        .await
        .assert_json_includes(json!({"rounds": 5, "rounds_left": 4}));
    doctor.send_text("A second answer").await.assert_json_includes(json!({"rounds_left": 3}));

    let cursor = fixture["answers"]["patient"]["cursor"].as_str().unwrap();
    let expected_page = json!({"reset": false, "events": [{"body": "A second answer"}]});
    patient.get(&format!("/v1/inbox?after={cursor}")).await.assert_json_includes(expected_page);

    installation.server.clock.advance(10 * 86_400);
    let report = installation.server.run_sweep().await;
    assert_eq!((report.closed, report.archived), (1, 2));
    installation.server.clock.advance(100 * 86_400);
    installation.server.run_sweep().await;
    let tenant_keys = ["cr:{default}:feed", "cr:{default}:places", "cr:{default}:tenant"];
    assert_eq!(
        installation.redis.list_keys().await,
        [&["cr:active", "cr:consumers", "cr:tenants"][..], &tenant_keys].concat()
    );
}

#[tokio::test]
async fn format_2_reads_unchanged_and_accepts_writes() {
    let (installation, fixture) = Installation::restore_format_2().await;
    assert_eq!(installation.server.run_sweep().await.archived, 0);
    assert_json_includes(installation.dump_archive().await, fixture["archive"].clone());
    assert_json_includes(installation.dump_responses().await, fixture["answers"].clone());

    let TestUsers { admin, patient, doctor, .. } = installation.users.with_conversation("queued");
    let duplicate = json!({"messages": [{"duplicate": true}]});
    doctor
        .with_id("nurse")
        .send_messages(record::build_correction())
        .await
        .assert_json_includes(duplicate);
    let expected_list = json!({"conversations": [{"id": "queued", "reply_invited": false}]});
    admin.get("/v1/conversations?queue=skin").await.assert_json_includes(expected_list);
    let photo = &patient.get_history().await[2]["files"][0]["file"];
    patient.get_download_url(photo.as_str().unwrap()).await.assert_success();
    installation.server.clock.advance(48 * 3600 - 60);
    installation.server.run_sweep().await;
    assert_eq!(patient.get_history().await.last().unwrap()["kind"], "expiring");
}

#[tokio::test]
async fn format_3_reads_unchanged_and_accepts_retries_and_writes() {
    let (installation, fixture) = Installation::restore_format_3().await;
    assert_eq!(installation.server.run_sweep().await.archived, 0);
    assert_json_includes(installation.dump_archive().await, fixture["archive"].clone());
    assert_json_includes(installation.dump_responses().await, fixture["answers"].clone());

    let TestUsers { doctor, .. } = installation.users.with_conversation("claimed");
    let waiting_list = doctor.get("/v1/conversations?waiting_on=responder").await.assert_success();
    assert_eq!(pluck_field(&waiting_list["conversations"], "id"), json!(["claimed", "consult"]));

    let claim =
        doctor.with_claim("queues", "eyes").claim_from_queue("eyes", json!({"id": "claim"})).await;
    claim.assert_json_includes(json!({"id": "claimed"}));
    doctor.post_note(record::build_note()).await.assert_json_includes(json!({"duplicate": true}));
    let correction = doctor.send_messages(record::build_correction_by_id()).await;
    correction.assert_json_includes(json!({"messages": [{"duplicate": true}]}));
    doctor.void_round(4).await.assert_status(204);
    doctor.get_conversation().await.assert_json_includes(json!({"rounds_used": 1, "last_seq": 10}));
    doctor.send_text("A second answer").await.assert_json_includes(json!({"rounds_left": 4}));
}

#[tokio::test]
async fn newer_format_is_rejected_without_writes() {
    let (installation, _) = Installation::restore_format_1().await;
    let archive = installation.postgres.connect().await.unwrap();
    archive.batch_execute("INSERT INTO chat_rounds.migrations VALUES (1000)").await.unwrap();
    let error = installation.server.try_run_sweep().await.unwrap_err().to_string();
    assert!(error.contains("newer chat-rounds"), "{error}");

    installation.redis.run_command::<()>("SETRANGE cr:{default}:tenant 0 z").await;
    let write_count = installation.redis.get_info_field("rdb_changes_since_last_save").await;
    let TestUsers { admin, patient, .. } = &installation.users;
    for response in [
        patient.send_text("Hello").await,
        patient.poll_inbox(0).await,
        admin.erase_conversation().await,
    ] {
        assert!(response.assert_error(503, "unavailable").contains("newer chat-rounds"));
    }
    assert_eq!(installation.redis.get_info_field("rdb_changes_since_last_save").await, write_count);
}
