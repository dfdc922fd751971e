//! Writes a notice.

use chat_rounds_schema::scripts::messages::SendNotice;

use super::receipts::render_receipt;
use crate::{
    Result,
    db::{
        idempotency::{compute_note_digest, derive_notice_key},
        stored_event::EventPayload,
    },
    model::{AppData, ConversationId, CreateNoticeRequest, MessageReceipt},
    service::{RequestContext, transaction::run_transaction},
};

pub async fn send_notice(
    context: RequestContext<'_>,
    conversation_id: &ConversationId,
    request: CreateNoticeRequest,
) -> Result<MessageReceipt> {
    request.validate()?;
    let CreateNoticeRequest { id, author, body, data } = &request;
    let canonical_data = data.as_ref().map(AppData::to_canonical_json).unwrap_or_default();
    let data = data.as_ref().map(AppData::as_str);
    let script = SendNotice {
        idempotency_key: derive_notice_key(id),
        digest: compute_note_digest(id, author, body, &canonical_data),
        content: context.encode_content(EventPayload::Notice {
            id,
            author,
            body,
            data,
            files: Vec::new(),
        }),
    };
    let reply = run_transaction(context, conversation_id, &script).await?;
    Ok(render_receipt(request.id, &reply.receipt, reply.is_duplicate))
}
