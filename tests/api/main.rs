//! End-to-end tests of the HTTP API on a real Redis. `TEST_REDIS` selects the kind of Redis.
//!
//! Each feature of `shared/src/service` has a directory of the same name. `archive` covers the
//! consumer of the feed that writes to PostgreSQL.

// Features
mod archive;
mod conversations;
mod erasure;
mod events;
mod files;
mod import;
mod messages;
mod outbox;
mod push;
mod recovery;
mod retention;
mod search;
mod tenants;
mod timers;
mod transcripts;

// Layers that all features share
mod auth;
mod db;
mod http;

// Tests that span features
mod model;
mod queues;
mod recipes;

mod common;
