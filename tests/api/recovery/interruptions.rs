//! A repair that is interrupted continues, and one that cannot start holds the tenant's deadlines.

use std::time::Duration;

use chat_rounds_sweep::Sweep;
use tokio::time::Instant;

use super::*;
use crate::common::HOUR;

const CONSULTATION_COUNT: usize = 60;

async fn open_consultations(users: &TestUsers) {
    for number in 0..CONSULTATION_COUNT {
        let TestUsers { admin, patient, .. } =
            users.with_conversation(&format!("consult-{number}"));
        admin.open_conversation(json!({})).await.assert_status(201);
        patient.send_text("My ear hurts").await.assert_success();
    }
}

async fn assert_each_event_restored_once(users: &TestUsers) {
    assert_eq!(users.admin.get_feed_events().await.len(), 2 * CONSULTATION_COUNT);
    assert_eq!(users.patient.get_inbox_events().await.len(), 2 * CONSULTATION_COUNT);
}

/// Starts a sweep, and drops it as soon as it has restored `consult-1`.
async fn interrupt_repair(fixture: &RecoveryFixture) {
    let sweep = Sweep::new(&fixture.env.settings(), fixture.app.clock.to_clock()).unwrap();
    let mut connection = fixture.app.redis.connect().await.unwrap();
    let wait_for_progress = async {
        let mut command = redis::cmd("EXISTS");
        command.arg("cr:{default}:s:consult-1");
        while !command.query_async::<bool>(&mut connection).await.unwrap() {}
    };
    tokio::select! {
        result = sweep.run(Instant::now() + Duration::from_mins(1)) => panic!("the sweep ended: {result:?}"),
        () = wait_for_progress => {}
    }
}

#[tokio::test]
async fn interrupted_repair_is_finished_by_concurrent_sweeps() {
    let (fixture, users) = RecoveryFixture::start().await;
    open_consultations(&users).await;
    fixture.archive_and_wipe().await;
    interrupt_repair(&fixture).await;
    TestUsers::new(&fixture.app.url).admin.get("/v1/feed").await.assert_error(503, "unavailable");
    users
        .patient
        .with_conversation("consult-0")
        .get_conversation()
        .await
        .assert_json_includes(json!({"archived": false}));

    let other_server = TestServer::with_clock(&fixture.env, fixture.app.clock.clone()).await;
    let (count, other_report) = tokio::join!(fixture.repair(), other_server.run_sweep());
    assert!((1..CONSULTATION_COUNT as u64 - 1).contains(&(count + other_report.restored)));
    assert_each_event_restored_once(&users).await;
}

#[tokio::test]
async fn second_loss_during_a_repair_starts_it_again() {
    let (fixture, users) = RecoveryFixture::start().await;
    open_consultations(&users).await;
    fixture.archive_and_wipe().await;
    interrupt_repair(&fixture).await;
    fixture.app.redis.run_on_all_nodes("FLUSHALL").await;

    assert_eq!(fixture.repair().await, CONSULTATION_COUNT as u64);
    assert_each_event_restored_once(&users).await;
}

#[tokio::test]
async fn turning_the_archive_off_ends_a_repair() {
    let (fixture, users) = RecoveryFixture::start().await;
    open_consultations(&users).await;
    fixture.archive_and_wipe().await;
    interrupt_repair(&fixture).await;

    let env = fixture.env.clone().with("ARCHIVE_URL", "off");
    TestServer::with_clock(&env, fixture.app.clock.clone()).await.run_sweep().await;
    assert!(!users.admin.get_feed_events().await.is_empty());
}

#[tokio::test]
async fn deadlines_wait_while_the_archive_is_down_after_a_restart() {
    let mut postgres = Postgres::dedicated().await;
    let (mut fixture, users) =
        RecoveryFixture::with_env(|env| env.with("ARCHIVE_URL", postgres.url())).await;
    let snapshot = fixture.snapshot_after_question(&users, json!({"ttl_seconds": HOUR})).await;
    users.doctor.send_text("Rest").await.assert_success();
    fixture.archive_and_restore(&snapshot).await;
    postgres.stop();
    fixture.app.clock.advance(2 * HOUR);
    fixture.app.try_run_sweep().await.unwrap_err();
    assert_eq!(users.admin.get_history().await.len(), 2);

    postgres.restart().await;
    let report = fixture.app.run_sweep().await;
    assert_eq!((report.restored, report.closed), (1, 1));
    users.admin.get_conversation().await.assert_json_includes(json!({"close_reason": "expired"}));
}
