//! Closes a consultation.

use chat_rounds_schema::scripts::conversations::CloseConversation;

use super::snapshot::render_snapshot;
use crate::{
    Result,
    db::stored_event::EventPayload,
    model::{Conversation, ConversationId},
    service::{RequestContext, transaction::run_transaction},
};

pub async fn close_conversation(
    context: RequestContext<'_>,
    id: &ConversationId,
) -> Result<Conversation> {
    let script = CloseConversation { content: context.encode_content(EventPayload::Closed) };
    let snapshot = run_transaction(context, id, &script).await?;
    render_snapshot(context, id, &snapshot)
}
