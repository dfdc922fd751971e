//! Processes that are killed with `SIGKILL`.

use chat_rounds_tests::{Redis, pluck_field, wait_until};
use serde_json::json;

use crate::archive::{create_conversation_past_retention, wait_until_purged};
use crate::checker::AllowedLoss;
use crate::deployment::DeploymentKind;
use crate::scenario::Scenario;
use crate::sleep_ms;

test_each_deployment!(
    killed_durable_redis_loses_nothing,
    sweep_killed_before_or_during_commit_loses_nothing
);

async fn killed_durable_redis_loses_nothing(kind: DeploymentKind) {
    let mut scenario = Scenario::start(kind, Redis::durable().await).await;
    scenario.redis.kill();
    scenario.wait_for_503s(0, 5).await;
    for _ in 0..3 {
        scenario.redis.restart().await;
        scenario.wait_for_progress().await;
    }
    scenario.verify(AllowedLoss::None).await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn harness_killed_mid_request_loses_nothing() {
    let mut scenario = Scenario::start(DeploymentKind::Harness, Redis::plain().await).await;
    wait_until("three messages are stored without a response", async || {
        kill_mid_request(&mut scenario).await;
        scenario.wait_for_progress().await;
        (scenario.workloads[0].journal.lock().duplicate_count >= 3).then_some(())
    })
    .await;
    scenario.verify(AllowedLoss::None).await;
}

/// Queues requests at a suspended Redis, kills the product, and then lets Redis run them.
pub async fn kill_mid_request(scenario: &mut Scenario) {
    scenario.redis.suspend();
    sleep_ms(200).await;
    scenario.deployment.kill_and_restart().await;
    scenario.redis.resume();
}

/// Blocks every transaction that archives the tenant `blocked` on two advisory locks, and acquires
/// both. Lock 1 blocks it between its inserts, and lock 2 inside its `COMMIT`.
const BLOCK_ARCHIVE_WRITES: &str = "
    CREATE FUNCTION wait_for_lock() RETURNS trigger LANGUAGE plpgsql SET lock_timeout = 0 AS
        'BEGIN PERFORM pg_advisory_xact_lock(TG_ARGV[0]::int); RETURN NULL; END';
    CREATE CONSTRAINT TRIGGER before_commit AFTER INSERT ON chat_rounds.events
        FOR EACH ROW WHEN (NEW.tenant = 'blocked') EXECUTE FUNCTION wait_for_lock(1);
    CREATE CONSTRAINT TRIGGER in_commit AFTER INSERT ON chat_rounds.events INITIALLY DEFERRED
        FOR EACH ROW WHEN (NEW.tenant = 'blocked') EXECUTE FUNCTION wait_for_lock(2);
    SELECT pg_advisory_lock(1), pg_advisory_lock(2)";

async fn sweep_killed_before_or_during_commit_loses_nothing(kind: DeploymentKind) {
    let mut scenario = Scenario::with_dedicated_archive(kind, Redis::plain().await).await;
    let lock_holder = scenario.archive.execute_sql(BLOCK_ARCHIVE_WRITES).await;
    let admin = create_conversation_past_retention(&scenario.create_users("blocked")).await;

    for lock in [1, 2] {
        let waiters_query =
            format!("SELECT pid FROM pg_locks WHERE objid = {lock} AND NOT granted");
        scenario.wait_for_archive_row("the sweep is blocked", &waiters_query).await;
        scenario.deployment.kill_and_restart().await;
        assert_eq!(admin.get_history().await.len(), 3, "purged before it was archived");
        lock_holder.batch_execute(&format!("SELECT pg_advisory_unlock({lock})")).await.unwrap();
    }

    wait_until_purged(&admin).await;
    let query = "SELECT kind FROM chat_rounds.events WHERE tenant = 'blocked' ORDER BY seq";
    let kinds = pluck_field(scenario.archive.query_rows(query).await, "kind");
    assert_eq!(kinds, json!(["opened", "message", "closed"]));

    scenario.archive.stop();
    scenario.wait_for_progress().await;
    scenario.archive.restart().await;
    scenario.verify(AllowedLoss::None).await;
}
