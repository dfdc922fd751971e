//! A TCP proxy that counts round trips and injects network faults.
//!
//! It uses threads, because Tokio's timers are too coarse for a latency of one millisecond.

use std::io::{Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use crate::{Env, Port};

pub struct Proxy {
    pub address: SocketAddr,
    upstream_address: String,
    state: Arc<Mutex<ProxyState>>,
}

#[derive(Default)]
struct ProxyState {
    connections: Vec<Connection>,
    round_trip_count: usize,
    latency: Duration,
    handshake_delay: Duration,
    drop_reply_pattern: Option<Vec<u8>>,
    dropped_reply_count: usize,
    hold_request_pattern: Option<Vec<u8>>,
    held_request: Option<Vec<u8>>,
    is_unreachable: bool,
    is_stopped: bool,
}

#[derive(Default)]
struct Connection {
    /// `None` once the connection has closed.
    client: Option<TcpStream>,
    is_awaiting_reply: bool,
    drops_next_reply: bool,
    is_blackholed: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Direction {
    Request,
    Reply,
}

impl Proxy {
    pub fn start(upstream: &Port) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap();
        let proxy = Self { address, upstream_address: upstream.address(), state: Arc::default() };
        let (upstream_address, state) = (proxy.upstream_address.clone(), proxy.state.clone());
        std::thread::spawn(move || {
            for client in listener.incoming().flatten() {
                if state.lock().unwrap().is_stopped {
                    break;
                }
                if let Ok(server) = TcpStream::connect(&upstream_address) {
                    spawn_forwarders(client, server, &state);
                }
            }
        });
        proxy
    }

    /// Replaces the upstream address with the proxy's in every value of `env`.
    pub fn configure_env(&self, mut env: Env) -> Env {
        for value in env.0.values_mut() {
            *value = value.replace(&self.upstream_address, &self.address.to_string());
        }
        env
    }

    /// A round trip begins with a client's first write, and with each write that follows a reply.
    pub fn round_trip_count(&self) -> usize {
        self.lock_state().round_trip_count
    }

    /// Includes connections that have closed.
    pub fn connection_count(&self) -> usize {
        self.lock_state().connections.len()
    }

    /// Adds `latency` to every round trip.
    pub fn set_latency(&self, latency: Duration) {
        self.lock_state().latency = latency;
    }

    /// Adds `delay` to the first round trip of each new connection.
    pub fn set_handshake_delay(&self, delay: Duration) {
        self.lock_state().handshake_delay = delay;
    }

    /// Forwards the next request that contains `text`, then closes its connection instead of
    /// forwarding the reply.
    pub fn drop_reply_to(&self, text: &str) {
        self.lock_state().drop_reply_pattern = Some(text.into());
    }

    pub fn dropped_reply_count(&self) -> usize {
        self.lock_state().dropped_reply_count
    }

    /// Holds the next request that contains `text` until [`Self::release_held_request`], and
    /// blackholes its connection.
    pub fn hold_request_containing(&self, text: &str) {
        self.lock_state().hold_request_pattern = Some(text.into());
    }

    pub fn has_held_request(&self) -> bool {
        self.lock_state().held_request.is_some()
    }

    /// Delivers the held request and waits until Redis has run it. Returns false if none is held.
    pub fn release_held_request(&self) -> bool {
        let Some(request) = self.lock_state().held_request.take() else { return false };
        let mut server = TcpStream::connect(&self.upstream_address).unwrap();
        server.write_all(&request).unwrap();
        server.shutdown(Shutdown::Write).unwrap();
        // Redis closes the connection once it has read to the end.
        let _ = server.read_to_end(&mut Vec::new());
        true
    }

    /// Closes every connection, visibly to both peers.
    pub fn close_connections(&self) {
        let state = self.lock_state();
        for client in state.connections.iter().filter_map(|connection| connection.client.as_ref()) {
            let _ = client.shutdown(Shutdown::Both);
        }
    }

    /// Discards all further traffic on the open connections, without closing them.
    pub fn blackhole_connections(&self) {
        for connection in &mut self.lock_state().connections {
            connection.is_blackholed = true;
        }
    }

    /// While `is_unreachable` is true, both open and new connections are blackholed.
    pub fn set_unreachable(&self, is_unreachable: bool) {
        self.lock_state().is_unreachable = is_unreachable;
        if is_unreachable {
            self.blackhole_connections();
        }
    }

    fn lock_state(&self) -> MutexGuard<'_, ProxyState> {
        self.state.lock().unwrap()
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.lock_state().is_stopped = true;
        self.close_connections();
        // Unblocks the thread in `accept`.
        let _ = TcpStream::connect(self.address);
    }
}

/// Registers a connection and starts one thread for each direction.
fn spawn_forwarders(client: TcpStream, server: TcpStream, shared_state: &Arc<Mutex<ProxyState>>) {
    let mut state = shared_state.lock().unwrap();
    let (index, is_blackholed) = (state.connections.len(), state.is_unreachable);
    let connection =
        Connection { client: client.try_clone().ok(), is_blackholed, ..Connection::default() };
    state.connections.push(connection);
    for (source, target, direction) in
        [(&client, &server, Direction::Request), (&server, &client, Direction::Reply)]
    {
        let (source, target) = (source.try_clone().unwrap(), target.try_clone().unwrap());
        let shared_state = shared_state.clone();
        std::thread::spawn(move || {
            let _ = forward_bytes(&source, &target, direction, index, &shared_state);
            let _ = target.shutdown(Shutdown::Both);
            shared_state.lock().unwrap().connections[index].client = None;
        });
    }
}

fn forward_bytes(
    mut source: &TcpStream,
    mut target: &TcpStream,
    direction: Direction,
    connection_index: usize,
    shared_state: &Mutex<ProxyState>,
) -> std::io::Result<()> {
    target.set_nodelay(true)?;
    if direction == Direction::Reply {
        let delay = shared_state.lock().unwrap().handshake_delay;
        std::thread::sleep(delay);
    }
    let mut buffer = vec![0; 65_536];
    loop {
        let length = source.read(&mut buffer)?;
        let bytes = &buffer[..length];
        let mut guard = shared_state.lock().unwrap();
        let state = &mut *guard;
        let connection = &mut state.connections[connection_index];
        let mut delay = Duration::ZERO;
        if bytes.is_empty() {
            return Ok(());
        } else if connection.is_blackholed {
            continue;
        } else if direction == Direction::Request {
            if !connection.is_awaiting_reply {
                state.round_trip_count += 1;
                delay = state.latency;
            }
            let matches =
                |pattern: &mut Vec<u8>| bytes.windows(pattern.len()).any(|part| part == pattern);
            if state.hold_request_pattern.take_if(matches).is_some() {
                connection.is_blackholed = true;
                state.held_request = Some(bytes.into());
                continue;
            }
            connection.drops_next_reply |= state.drop_reply_pattern.take_if(matches).is_some();
        } else if connection.drops_next_reply {
            state.dropped_reply_count += 1;
            return Ok(());
        }
        connection.is_awaiting_reply = direction == Direction::Request;
        drop(guard);
        std::thread::sleep(delay);
        target.write_all(bytes)?;
    }
}
