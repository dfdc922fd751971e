//! Records a file, and returns the presigned URL to which the client uploads it.

use chat_rounds_schema::{
    keys::KeyScope, records::FileRecord, script::Packed, scripts::files::CreateUpload,
};

use crate::{
    Result,
    auth::Permission,
    aws::s3::RequestHost,
    digest::compute_digest,
    model::{ConversationId, CreateUploadRequest, CreateUploadResponse},
    service::RequestContext,
};

pub async fn create_upload(
    context: RequestContext<'_>,
    conversation_id: &ConversationId,
    request: CreateUploadRequest,
    host: &RequestHost,
) -> Result<CreateUploadResponse> {
    let CreateUploadRequest { id: request_id, from, name, content_type, size, sha256 } = request;
    if from.is_some() {
        context.principal.require(Permission::Manage, "`from`")?;
    }
    let bucket = context.backend.require_bucket()?;
    let sender_id = from.as_deref().unwrap_or(context.user_id);
    let context = context.act_as(sender_id);

    // The id is deterministic, so a retry of the file's message is a duplicate even after an erasure.
    let id_parts = [context.tenant(), conversation_id, sender_id, &request_id].map(str::as_bytes);
    let file_id = hex::encode(compute_digest::<16>(&id_parts));
    let digest_parts = [name.as_bytes(), content_type.as_bytes(), &size.to_be_bytes(), &sha256];
    let record = FileRecord {
        message_seq: 0,
        size,
        digest: compute_digest(&digest_parts),
        object_key: bucket.generate_object_key(context.tenant()),
        sender: sender_id.into(),
        name,
        content_type,
    };
    let script = CreateUpload {
        conversation_id: conversation_id.0.clone(),
        file_id: file_id.clone(),
        file: Packed(record),
    };
    let scope = KeyScope { conversation_id, ..context.key_scope() };
    let object_key = context.run_scoped_script(&script, scope).await?;

    let upload = bucket.presign_upload(host, &object_key, size, &sha256, context.now())?;
    Ok(CreateUploadResponse { file: file_id, upload })
}
