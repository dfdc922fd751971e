//! Purges a conversation or a user that is past retention.

use chat_rounds_schema::{
    keys,
    members::RetentionMember,
    records::ConversationState,
    scripts::retention::{PurgeConversation, PurgeUser},
};

use super::{bounds::PurgeBounds, trim_events::trim_events};
use crate::{
    Result,
    db::format_v1::parse_last_feed_entry,
    model::ConversationId,
    service::{RequestContext, transaction::Transaction},
};

pub async fn purge_member(
    context: RequestContext<'_>,
    member: &RetentionMember,
    bounds: PurgeBounds,
) -> Result<u64> {
    match member {
        RetentionMember::Conversation { conversation_id } => {
            purge_conversation(context, conversation_id, bounds).await
        }
        RetentionMember::User { user_id } => {
            context
                .act_as(user_id)
                .run_script(&PurgeUser { eviction_cutoff: bounds.eviction_cutoff })
                .await
        }
    }
}

/// Skips a conversation that has an event which a consumer has not processed. A direct conversation
/// with recent events loses only its expired ones.
async fn purge_conversation(
    context: RequestContext<'_>,
    conversation_id: &str,
    bounds: PurgeBounds,
) -> Result<u64> {
    let PurgeBounds { cutoff, eviction_cutoff, consumed_through, has_archive, webhook_hold } =
        bounds;
    let key = context.build_key(keys::STATE, conversation_id);
    let state: Option<ConversationState> = context.query(redis::cmd("GET").arg(key)).await?;
    let state = match state {
        Some(state) if parse_last_feed_entry(&state)? > consumed_through => return Ok(0),
        state => state.unwrap_or_default(),
    };
    // Eviction keeps a direct conversation's state and last event. Without them its next message
    // would start a new incarnation, and the API would no longer serve the earlier history.
    let is_active =
        state.updated_at as i64 > cutoff || eviction_cutoff.is_some() && state.last_seq > 0;
    if conversation_id.starts_with(ConversationId::DIRECT_PREFIX) && is_active {
        return trim_events(context, conversation_id, &state, bounds).await;
    }
    let mut script = PurgeConversation {
        consumed_seq: state.last_seq,
        has_archive,
        webhook_hold,
        eviction_cutoff,
        object_index: 0,
    };
    loop {
        let transaction =
            Transaction::for_state(context.with_new_deadline(), conversation_id, &state);
        let progress = transaction.run(&script).await?;
        match progress.next_object_index {
            Some(object_index) => script.object_index = object_index,
            None => return Ok(progress.is_purged.into()),
        }
    }
}
