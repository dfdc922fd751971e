//! Fixtures and assertions for the end-to-end tests and the benchmarks.
//!
//! Every server listens on loopback. It stops when its fixture is dropped or, if tests share it,
//! when the test process exits. Most tests begin with [`TestApp::start`].
//!
//! | Purpose | Items |
//! |---|---|
//! | The API under test | [`TestApp`], [`TestServer`] (in process, with a [`TestClock`]), [`Harness`] (the binary), [`Env`] |
//! | Clients | [`User`], [`TestUsers`], [`TestResponse`], [`TestSocket`], [`TestFile`] |
//! | Data stores | [`Redis`], [`RedisNode`], [`Postgres`], [`Bucket`] |
//! | AWS mocks | [`Function`] (the Lambda Runtime API), [`Gateway`], [`SocketGateway`] |
//! | Other mocks | [`JwksServer`], [`SigningKey`], [`WebhookReceiver`], [`MockServer`], [`TlsTerminator`], [`ForwardProxy`] |
//! | Fault injection | [`Proxy`] |
//! | Expected results | [`RoundsModel`], [`ROUTING_TABLE`] |
//! | Utilities | [`Process`], [`Port`], [`Certificates`], [`wait_until`] |
//!
//! | Environment variable | Effect |
//! |---|---|
//! | `TEST_REDIS` | What [`Redis::start`] starts: `plain` (the default), or `deployed` for a cluster with TLS and the ACL of `template.yaml` |
//! | `TEST_REDIS_SERVER` | The server binary to run instead of `redis-server` |
//! | `TEST_MINIO_SERVER` | A MinIO binary to run instead of the harness's object store |
//! | `CHAT_ROUNDS_UNOPTIMIZED_LUA` | `1` runs the unoptimised scripts, in this process and in its children |
//! | `TEST_BIN_DIR` | The directory of the built `chat-rounds` and function binaries |

mod bucket;
mod certificates;
mod env;
mod files;
mod function;
mod gateway;
mod https;
mod identity;
mod mock_server;
mod paths;
mod pgbouncer;
mod port;
mod postgres;
mod process;
mod proxy;
mod redis;
mod redis_cluster;
mod redis_node;
mod response;
mod rounds_model;
mod routes;
mod server;
mod sigv4;
mod socket;
mod socket_gateway;
mod test_app;
mod user;
mod user_operations;
mod wait;
mod webhook_receiver;

pub use bucket::Bucket;
pub use certificates::{Certificates, run_openssl};
pub use env::{Env, JWT_SECRET};
pub use files::{TestFile, download_presigned, upload_presigned};
pub use function::Function;
pub use gateway::{Gateway, GatewayOptions, build_http_event};
pub use https::{ForwardProxy, TlsTerminator};
pub use identity::{JwksServer, SigningKey};
pub use mock_server::MockServer;
pub use paths::{get_binary_directory, get_repository_root, list_files};
pub use pgbouncer::PgBouncer;
pub use port::Port;
pub use postgres::Postgres;
pub use process::{Process, create_isolated_command, run_command};
pub use proxy::Proxy;
pub use redis_node::RedisNode;
pub use response::{TestResponse, assert_json_includes, pluck_field};
pub use rounds_model::{Role, RoundsModel};
pub use routes::{Operation, ROUTING_TABLE, find_function};
pub use rustix::process::Signal;
pub use server::{Harness, TestClock, TestServer, format_rfc3339};
pub use sigv4::has_valid_signature;
pub use socket::TestSocket;
pub use socket_gateway::{PushBehavior, SocketGateway, build_socket_request_context};
pub use test_app::{TestApp, TestUsers};
pub use user::{User, sign_token};
pub use wait::wait_until;
pub use webhook_receiver::{ReceivedWebhook, WEBHOOK_SECRET, WebhookReceiver};

pub use self::redis::Redis;
