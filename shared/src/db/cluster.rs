//! Redis Cluster routing. The owner of each hash slot is learned from replies, and forgotten when
//! that node fails. A standalone server is treated as a cluster that never redirects.
//!
//! The redis crate's cluster client authenticates to every node before its first command, which
//! would take most of a cold start. Each command here uses one slot, so following `MOVED` suffices.

use std::{
    collections::{HashMap, VecDeque},
    sync::Arc,
};

use redis::{Arg, Cmd, ConnectionAddr, RedisError, cluster_routing::Slot};

pub(super) type Node = Arc<ConnectionAddr>;

pub(super) struct SlotMap {
    owners: HashMap<Slot, Node>,
    /// Every known node, with the one that replied last at the front. Never empty.
    nodes: VecDeque<Node>,
}

/// A command's hash slot, and the node to which it is sent.
pub(super) struct Route {
    slot: Slot,
    pub node: Node,
}

impl SlotMap {
    pub fn new(endpoint: ConnectionAddr) -> Self {
        Self { owners: HashMap::new(), nodes: [Arc::new(endpoint)].into() }
    }

    /// The node for slots whose owner is unknown.
    pub fn default_node(&self) -> Node {
        self.nodes[0].clone()
    }

    pub fn route_command(&self, command: &Cmd) -> Route {
        let slot = Slot::for_key(find_first_key(command).unwrap_or_default());
        Route { slot, node: self.owners.get(&slot).cloned().unwrap_or_else(|| self.default_node()) }
    }

    /// Records that the node of `route` served its slot.
    pub fn record_owner(&mut self, route: Route) {
        self.nodes.retain(|node| *node != route.node);
        self.nodes.push_front(route.node.clone());
        self.owners.insert(route.slot, route.node);
    }

    /// Forgets the slots of `failed_node`. It may be down, so the next command goes to another
    /// node, which redirects to the current owner.
    pub fn invalidate_node(&mut self, failed_node: &Node) {
        self.owners.retain(|_, owner| owner != failed_node);
        if self.nodes[0] == *failed_node {
            self.nodes.rotate_left(1);
        }
    }
}

impl Route {
    /// If `error` is a valid `MOVED`, switches to the node that it names and returns true.
    pub fn follow_redirect(&mut self, error: &RedisError) -> bool {
        let redirect = error.redirect_node().filter(|_| error.code() == Some("MOVED"));
        let node = redirect.and_then(|(address, _)| resolve_redirect(&self.node, address));
        node.map(|node| self.node = Arc::new(node)).is_some()
    }
}

/// Returns the node at `address` (`HOST:PORT`), with the TLS settings of `origin`. An empty host
/// means the host of `origin`.
fn resolve_redirect(origin: &ConnectionAddr, address: &str) -> Option<ConnectionAddr> {
    let (new_host, new_port) = address.rsplit_once(':')?;
    let mut node = origin.clone();
    let (ConnectionAddr::Tcp(host, port) | ConnectionAddr::TcpTls { host, port, .. }) = &mut node
    else {
        return None;
    };
    *port = new_port.parse().ok()?;
    if !new_host.is_empty() {
        *host = new_host.into();
    }
    Some(node)
}

fn find_first_key(command: &Cmd) -> Option<&[u8]> {
    let mut arguments = iterate_arguments(command);
    match arguments.next()? {
        b"EVALSHA" => arguments.nth(2),
        b"XREAD" => arguments.skip_while(|argument| *argument != b"STREAMS").nth(1),
        _ => arguments.next(),
    }
}

/// Yields the command's name and then its arguments.
pub(super) fn iterate_arguments(command: &Cmd) -> impl Iterator<Item = &[u8]> {
    command.args_iter().filter_map(|argument| match argument {
        Arg::Simple(bytes) => Some(bytes),
        _ => None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn build_address(host: &str, port: u16) -> ConnectionAddr {
        ConnectionAddr::Tcp(host.into(), port)
    }

    fn build_command(line: &str) -> Cmd {
        let mut command = Cmd::new();
        command.arg(line.split(' ').collect::<Vec<_>>());
        command
    }

    fn parse_error(line: &str) -> RedisError {
        let reply = redis::parse_redis_value(format!("-{line}\r\n").as_bytes()).unwrap();
        reply.extract_error().unwrap_err()
    }

    /// Returns a map that knows `seed:1`, and that `owner:2` has the slot of `{a}`.
    fn build_redirected_map() -> SlotMap {
        let mut slot_map = SlotMap::new(build_address("seed", 1));
        let mut route = slot_map.route_command(&build_command("GET {a}"));
        assert!(route.follow_redirect(&parse_error("MOVED 15495 owner:2")));
        slot_map.record_owner(route);
        slot_map
    }

    #[test]
    fn first_key_is_found_in_each_command_form() {
        for line in ["HGET key field", "EVALSHA sha 2 key other", "XREAD BLOCK 5 STREAMS key 0-0"] {
            assert_eq!(find_first_key(&build_command(line)), Some(&b"key"[..]), "{line}");
        }
        assert_eq!(find_first_key(&build_command("PING")), None);
    }

    #[test]
    fn recorded_owner_serves_every_key_of_its_slot() {
        let mut slot_map = build_redirected_map();
        let slot = Slot::for_key("{b}");
        slot_map.record_owner(Route { slot, node: Arc::new(build_address("seed", 1)) });

        let find_node = |line| slot_map.route_command(&build_command(line)).node;
        assert_eq!(*find_node("GET cr:{a}:feed"), build_address("owner", 2));
        assert_eq!(*find_node("GET cr:{b}:feed"), build_address("seed", 1));
    }

    #[test]
    fn invalidated_node_is_replaced_by_another_known_node() {
        let mut slot_map = build_redirected_map();
        slot_map.invalidate_node(&Arc::new(build_address("owner", 2)));
        let route = slot_map.route_command(&build_command("GET {a}"));
        assert_eq!(*route.node, build_address("seed", 1));
    }

    #[test]
    fn only_valid_moved_is_followed() {
        let slot_map = SlotMap::new(build_address("seed", 1));
        for line in ["ASK 1 other:2", "MOVED 1 other", "MOVED 1 other:port", "ERR other:2"] {
            let mut route = slot_map.route_command(&build_command("GET a"));
            assert!(!route.follow_redirect(&parse_error(line)), "{line}");
            assert_eq!(*route.node, build_address("seed", 1));
        }
    }

    #[test]
    fn redirect_keeps_tls_and_defaults_to_the_same_host() {
        let build_tls_address = |host: &str, port| ConnectionAddr::TcpTls {
            host: host.into(),
            port,
            insecure: false,
            tls_params: None,
        };
        let origin = build_tls_address("seed", 1);
        assert_eq!(resolve_redirect(&origin, ":2"), Some(build_tls_address("seed", 2)));
        assert_eq!(resolve_redirect(&origin, "::1:2"), Some(build_tls_address("::1", 2)));
    }
}
