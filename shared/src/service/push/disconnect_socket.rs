//! Removes a socket that is already closed.

use chat_rounds_schema::scripts::push::Unsubscribe;

use super::session::{create_cleanup_context, delete_session, load_session};
use crate::{
    Result,
    service::{backend::Backend, context::RequestContext},
};

/// Does nothing if the socket has no session.
pub async fn disconnect_socket(backend: &Backend, socket_id: &str) -> Result<()> {
    let Some(session) = load_session(backend, socket_id).await? else { return Ok(()) };
    remove_socket(backend.system_context(&session.tenant), &session.user_id, socket_id).await
}

/// Deletes the socket's session, its record in the user's account and its timer.
pub(super) async fn remove_socket(
    context: RequestContext<'_>,
    user_id: &str,
    socket_id: &str,
) -> Result<()> {
    let context = create_cleanup_context(context, user_id);
    // The script goes last: until it has deleted the timer, the sweep retries after a failure.
    delete_session(context, socket_id).await?;
    context.run_script(&Unsubscribe { socket_id: socket_id.into() }).await
}
