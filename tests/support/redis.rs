//! A real Redis for one test: a single server or a cluster.

use std::collections::BTreeSet;

use futures_util::future::{join_all, select_ok};

use crate::redis_cluster::{acquire_cluster, release_nodes};
use crate::redis_node::Security;
use crate::{Env, JWT_SECRET, RedisNode, wait_until};

/// Starts empty, and no other test uses it until it is dropped. Dereferences to its first node.
pub struct Redis {
    /// In a cluster, the three primaries followed by their replicas.
    pub nodes: Vec<RedisNode>,
}

impl Redis {
    /// Starts the configuration that `TEST_REDIS` selects.
    pub async fn start() -> Self {
        match std::env::var("TEST_REDIS").as_deref() {
            Ok("plain" | "") | Err(_) => Self::plain().await,
            Ok("deployed") => Self::deployed().await,
            Ok(other) => panic!("TEST_REDIS must be `plain` or `deployed`, not `{other}`"),
        }
    }

    /// One server with no TLS, authentication or persistence.
    pub async fn plain() -> Self {
        Self::with_config("").await
    }

    /// One server that retains every acknowledged write across `kill` and `restart`.
    pub async fn durable() -> Self {
        Self::with_config("appendonly yes\nappendfsync always").await
    }

    /// One server with `extra_config` appended to its `redis.conf`.
    pub async fn with_config(extra_config: &str) -> Self {
        Self::with_launcher(&[], extra_config).await
    }

    /// Like [`Self::with_config`], under the command prefix `launcher`, such as a profiler.
    pub async fn with_launcher(launcher: &[&str], extra_config: &str) -> Self {
        Self { nodes: vec![RedisNode::start(launcher, extra_config, Security::Disabled).await] }
    }

    /// One server that requires TLS. The API's user has exactly the ACL of `template.yaml`.
    pub async fn tls() -> Self {
        Self { nodes: vec![RedisNode::start(&[], "", Security::TlsAndAcl).await] }
    }

    /// Three shards with `replica_count` replicas each, and no TLS.
    pub async fn cluster(replica_count: usize) -> Self {
        Self { nodes: acquire_cluster(replica_count, Security::Disabled).await }
    }

    /// Three shards, with the TLS and the ACL of [`Self::tls`].
    pub async fn deployed() -> Self {
        Self { nodes: acquire_cluster(0, Security::TlsAndAcl).await }
    }

    /// Returns the minimal settings for an API server: this Redis, and `JWT_SECRET`.
    pub fn env(&self) -> Env {
        self.configure_env(Env::default().with("JWT_SECRET", JWT_SECRET))
    }

    /// Returns the primary that serves `key`, such as `cr:{default}:tenant`.
    pub async fn find_node(&self, key: &str) -> &RedisNode {
        // Concurrently, because a suspended node never replies.
        let probes = self.nodes.iter().map(|node| {
            Box::pin(
                async move { node.try_run_command::<bool>(&["EXISTS", key]).await.map(|_| node) },
            )
        });
        let result = select_ok(probes).await;
        result.unwrap_or_else(|_| panic!("no running node serves the key {key}")).0
    }

    /// Lists the keys of all nodes, sorted.
    pub async fn list_keys(&self) -> Vec<String> {
        let queries = self.nodes.iter().map(|node| node.run_command::<Vec<Vec<u8>>>("KEYS *"));
        let keys = join_all(queries).await.into_iter().flatten().map(String::from_utf8_lossy_owned);
        keys.collect::<BTreeSet<_>>().into_iter().collect()
    }

    /// Returns whether any key or value on any node contains `text`.
    pub async fn contains_text(&self, text: &str) -> bool {
        let snapshots = join_all(self.nodes.iter().map(RedisNode::take_snapshot)).await;
        snapshots.iter().any(|snapshot| String::from_utf8_lossy(snapshot).contains(text))
    }

    pub async fn run_on_all_nodes(&self, command: &str) {
        join_all(self.nodes.iter().map(|node| node.run_command::<()>(command))).await;
    }

    /// Waits until exactly `count` clients are blocked. Each waiting poll blocks one, in `XREAD`.
    pub async fn wait_for_blocked_clients(&self, count: usize) {
        wait_until(&format!("{count} clients are blocked"), async || {
            let queries = self.nodes.iter().map(|node| node.get_info_field("blocked_clients"));
            (join_all(queries).await.iter().sum::<u64>() == count as u64).then_some(())
        })
        .await;
    }
}

impl Drop for Redis {
    fn drop(&mut self) {
        release_nodes(std::mem::take(&mut self.nodes));
    }
}

impl std::ops::Deref for Redis {
    type Target = RedisNode;

    fn deref(&self) -> &RedisNode {
        &self.nodes[0]
    }
}

impl std::ops::DerefMut for Redis {
    fn deref_mut(&mut self) -> &mut RedisNode {
        &mut self.nodes[0]
    }
}
