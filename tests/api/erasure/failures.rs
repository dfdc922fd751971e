//! An erasure completes despite outages and interrupted sweeps.

use std::time::Duration;

use super::*;

#[tokio::test]
async fn erasure_stays_pending_while_the_archive_or_the_bucket_is_down() {
    let (mut fixture, users) = ErasureFixture::with_postgres(Postgres::dedicated().await).await;
    let TestUsers { admin, patient, .. } = &users;
    patient.send_file(&build_private_file()).await;
    fixture.app.run_sweep().await;

    fixture.postgres.stop();
    fixture.bucket.proxy.set_unreachable(true);
    fixture.bucket.proxy.close_connections();
    request_erasure(admin, "patient").await;
    fixture.app.try_run_sweep().await.unwrap_err();
    assert!(!fixture.app.redis.contains_text("private").await);
    assert_eq!(request_erasure(admin, "patient").await, "pending");

    fixture.postgres.restart().await;
    fixture.app.try_run_sweep().await.unwrap_err();
    assert_eq!(fixture.find_stores_containing("private").await, ["bucket"]);

    fixture.bucket.proxy.set_unreachable(false);
    fixture.app.clock.advance(HOUR);
    erase_patient(&fixture.app, admin).await;
    fixture.assert_patient_is_erased().await;
}

#[tokio::test]
async fn repeatedly_cancelled_sweeps_complete_a_large_erasure() {
    let (fixture, users) = ErasureFixture::start().await;
    let open_and_close_many = async |prefix| {
        for number in 0..130 {
            let admin = users.admin.with_conversation(&format!("{prefix}-{number}"));
            admin
                .open_conversation(json!({"metadata": {"note": "private"}}))
                .await
                .assert_status(201);
            admin.close_conversation().await.assert_success();
        }
    };
    open_and_close_many("old").await;
    fixture.purge_closed_conversations(&users.admin).await;
    open_and_close_many("new").await;

    let mut sweep_timeout = Duration::from_millis(2);
    while request_erasure(&users.admin, "patient").await == "pending" {
        let _ = tokio::time::timeout(sweep_timeout, fixture.app.try_run_sweep()).await;
        sweep_timeout = sweep_timeout.mul_f64(1.3);
        assert!(sweep_timeout.as_secs() < 30, "the erasure did not complete");
    }
    fixture.assert_patient_is_erased().await;
    assert_eq!(filter_by_kind(users.admin.get_feed_events().await, "erased").len(), 131);
    let erased_query = "SELECT 1 FROM chat_rounds.events WHERE kind = 'erased'";
    assert_eq!(fixture.postgres.query_rows(erased_query).await.len(), 261);
}
