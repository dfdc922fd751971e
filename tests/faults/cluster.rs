//! Resharding and failover in a Redis Cluster, with one workload on each of its three shards.

use std::time::Instant;

use chat_rounds_tests::{Redis, RedisNode, wait_until};

use crate::checker::AllowedLoss;
use crate::deployment::DeploymentKind;
use crate::scenario::{Scenario, TENANTS};
use crate::sleep_ms;

test_each_deployment!(
    resharding_loses_nothing,
    suspended_shard_affects_only_its_tenants,
    killed_primary_loses_only_unreplicated_writes,
    failover_to_lagging_replica_resets_cursors,
);

/// Node indexes of the second shard. The first shard's primary is the product's `REDIS_URL`.
const PRIMARY: usize = 1;
const REPLICA: usize = 4;

async fn resharding_loses_nothing(kind: DeploymentKind) {
    let mut scenario = Scenario::start(kind, Redis::cluster(0).await).await;
    migrate_slot(&scenario, TENANTS[0], 0, 1).await;
    migrate_slot(&scenario, TENANTS[2], 2, 0).await;
    // The tenant registry, which the sweep reads, is in a separate slot.
    let port = scenario.redis.find_node("cr:tenants").await.port.number;
    let from = scenario.redis.nodes.iter().position(|node| node.port.number == port).unwrap();
    migrate_slot(&scenario, "cr:tenants", from, (from + 1) % 3).await;
    scenario.verify(AllowedLoss::None).await;
}

/// Moves the slot of `key` between the nodes at `from` and `to` like `redis-cli --cluster reshard`,
/// but in small, delayed batches.
async fn migrate_slot(scenario: &Scenario, key: &str, from: usize, to: usize) {
    let nodes = &scenario.redis.nodes;
    let (source, target) = (&nodes[from], &nodes[to]);
    let slot: u16 = source.run_command(&format!("CLUSTER KEYSLOT {key}")).await;
    let source_id: String = source.run_command("CLUSTER MYID").await;
    let target_id: String = target.run_command("CLUSTER MYID").await;
    target.run_command::<()>(&format!("CLUSTER SETSLOT {slot} IMPORTING {source_id}")).await;
    source.run_command::<()>(&format!("CLUSTER SETSLOT {slot} MIGRATING {target_id}")).await;
    let (mut connection, port) = (source.connect().await.unwrap(), target.port.number);
    loop {
        sleep_ms(100).await;
        let keys: Vec<Vec<u8>> =
            source.run_command(&format!("CLUSTER GETKEYSINSLOT {slot} 10")).await;
        if keys.is_empty() {
            break;
        }
        let mut command = redis::cmd("MIGRATE");
        command.arg(("127.0.0.1", port, "", 0, 60_000, "KEYS")).arg(keys);
        command.exec_async(&mut connection).await.unwrap();
    }
    for node in [target, source, &nodes[3 - from - to]] {
        node.run_command::<()>(&format!("CLUSTER SETSLOT {slot} NODE {target_id}")).await;
    }
}

async fn suspended_shard_affects_only_its_tenants(kind: DeploymentKind) {
    let mut scenario = Scenario::start(kind, Redis::cluster(0).await).await;
    scenario.redis.nodes[PRIMARY].suspend();
    scenario.deployment.kill_and_restart().await;
    tokio::join!(
        scenario.workloads[0].wait_for_progress(),
        scenario.wait_for_503s(1, 1),
        scenario.workloads[2].wait_for_progress()
    );
    scenario.redis.nodes[PRIMARY].resume();
    scenario.verify(AllowedLoss::None).await;
}

async fn killed_primary_loses_only_unreplicated_writes(kind: DeploymentKind) {
    let mut scenario = Scenario::start(kind, Redis::cluster(1).await).await;
    let replicated_at = wait_for_replication(&scenario.redis).await;
    wait_for_blocked_poll(&scenario.redis.nodes[PRIMARY]).await;
    scenario.redis.nodes[PRIMARY].kill();
    scenario.verify(AllowedLoss::Unarchived(vec![replicated_at..Instant::now()])).await;
}

/// A host that fails closes no connections, so its blocked polls get neither a reply nor an error.
async fn failover_to_lagging_replica_resets_cursors(kind: DeploymentKind) {
    let mut scenario = Scenario::start(kind, Redis::cluster(1).await).await;
    let (primary, replica) = (&scenario.redis.nodes[PRIMARY], &scenario.redis.nodes[REPLICA]);
    let replicated_at = wait_for_replication(&scenario.redis).await;
    // A wrong password prevents the replica from reconnecting.
    replica.run_command::<()>("CONFIG SET masterauth wrong-password").await;
    primary.run_command::<()>("CLIENT KILL TYPE replica").await;
    scenario.wait_for_progress().await;
    scenario.wait_until_archived().await;
    wait_for_blocked_poll(primary).await;
    primary.suspend();
    scenario.verify(AllowedLoss::Unarchived(vec![replicated_at..Instant::now()])).await;

    scenario.workloads[1].assert_every_subscriber_was_reset();
    let reset_counts = [0, 2].map(|index| scenario.workloads[index].journal.lock().reset_count);
    assert_eq!(reset_counts, [0, 0], "subscribers of the other shards were reset");
}

/// Waits until the replica has every write acknowledged before this call. Returns the call's time.
async fn wait_for_replication(redis: &Redis) -> Instant {
    let (now, offset) =
        (Instant::now(), redis.nodes[PRIMARY].get_info_field("master_repl_offset").await);
    wait_until("the replica catches up", async || {
        (redis.nodes[REPLICA].get_info_field("master_repl_offset").await >= offset).then_some(now)
    })
    .await
}

async fn wait_for_blocked_poll(node: &RedisNode) {
    wait_until("a poll is blocked", async || {
        (node.get_info_field("blocked_clients").await > 0).then_some(())
    })
    .await;
}
