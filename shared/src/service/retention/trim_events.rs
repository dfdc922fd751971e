//! Deletes the expired events of a direct conversation that is still active.

use chat_rounds_schema::{keys, records::ConversationState, scripts::retention::TrimEvents};
use tokio::sync::Semaphore;

use super::bounds::PurgeBounds;
use crate::{
    Result,
    db::{
        idempotency::{IdempotencyDigest, derive_message_key, derive_notice_key},
        stored_event::StoredEvent,
    },
    model::{Event, EventKind},
    service::{
        RequestContext,
        files::join_object_members,
        transaction::Transaction,
        visibility::{View, render_event},
    },
};

const BATCH_SIZE: usize = 100;
/// Bounds the memory of the batches that a process holds, each of which can be 6 MB.
static BATCH_PERMITS: Semaphore = Semaphore::const_new(4);

/// Deletes one batch of the events written at or before `cutoff`. Rust reads them first, because
/// their files and idempotency keys are in the content, which is opaque to Lua.
pub(super) async fn trim_events(
    context: RequestContext<'_>,
    conversation_id: &str,
    state: &ConversationState,
    PurgeBounds { cutoff, eviction_cutoff, has_archive, webhook_hold, .. }: PurgeBounds,
) -> Result<u64> {
    let _permit = BATCH_PERMITS.acquire().await;
    let context = context.with_new_deadline();
    let key = context.build_key(keys::EVENTS, conversation_id);
    let oldest_events: Vec<Vec<u8>> =
        context.query(redis::cmd("LRANGE").arg((key, 0, BATCH_SIZE - 1))).await?;
    let mut script = TrimEvents {
        through_seq: 0,
        has_archive,
        webhook_hold,
        eviction_cutoff,
        object_members: String::new(),
        idempotency_keys: Vec::new(),
    };
    for encoded in &oldest_events {
        let stored = StoredEvent::decode(encoded)?;
        if stored.header.created_at as i64 > cutoff || stored.header.seq >= state.last_seq {
            break;
        }
        script.through_seq = stored.header.seq;
        if let Some(event) = render_event(stored, conversation_id, state, View::Privileged)? {
            let files = event.files().iter().map(|file| (file.object_key, file.file));
            script.object_members += &join_object_members(files);
            script.idempotency_keys.extend(derive_idempotency_key(&event));
        }
    }
    Transaction::for_state(context, conversation_id, state).run(&script).await
}

fn derive_idempotency_key(event: &Event<'_>) -> Option<IdempotencyDigest> {
    match event.kind {
        EventKind::Message { id, .. } => Some(derive_message_key(event.from?, id)),
        EventKind::Notice { id, .. } => Some(derive_notice_key(id)),
        _ => None,
    }
}
