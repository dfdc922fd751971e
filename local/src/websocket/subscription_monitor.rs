//! Closes the sockets that Redis has lost, so that their clients reconnect.
//!
//! After a restore from a snapshot or a lossy failover, no write pushes to a socket that subscribed
//! later. Without this check its client would notice only at its next heartbeat.

use std::{collections::HashSet, time::Duration};

use chat_rounds_shared::service::{
    Backend,
    push::{Subscription, close_unknown_socket, find_lost_subscriptions},
};
use tokio::time::sleep;

use super::transport::LocalTransport;

/// Longer than the push timeout; see [`monitor_subscriptions`].
const CHECK_INTERVAL: Duration = Duration::from_secs(2);

/// Runs until it is dropped. A socket is closed only if two checks in a row miss it, because another
/// process may have removed its record and still be sending it the specific reason.
pub async fn monitor_subscriptions(backend: &Backend, transport: &LocalTransport) {
    let mut previously_lost_ids = HashSet::new();
    loop {
        sleep(CHECK_INTERVAL).await;
        let lost_ids = find_lost_socket_ids(backend, transport).await;
        for socket_id in lost_ids.intersection(&previously_lost_ids) {
            if transport.has_socket(socket_id) {
                close_unknown_socket(backend, socket_id).await;
            }
        }
        previously_lost_ids = lost_ids;
    }
}

async fn find_lost_socket_ids(backend: &Backend, transport: &LocalTransport) -> HashSet<String> {
    let snapshot = transport.list_subscriptions();
    let mut subscriptions: Vec<&Subscription> = snapshot.iter().map(AsRef::as_ref).collect();
    subscriptions.sort_unstable_by_key(|&subscription| &subscription.tenant);
    let groups: Vec<_> =
        subscriptions.chunk_by(|left, right| left.tenant == right.tenant).collect();

    let mut lost_ids = HashSet::new();
    for group in groups {
        // An outage proves nothing about the sockets, and requests and the sweep log it.
        let result = find_lost_subscriptions(backend, &group[0].tenant, group).await;
        lost_ids.extend(result.into_iter().flatten().map(|lost| lost.socket_id.clone()));
    }
    lost_ids
}
