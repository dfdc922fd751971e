//! Chooses the loopback port of a server that the harness manages.

use std::{
    io,
    net::{Ipv4Addr, TcpListener},
    ops::Range,
};

/// Below the ephemeral ports, which the kernel could assign to another socket before the server binds.
pub const REDIS_PORTS: Range<u16> = 10_000..19_000;
/// Disjoint from Redis's, since both ports are chosen before either server binds.
pub const POSTGRES_PORTS: Range<u16> = 19_000..20_000;
const MAX_ATTEMPTS: usize = 100;

pub fn find_free_port(ports: Range<u16>) -> io::Result<u16> {
    let is_free = |port: &u16| TcpListener::bind((Ipv4Addr::LOCALHOST, *port)).is_ok();
    (0..MAX_ATTEMPTS)
        .map(|_| fastrand::u16(ports.clone()))
        .find(is_free)
        .ok_or_else(|| io::Error::other(format!("no port of 127.0.0.1 in {ports:?} is free")))
}
