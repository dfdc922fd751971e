//! Writes a note, whose content the asker cannot read.

use chat_rounds_schema::scripts::messages::SendNote;

use super::{batch_quota::precharge_batch, receipts::render_receipt};
use crate::{
    Result,
    auth::Permission,
    db::{
        idempotency::{compute_note_digest, derive_note_key},
        stored_event::EventPayload,
    },
    model::{AppData, ConversationId, CreateNoteRequest, MessageReceipt},
    service::{RequestContext, transaction::run_transaction},
};

pub async fn send_note(
    context: RequestContext<'_>,
    conversation_id: &ConversationId,
    request: CreateNoteRequest,
) -> Result<MessageReceipt> {
    if request.author.is_some() {
        context.principal.require(Permission::Manage, "`author`")?;
    }
    let is_admin = context.principal.has_permission(Permission::Manage);
    request.validate(is_admin)?;

    let (id, author, body) = (&*request.id, request.author.as_deref(), &*request.body);
    let data = request.data.as_ref().map(AppData::as_str);
    let canonical_data = request.data.as_ref().map(AppData::to_canonical_json).unwrap_or_default();
    let content = context.encode_content(EventPayload::Note { id, author, body, data });
    let batch_charge = precharge_batch(context, &[&content]).await?;
    let script = SendNote {
        idempotency_key: derive_note_key((!is_admin).then_some(context.user_id), id),
        digest: compute_note_digest(id, author.unwrap_or_default(), body, &canonical_data),
        batch_charge,
        content,
    };
    let reply = run_transaction(context, conversation_id, &script).await?;
    Ok(render_receipt(request.id, &reply.receipt, reply.is_duplicate))
}
