//! The archive temporarily rejects writes. The API stays available, and the archive catches up.

use chat_rounds_tests::{Harness, Redis, TestUsers, User, pluck_field, wait_until};
use serde_json::json;

use crate::checker::AllowedLoss;
use crate::deployment::DeploymentKind;
use crate::scenario::Scenario;
use crate::sleep_ms;

test_each_deployment!(
    locked_archive_catches_up,
    read_only_archive_connections_are_replaced,
    sweep_without_archive_url_purges_nothing
);

/// Locks that an analyst's open transaction might hold. The second is on a row that the workload
/// keeps updating, and on only one row so that acquiring it cannot deadlock with the sweep.
pub const LOCK_STATEMENTS: [&str; 2] = [
    "BEGIN; CREATE INDEX ON chat_rounds.events (at)",
    "BEGIN; SELECT FROM chat_rounds.conversations WHERE id = 'consult-0' LIMIT 1 FOR UPDATE",
];

async fn locked_archive_catches_up(kind: DeploymentKind) {
    let mut scenario = Scenario::start(kind, Redis::plain().await).await;
    let waiters_query = "SELECT pid, xact_start FROM pg_stat_activity
        WHERE datname = current_database() AND wait_event_type = 'Lock'";
    let row_query = "SELECT FROM chat_rounds.conversations WHERE id = 'consult-0'";
    scenario.wait_for_archive_row("the row to lock exists", row_query).await;
    for lock in LOCK_STATEMENTS {
        let _lock_holder = scenario.archive.execute_sql(lock).await;
        let waiter = scenario.wait_for_archive_row("the sweep is blocked", waiters_query).await;
        scenario.wait_for_progress().await;
        wait_until("the blocked transaction times out", async || {
            (!scenario.archive.query_rows(waiters_query).await.contains(&waiter)).then_some(())
        })
        .await;
    }
    scenario.verify(AllowedLoss::None).await;
}

/// Simulates a failover: open connections become read-only, and new connections are writable.
async fn read_only_archive_connections_are_replaced(kind: DeploymentKind) {
    let mut scenario = Scenario::with_dedicated_archive(kind, Redis::plain().await).await;
    scenario
        .archive
        .execute_sql("ALTER DATABASE postgres SET default_transaction_read_only = off")
        .await;
    scenario.archive.set_config("default_transaction_read_only = on").await;
    scenario.verify(AllowedLoss::None).await;
}

async fn sweep_without_archive_url_purges_nothing(kind: DeploymentKind) {
    let mut scenario = Scenario::with_dedicated_archive(kind, Redis::plain().await).await;
    run_sweep_without_archive(&mut scenario, "retained").await;
    scenario.verify(AllowedLoss::None).await;
}

/// Stops the archive past the retention of the conversation `id` and starts a second harness with
/// no `ARCHIVE_URL`. Asserts that the conversation is purged only after it is archived.
pub async fn run_sweep_without_archive(scenario: &mut Scenario, id: &str) {
    scenario.archive.stop();
    let users = scenario.create_users("short-retention").with_conversation(id);
    let admin = create_conversation_past_retention(&users).await;

    let misconfigured_harness = Harness::start(&scenario.redis.env()).await;
    wait_until("the second harness logs that ARCHIVE_URL is missing", async || {
        misconfigured_harness.process.read_output().contains("ARCHIVE_URL").then_some(())
    })
    .await;
    assert_eq!(admin.get_history().await.len(), 3, "purged before it was archived");

    scenario.archive.restart().await;
    wait_until_purged(&admin).await;
    let query =
        format!("SELECT kind FROM chat_rounds.events WHERE conversation = '{id}' ORDER BY seq");
    assert_eq!(
        pluck_field(scenario.archive.query_rows(&query).await, "kind"),
        json!(["opened", "message", "closed"])
    );
}

/// Creates a closed conversation with three events, waits until its retention of one second has
/// passed, and returns the admin.
pub async fn create_conversation_past_retention(users: &TestUsers) -> User {
    let TestUsers { admin, patient, .. } = users.map(User::with_retries);
    admin.update_policy(json!({"retention_seconds": 1})).await.assert_success();
    admin.open_conversation(json!({})).await.assert_success();
    patient.send_text("keep this").await.assert_success();
    admin.close_conversation().await.assert_success();
    sleep_ms(1100).await;
    admin
}

pub async fn wait_until_purged(admin: &User) {
    wait_until("the sweep purges the conversation", async || {
        (admin.get_conversation().await.json["archived"] == true).then_some(())
    })
    .await;
}
