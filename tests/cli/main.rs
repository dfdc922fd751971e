//! Tests of the `chat-rounds` binary through its command line.

mod check;
mod docker;
mod documents;
mod egress;
mod erasure;
mod exec;
mod files;
mod managed_postgres;
mod managed_redis;
mod migration;
mod monitoring;
mod settings;

mod shutdown;
mod slow_clients;
mod socket_limits;
mod sockets;
mod standalone;
mod startup;
mod support;
mod tokens;
