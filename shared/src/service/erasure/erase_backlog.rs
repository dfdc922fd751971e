//! Erases the conversations in a user's erasure backlog from Redis.

use chat_rounds_schema::scripts::erasure::ReadErasureBacklog;
use futures_util::TryStreamExt;

use super::get_erasure::get_erasure;
use crate::{
    Result,
    concurrency::map_concurrently,
    service::{RequestContext, transaction::erase_backlog_conversation},
};

const BATCH_SIZE: usize = 100;
/// For one erasure. The sweep may run many erasures at once.
const CONVERSATION_CONCURRENCY: usize = 8;

/// Fires a `Timer::Erasure`: erases one batch of the backlog, and stops at the first error.
pub async fn run_erasure_batch(context: RequestContext<'_>, erasure_key: &str) -> Result<()> {
    let erasure = get_erasure(context, erasure_key).await?;
    let (user_id, actor) = (&*erasure.user_id, erasure.actor.as_deref());
    let script = ReadErasureBacklog { erasure_key: erasure_key.into(), batch_size: BATCH_SIZE };
    let conversation_ids = context.with_new_deadline().act_as(user_id).run_script(&script).await?;
    let erase = |conversation_id: String| async move {
        erase_backlog_conversation(context.with_new_deadline(), user_id, &conversation_id, actor)
            .await
            .map(drop)
    };
    map_concurrently(conversation_ids, CONVERSATION_CONCURRENCY, erase).try_collect().await
}
