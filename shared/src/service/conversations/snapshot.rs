//! The response of an operation that changes a conversation.

use chat_rounds_schema::scripts::conversations::ConversationSnapshot;

use crate::{
    Result,
    model::Conversation,
    service::{RequestContext, visibility::render_conversation},
};

pub(in crate::service) fn render_snapshot(
    context: RequestContext<'_>,
    conversation_id: &str,
    snapshot: &ConversationSnapshot,
) -> Result<Conversation> {
    let ConversationSnapshot { state, first_event } = snapshot;
    render_conversation(conversation_id, state, first_event.as_deref(), Some(context.now()))
}
