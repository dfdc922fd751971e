//! Erases a conversation.

use chat_rounds_schema::scripts::conversations::EraseConversation;

use crate::{
    Result,
    db::stored_event::encode_erasure_contents,
    model::ConversationId,
    service::{RequestContext, transaction::run_transaction},
};

/// Succeeds even if Redis has no such conversation, since the archive may have one.
pub async fn erase_conversation(context: RequestContext<'_>, id: &ConversationId) -> Result<()> {
    let script = EraseConversation { contents: encode_erasure_contents(context.get_actor()) };
    run_transaction(context, id, &script).await
}
