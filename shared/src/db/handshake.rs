//! Lets a connection's handshake outlive the request that started it.
//!
//! An attempt that times out starts a new handshake, since the first may be stuck on a dead node.
//! If that cancelled the first one, a Redis whose authentication is merely slow could never be
//! reached. So each handshake runs in its own task. One that has lost its request continues, and
//! parks its connection for whichever request next waits for that node.

use std::{collections::HashMap, io, sync::Arc, time::Duration};

use redis::{RedisResult, aio::MultiplexedConnection};
use tokio::{
    sync::{Semaphore, oneshot, watch},
    time::timeout,
};

use super::cluster::Node;

/// How long a handshake continues after its request has stopped waiting.
const DETACHED_TIMEOUT: Duration = Duration::from_secs(10);
/// Bounds the sockets that are open while Redis accepts connections but does not reply.
const MAX_DETACHED_HANDSHAKES: usize = 8;

type Connection = MultiplexedConnection;

pub(super) struct Handshakes {
    /// By `HOST:PORT`.
    nodes: watch::Sender<HashMap<String, NodeState>>,
    detached_permits: Semaphore,
}

#[derive(Default)]
struct NodeState {
    parked_connection: Option<Connection>,
    /// The number of connections that requests have received. A handshake during which it has
    /// changed is not parked: the connection would be surplus, and could be dead by its first use.
    connection_count: u64,
}

impl Handshakes {
    pub fn new() -> Arc<Self> {
        let detached_permits = Semaphore::new(MAX_DETACHED_HANDSHAKES);
        Arc::new(Self { nodes: watch::Sender::default(), detached_permits })
    }

    /// Returns a connection to `node`: from `handshake`, or from a detached one that finishes first.
    pub async fn connect(
        self: &Arc<Self>,
        node: &Node,
        handshake: impl Future<Output = RedisResult<Connection>> + Send + 'static,
    ) -> RedisResult<Connection> {
        let mut changes = self.nodes.subscribe();
        let start_handshake = async {
            let (sender, receiver) = oneshot::channel();
            tokio::spawn(self.clone().run_handshake(node.clone(), handshake, sender));
            receiver
                .await
                .unwrap_or_else(|_| Err(io::Error::from(io::ErrorKind::Interrupted).into()))
        };
        let wait_for_parked = async {
            loop {
                if let Some(connection) =
                    self.update_node(node, |state| state.parked_connection.take())
                {
                    return connection;
                }
                changes.changed().await.expect("`self` owns the sender");
            }
        };
        let connection = tokio::select! {
            // In this order, no handshake is started if a connection is already parked.
            biased;
            connection = wait_for_parked => connection,
            result = start_handshake => result?,
        };
        self.update_node(node, |state| {
            *state =
                NodeState { parked_connection: None, connection_count: state.connection_count + 1 };
        });
        Ok(connection)
    }

    async fn run_handshake(
        self: Arc<Self>,
        node: Node,
        handshake: impl Future<Output = RedisResult<Connection>>,
        mut sender: oneshot::Sender<RedisResult<Connection>>,
    ) {
        let initial_count = self.update_node(&node, |state| state.connection_count);
        let mut handshake = std::pin::pin!(handshake);
        let unclaimed_result = tokio::select! {
            result = &mut handshake => sender.send(result).err(),
            () = sender.closed() => match self.detached_permits.try_acquire() {
                Ok(_permit) => timeout(DETACHED_TIMEOUT, handshake).await.ok(),
                Err(_) => None,
            },
        };
        if let Some(Ok(connection)) = unclaimed_result {
            self.nodes.send_modify(|nodes| {
                let state = nodes.entry(node.to_string()).or_default();
                if state.connection_count == initial_count {
                    state.parked_connection = Some(connection);
                }
            });
        }
    }

    /// Runs `update` without waking the requests that are waiting.
    fn update_node<T>(&self, node: &Node, update: impl FnOnce(&mut NodeState) -> T) -> T {
        let mut output = None;
        self.nodes.send_if_modified(|nodes| {
            output = Some(update(nodes.entry(node.to_string()).or_default()));
            false
        });
        output.expect("`send_if_modified` always calls its closure")
    }
}
