//! Starts the erasure of a user, or reports its status.

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use chat_rounds_schema::{keys::KeyScope, scripts::erasure::RequestErasure};

use crate::{
    Result,
    digest::compute_digest,
    model::{EraseUserResponse, ErasureId, ErasureStatus, UserId},
    service::RequestContext,
};

pub async fn request_erasure(
    context: RequestContext<'_>,
    erasure_id: &ErasureId,
    user_id: &UserId,
) -> Result<EraseUserResponse> {
    let script = RequestErasure {
        // Hashed, because a backend may derive the erasure's id from the user's, and the key stays.
        erasure_key: BASE64_URL_SAFE_NO_PAD.encode(compute_digest::<15>(&[erasure_id.as_bytes()])),
        digest: compute_digest(&[erasure_id.as_bytes(), user_id.as_bytes()]),
        user_id: user_id.to_string(),
    };
    let scope = KeyScope { subject_id: user_id, ..context.key_scope() };
    let progress = context.run_scoped_script(&script, scope).await?;
    let status = if progress.is_done { ErasureStatus::Done } else { ErasureStatus::Pending };
    Ok(EraseUserResponse { status, conversation_count: progress.conversation_count })
}
