//! The harness and standalone server: the chat-rounds API in one process, with the routers that the Lambda functions serve.
//!
//! - [`cli`]: the `chat-rounds` binary's commands.
//! - `runtime`: starts and stops what AWS would provide: Redis, a bucket, the sweep and webhooks.
//! - [`api`] and [`openapi`]: the functions' routes, and their OpenAPI document.
//! - [`serve`]: the HTTP server.
//! - [`websocket`]: the replacement for API Gateway's WebSocket API.
//! - [`object_store`]: the replacement for S3, on a directory.
//! - `monitoring`: Prometheus metrics and readiness.
//! - `demo`: the demo pages and their token endpoint.
//! - `token`: signs tokens for local use.

mod api;
pub mod cli;
mod demo;
mod error;
mod monitoring;
pub mod object_store;
mod private_files;
mod runtime;
mod server;
mod token;
pub mod websocket;

pub use self::{
    api::{api, openapi},
    server::serve,
};
