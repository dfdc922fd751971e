//! Deletes a file that no message attached in time.

use chat_rounds_schema::{keys::KeyScope, scripts::deletion_queue::ExpireUpload};

use crate::{Result, service::RequestContext};

/// Fires a `Timer::Upload`.
pub async fn expire_upload(
    context: RequestContext<'_>,
    conversation_id: &str,
    file_id: &str,
    object_key: &str,
) -> Result<()> {
    let script = ExpireUpload {
        conversation_id: conversation_id.into(),
        file_id: file_id.into(),
        object_key: object_key.into(),
    };
    context.run_scoped_script(&script, KeyScope { conversation_id, ..context.key_scope() }).await
}
