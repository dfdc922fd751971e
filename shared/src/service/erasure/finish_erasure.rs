//! Completes an erasure.

use chat_rounds_schema::{
    keys,
    scripts::erasure::{FinishErasure, PostponeErasure},
};

use super::get_erasure::Erasure;
use crate::{
    Result,
    service::{RequestContext, files::has_pending_deletions, push::close_user_sockets},
};

/// Call once the archive has nothing of the user's left. The erasure stays pending while the bucket
/// may hold one of the user's objects, or an upload may recreate one.
pub async fn finish_erasure(context: RequestContext<'_>, erasure: &Erasure) -> Result<()> {
    let (context, erasure_key) = (context.act_as(&erasure.user_id), erasure.key.clone());
    if has_pending_deletions(context).await? {
        return context.run_script(&PostponeErasure { erasure_key }).await;
    }
    let list_key = context.build_key(keys::CONVERSATION_LIST, &erasure.user_id);
    let has_conversations: bool = context.query(redis::cmd("EXISTS").arg(list_key)).await?;
    if !has_conversations {
        close_user_sockets(context.with_new_deadline(), &erasure.user_id).await?;
    }
    context.with_new_deadline().run_script(&FinishErasure { erasure_key }).await
}
