//! Redis loses data under load, and the sweep restores it from the archive. The clients keep writing
//! between the loss and the repair.

use std::ops::Range;
use std::time::Instant;

use chat_rounds_tests::{Redis, wait_until};

use crate::checker::AllowedLoss;
use crate::deployment::DeploymentKind;
use crate::scenario::Scenario;
use crate::stale_attempts::hold_script_call;

test_each_deployment!(
    restored_snapshot_is_repaired,
    wiped_redis_is_repaired,
    repair_continues_after_the_sweep_is_killed,
);

/// Delays the next repair until the returned connection is dropped: the sweep cannot read the versions.
const BLOCK_VERIFICATION: &str = "BEGIN; LOCK chat_rounds.positions IN ACCESS EXCLUSIVE MODE";

/// Restarts Redis from a snapshot that the archive is ahead of. Returns the interval in which writes
/// may have been lost.
pub async fn restore_old_snapshot(scenario: &mut Scenario) -> Range<Instant> {
    let snapshot = scenario.redis.take_snapshot().await;
    scenario.wait_for_progress().await;
    let archived_at = scenario.wait_until_archived().await;
    let _lock_holder = scenario.archive.execute_sql(BLOCK_VERIFICATION).await;
    scenario.redis.kill();
    let killed_at = Instant::now();
    scenario.redis.restore_snapshot(&snapshot).await;
    scenario.wait_for_writes().await;
    archived_at..killed_at
}

/// As [`restore_old_snapshot`], but deletes everything.
pub async fn wipe_redis(scenario: &mut Scenario) -> Range<Instant> {
    let archived_at = scenario.wait_until_archived().await;
    let _lock_holder = scenario.archive.execute_sql(BLOCK_VERIFICATION).await;
    scenario.redis.run_command::<()>("FLUSHALL").await;
    let wiped_at = Instant::now();
    scenario.wait_for_writes().await;
    archived_at..wiped_at
}

async fn restored_snapshot_is_repaired(kind: DeploymentKind) {
    let mut scenario = Scenario::start(kind, Redis::plain().await).await;
    let interval = restore_old_snapshot(&mut scenario).await;
    scenario.verify(AllowedLoss::Unarchived(vec![interval])).await;
    scenario.workloads[0].assert_every_subscriber_was_reset();
}

async fn wiped_redis_is_repaired(kind: DeploymentKind) {
    let mut scenario = Scenario::start(kind, Redis::plain().await).await;
    let interval = wipe_redis(&mut scenario).await;
    scenario.verify(AllowedLoss::Unarchived(vec![interval])).await;
    scenario.workloads[0].assert_every_subscriber_was_reset();
}

async fn repair_continues_after_the_sweep_is_killed(kind: DeploymentKind) {
    let mut scenario = Scenario::with_proxy(kind, Redis::plain().await).await;
    hold_script_call(scenario.proxy(), "recovery/commit");
    let interval = wipe_redis(&mut scenario).await;
    wait_until("a conversation is staged", async || {
        scenario.proxy().has_held_request().then_some(())
    })
    .await;
    scenario.deployment.kill_and_restart().await;
    scenario.wait_until_archived().await;
    // The killed sweep's commit arrives after the repair has finished.
    assert!(scenario.proxy().release_held_request());
    scenario.verify(AllowedLoss::Unarchived(vec![interval])).await;
}
