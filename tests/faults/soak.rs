//! Injects random, overlapping faults for `SOAK_SECONDS`. In one test no fault may lose data. In
//! the other, Redis is also restored and wiped, which may lose only what is not archived.

use std::time::{Duration, Instant};

use chat_rounds_tests::Redis;

use crate::archive::{LOCK_STATEMENTS, run_sweep_without_archive};
use crate::checker::AllowedLoss;
use crate::connections::{SLOW_HANDSHAKE, SWEEP_SCRIPTS};
use crate::crashes::kill_mid_request;
use crate::deployment::DeploymentKind;
use crate::recovery::{restore_old_snapshot, wipe_redis};
use crate::scenario::Scenario;
use crate::stale_attempts::{get_script_sha1, hold_script_call};
use crate::{create_seeded_rng, read_env_number, sleep_ms};

const WRITE_SCRIPTS: [&str; 4] =
    ["messages/send", "messages/mark_read", "conversations/grant", "conversations/open"];

test_each_deployment!(overlapping_faults_lose_nothing, overlapping_losses_lose_nothing_archived);

async fn overlapping_faults_lose_nothing(kind: DeploymentKind) {
    run_soak(kind, false).await;
}

async fn overlapping_losses_lose_nothing_archived(kind: DeploymentKind) {
    run_soak(kind, true).await;
}

async fn run_soak(kind: DeploymentKind, has_losses: bool) {
    let mut scenario = Scenario::with_dedicated_archive(kind, Redis::durable().await).await;
    let deadline = Instant::now() + Duration::from_secs(read_env_number("SOAK_SECONDS", 3));
    let (mut rng, mut fault_count) = (create_seeded_rng(), 0);
    let mut lost_intervals = Vec::new();
    while Instant::now() < deadline {
        // The faults after a loss overlap its repair.
        if has_losses && fault_count % 5 == 0 {
            lost_intervals.push(match rng.bool() {
                true => restore_old_snapshot(&mut scenario).await,
                false => wipe_redis(&mut scenario).await,
            });
        }
        inject_random_fault(&mut scenario, &mut rng).await;
        fault_count += 1;
        if rng.u8(..3) == 0 {
            scenario.wait_for_progress().await;
        }
    }
    scenario
        .verify(if has_losses {
            AllowedLoss::Unarchived(lost_intervals)
        } else {
            AllowedLoss::None
        })
        .await;
    let entries = scenario.workloads[0].journal.lock();
    println!(
        "{fault_count} faults, {} acknowledged writes, {} of them deduplicated on retry",
        entries.acknowledged_writes.len(),
        entries.duplicate_count
    );
}

async fn inject_random_fault(scenario: &mut Scenario, rng: &mut fastrand::Rng) {
    let fault_duration = sleep_ms(rng.u64(..3000));
    match rng.u8(..16) {
        0 => scenario.redis.restart().await,
        1 => kill_mid_request(scenario).await,
        2 => scenario.archive.restart().await,
        3 => scenario.redis.run_command("SCRIPT FLUSH").await,
        4 => scenario.proxy().close_connections(),
        5 => scenario.proxy().drop_reply_to(":m:"),
        6 => scenario.deployment.run_while_suspended(|| scenario.proxy().blackhole_connections()),
        7 => {
            scenario.redis.suspend();
            fault_duration.await;
            scenario.redis.resume();
        }
        8 => {
            scenario.proxy().set_unreachable(true);
            fault_duration.await;
            scenario.proxy().set_unreachable(false);
        }
        9 => {
            let _lock_holder =
                scenario.archive.execute_sql(rng.choice(LOCK_STATEMENTS).unwrap()).await;
            fault_duration.await;
        }
        10 => {
            scenario.archive.set_config("default_transaction_read_only = on").await;
            fault_duration.await;
            scenario.archive.set_config("default_transaction_read_only = off").await;
        }
        11 => run_sweep_without_archive(scenario, &format!("retained-{}", rng.u32(..))).await,
        12 => {
            hold_script_call(scenario.proxy(), rng.choice(WRITE_SCRIPTS).unwrap());
            fault_duration.await;
            scenario.proxy().release_held_request();
        }
        13 => scenario.proxy().drop_reply_to(get_script_sha1(rng.choice(SWEEP_SCRIPTS).unwrap())),
        14 => {
            scenario.proxy().set_handshake_delay(SLOW_HANDSHAKE);
            scenario.proxy().close_connections();
            fault_duration.await;
            scenario.proxy().set_handshake_delay(Duration::ZERO);
        }
        _ => {
            scenario.redis.run_command::<()>("CONFIG SET maxmemory 1").await;
            fault_duration.await;
            scenario.redis.run_command::<()>("CONFIG SET maxmemory 0").await;
        }
    }
}
