//! The library behind every chat-rounds function.
//!
//! Imports run one way through these layers, from top to bottom:
//!
//! - [`lambda`]: the entry points of the Lambda functions.
//! - [`http`]: the handlers' [`App`] state, extractors, access log, error responses and OpenAPI.
//! - [`service`]: the operations, with one directory for each feature, mirrored in `lua/`.
//! - [`auth`]: token verification, [`Principal`](auth::Principal) and permissions.
//! - [`db`]: the Redis client, script calls and the encoding of stored events.
//! - [`aws`]: SigV4, S3, API Gateway's management API and IAM authentication to Redis.
//! - [`push_transport`]: the trait through which frames reach WebSockets.
//! - [`model`]: the API's request and response types.
//!
//! Any layer may use the utilities: [`Error`], [`Settings`], [`Clock`], [`concurrency`],
//! [`http_client`], [`logging`], [`random`], [`digest`] and `pem`.

pub mod auth;
pub mod aws;
mod clock;
pub mod concurrency;
pub mod db;
pub mod digest;
mod error;
pub mod http;
pub mod http_client;
pub mod lambda;
pub mod logging;
pub mod model;
mod pem;
pub mod push_transport;
pub mod random;
pub mod service;
mod settings;

pub use clock::Clock;
pub use error::{Code, Error, Result};
pub use http::app::App;
pub use settings::{Settings, SettingsError};
