//! Keeps a read from returning a live conversation that an acknowledged erasure of a user has yet to
//! reach. As before a write, the conversation is erased ahead of the sweep.

use chat_rounds_schema::records::ConversationState;
use futures_util::future::try_join_all;

use super::{
    context::RequestContext,
    erasure_backlog::{BacklogEntry, find_backlog_entries},
    transaction::{erase_backlog_conversation, find_erasure_actor},
};
use crate::Result;

/// Erases each of `conversations` that is in a participant's erasure backlog. Returns whether any was
/// in one, in which case the caller must read again, even if a concurrent sweep erased it first.
pub(super) async fn erase_before_read(
    context: RequestContext<'_>,
    conversations: &[(&str, &ConversationState)],
) -> Result<bool> {
    let entries = find_backlog_entries(context, conversations).await?;
    try_join_all(entries.iter().map(|entry| erase_entry(context, entry))).await?;
    Ok(!entries.is_empty())
}

async fn erase_entry(context: RequestContext<'_>, entry: &BacklogEntry<'_>) -> Result<bool> {
    let actor = find_erasure_actor(context, entry.user_id).await?;
    erase_backlog_conversation(context, entry.user_id, entry.conversation_id, actor.as_deref())
        .await
}
