//! The HTTP layer around the handlers, which are in `functions/`.
//!
//! - `app`: the state that the handlers of one process share.
//! - `router`: the middleware and fallbacks of every function, with `cors`.
//! - [`routes`]: the macro that registers handlers. `openapi` has the shared components.
//! - `authorization`, `path`, `query` and `body`: the extractors, with `serde_errors`.
//! - `problem`: error responses.
//! - `access_log` and `audit`: the log record of each request.
//! - `invocation`: the metadata that Lambda and API Gateway attach to a request.

mod access_log;
pub(crate) mod app;
mod audit;
mod authorization;
mod body;
mod cors;
pub(crate) mod invocation;
mod openapi;
mod path;
mod problem;
mod query;
mod router;
#[doc(hidden)]
pub mod routes;
mod serde_errors;

pub use self::{
    authorization::{RequireAuditedRead, RequireManage, RequireRead, RequireReadAll, RequireWrite},
    body::{JsonBody, NoFields, parse_json_object},
    openapi::ApiDoc,
    path::{ConversationIdPath, FileIdPath, QueueNamePath},
    problem::Problem,
    query::{NoQuery, Query},
    router::{add_charset, build_router},
};
