//! Creates Redis clusters and pools them, since a new cluster rejects writes for two seconds.

use std::sync::Mutex;

use futures_util::future::join_all;

use crate::RedisNode;
use crate::redis_node::Security;

const SHARD_COUNT: usize = 3;
const SLOT_COUNT: usize = 16_384;

/// Idle clusters. Those with replicas are never pooled.
static POOL: Mutex<Vec<Vec<RedisNode>>> = Mutex::new(Vec::new());

/// Returns the nodes of an empty cluster, primaries first, for the caller's exclusive use.
pub(crate) async fn acquire_cluster(replica_count: usize, security: Security) -> Vec<RedisNode> {
    let pooled = if replica_count == 0 { take_from_pool(security) } else { None };
    let nodes = match pooled {
        Some(nodes) => nodes,
        None => create_cluster(replica_count, security).await,
    };
    join_all(nodes[..SHARD_COUNT].iter().map(RedisNode::reset)).await;
    nodes
}

/// Returns `nodes` to the pool if they form a reusable cluster, and stops them otherwise.
pub(crate) fn release_nodes(nodes: Vec<RedisNode>) {
    let is_reusable = nodes.len() == SHARD_COUNT && nodes.iter().all(RedisNode::is_reusable);
    if is_reusable && !std::thread::panicking() {
        POOL.lock().unwrap().push(nodes);
    }
}

fn take_from_pool(security: Security) -> Option<Vec<RedisNode>> {
    let mut pool = POOL.lock().unwrap();
    let index = pool.iter().position(|nodes| nodes[0].security == security)?;
    Some(pool.swap_remove(index))
}

async fn create_cluster(replica_count: usize, security: Security) -> Vec<RedisNode> {
    // With replicas, fail over quickly. Without, a slow node must not be marked as failed.
    let node_timeout_ms = if replica_count > 0 { 2_000 } else { 60_000 };
    let config = format!(
        "cluster-enabled yes\ncluster-node-timeout {node_timeout_ms}\n\
         repl-diskless-sync-delay 0\ncluster-replica-validity-factor 0"
    );
    let node_count = SHARD_COUNT * (1 + replica_count);
    let nodes = join_all((0..node_count).map(|_| RedisNode::start(&[], &config, security))).await;
    for (index, node) in nodes.iter().enumerate() {
        node.run_command::<()>(&format!("CLUSTER SET-CONFIG-EPOCH {}", index + 1)).await;
    }
    for (shard, node) in nodes[..SHARD_COUNT].iter().enumerate() {
        let first_slot = SLOT_COUNT * shard / SHARD_COUNT;
        let last_slot = SLOT_COUNT * (shard + 1) / SHARD_COUNT - 1;
        node.run_command::<()>(&format!("CLUSTER ADDSLOTSRANGE {first_slot} {last_slot}")).await;
    }
    for (index, node) in nodes.iter().enumerate() {
        for peer in &nodes[..index] {
            let (port, bus_port) = (peer.port.number, peer.cluster_bus_port.number);
            node.run_command::<()>(&format!("CLUSTER MEET 127.0.0.1 {port} {bus_port}")).await;
        }
    }
    for node in &nodes {
        node.wait_for_matches("CLUSTER INFO", "cluster_state:ok", 1).await;
    }
    for (index, replica) in nodes.iter().enumerate().skip(SHARD_COUNT) {
        let primary_id: String = nodes[index % SHARD_COUNT].run_command("CLUSTER MYID").await;
        replica.run_command::<()>(&format!("CLUSTER REPLICATE {primary_id}")).await;
    }
    for replica in &nodes[SHARD_COUNT..] {
        replica.wait_for_matches("INFO replication", "master_link_status:up", 1).await;
    }
    for node in &nodes {
        node.wait_for_matches("CLUSTER NODES", "slave", SHARD_COUNT * replica_count).await;
    }
    nodes
}
