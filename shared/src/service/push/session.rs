//! Stores the session of a connected socket under the socket's id.
//!
//! That key has no tenant hash tag, so it is in another slot than the tenant's keys, and scripts
//! cannot access it.

use std::time::Duration;

use chat_rounds_schema::{keys::format_socket_session_key, records::SocketSession};
use tokio::time::Instant;

use crate::{
    Result,
    db::REDIS_TIMEOUT,
    service::{backend::Backend, context::RequestContext},
};

/// Redis timeout for a step that a write's response waits for but does not depend on.
const CLEANUP_TIMEOUT: Duration = Duration::from_secs(1);

/// Returns the context in which to update `user_id`'s sockets. Its principal is the system, since
/// the user's own login may have been replaced.
pub(super) fn create_cleanup_context<'a>(
    context: RequestContext<'a>,
    user_id: &'a str,
) -> RequestContext<'a> {
    context.as_system().act_as(user_id).with_timeout(CLEANUP_TIMEOUT)
}

/// Takes no context, because only the session names the tenant.
pub(super) async fn load_session(
    backend: &Backend,
    socket_id: &str,
) -> Result<Option<SocketSession>> {
    let key = format_socket_session_key(socket_id);
    backend.redis.query(redis::cmd("GET").arg(key), Instant::now() + REDIS_TIMEOUT).await
}

pub(super) async fn store_session(
    context: RequestContext<'_>,
    socket_id: &str,
    session: &SocketSession,
) -> Result<()> {
    context.query(redis::cmd("SET").arg(format_socket_session_key(socket_id)).arg(session)).await
}

pub(super) async fn delete_session(context: RequestContext<'_>, socket_id: &str) -> Result<()> {
    context.query(redis::cmd("UNLINK").arg(format_socket_session_key(socket_id))).await
}
