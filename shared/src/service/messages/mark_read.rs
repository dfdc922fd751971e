//! Moves a participant's read mark.

use chat_rounds_schema::scripts::messages::MarkRead;

use crate::{
    Result,
    db::stored_event::EventPayload,
    model::{ConversationId, MarkReadRequest, ReadMark},
    service::{RequestContext, transaction::run_transaction},
};

pub async fn mark_read(
    context: RequestContext<'_>,
    conversation_id: &ConversationId,
    request: MarkReadRequest,
) -> Result<ReadMark> {
    let up_to = request.up_to.0;
    let script = MarkRead { up_to, content: context.encode_content(EventPayload::Read { up_to }) };
    let reply = run_transaction(context, conversation_id, &script).await?;
    Ok(ReadMark { unread: reply.unread_count, read_seq: reply.read_seq })
}
