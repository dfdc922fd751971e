//! Access to Redis. Key names and record layouts are in the `chat-rounds-schema` crate.
//!
//! - `client`: sends commands, with timeouts, retries and redirects.
//! - `connection`: the connection settings, and the open connections.
//! - `handshake`: lets a slow handshake outlive the request that started it.
//! - `cluster`: which node owns which hash slot.
//! - `retry`: which errors are retried, and after what delay.
//! - [`scripts`]: the compiled Lua scripts, and their replies.
//! - [`stored_event`]: the encoding of an event.
//! - [`idempotency`]: the keys by which a retried write is recognized.
//! - [`archive`]: the interface to the archive in PostgreSQL.
//! - [`format_v1`]: reads data that was stored in format 1.

pub mod archive;
mod client;
mod cluster;
mod connection;
pub mod format_v1;
mod handshake;
pub mod idempotency;
mod retry;
pub mod scripts;
pub mod stored_event;

pub use self::client::{REDIS_TIMEOUT, RedisClient, decode_reply};
