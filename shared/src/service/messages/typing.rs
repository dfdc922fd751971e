//! Sends a typing indicator to the other participant's sockets.

use chat_rounds_schema::scripts::push::{RecordTyping, TypingRecipient};

use crate::{
    Result,
    model::{ConversationId, Frame},
    service::{context::RequestContext, push::push_to_subscribers, transaction::run_transaction},
};

/// An indicator is stale within seconds, so a failed push schedules no resync.
pub async fn send_typing(
    context: RequestContext<'_>,
    conversation_id: &ConversationId,
) -> Result<()> {
    let recipient = run_transaction(context, conversation_id, &RecordTyping {}).await?;
    if let Some(TypingRecipient { user_id, subscribers }) = recipient {
        let frame =
            Frame::Typing { conversation: conversation_id, from: context.user_id }.to_json();
        push_to_subscribers(context, &user_id, &subscribers, &|_| Some(frame.clone())).await;
    }
    Ok(())
}
