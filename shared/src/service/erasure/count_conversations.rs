//! Adds the conversations that only the archive held to an erasure's count.

use chat_rounds_schema::scripts::erasure::RaiseErasureCount;

use super::get_erasure::Erasure;
use crate::{Result, service::RequestContext};

pub async fn count_archived_conversations(
    context: RequestContext<'_>,
    erasure: &mut Erasure,
    erased_count: u32,
) -> Result<()> {
    erasure.conversation_count += erased_count;
    let (erasure_key, conversation_count) = (erasure.key.clone(), erasure.conversation_count);
    context.run_script(&RaiseErasureCount { erasure_key, conversation_count }).await
}
