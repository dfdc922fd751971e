//! The Redis client. Each test chooses its own kind of Redis, whatever `TEST_REDIS` is.

mod cluster;
mod fencing;
mod retry;
mod scripts;
mod tls;
