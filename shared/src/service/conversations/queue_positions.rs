//! The positions of queued consultations in their queues.

use std::collections::HashMap;

use chat_rounds_schema::{
    layout::Layout,
    records::IndexEntry,
    scripts::conversations::{ConversationDetails, GetQueuePositions, QueuedConsultation},
};

use crate::{Result, service::RequestContext};

/// Returns the position of each of `conversations` that is in a queue, by its index in `ids`. It
/// makes no request if none is.
pub(super) async fn load_queue_positions(
    context: RequestContext<'_>,
    ids: &[&str],
    conversations: &[ConversationDetails],
) -> Result<HashMap<usize, u32>> {
    let (mut indexes, mut consultations) = (Vec::new(), Vec::new());
    for ConversationDetails { index, state, .. } in conversations {
        if state.responder.is_empty() && !state.queue.is_empty() && state.closed_seq == 0 {
            let entry =
                IndexEntry { since: state.waiting_since, conversation_id: ids[*index].into() };
            indexes.push(*index);
            consultations
                .push(QueuedConsultation { queue: state.queue.clone(), entry: entry.pack() });
        }
    }
    if consultations.is_empty() {
        return Ok(HashMap::new());
    }
    let positions = context.run_script(&GetQueuePositions { consultations }).await?;
    Ok(indexes.into_iter().zip(positions).collect())
}
