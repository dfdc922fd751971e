//! Assigns a consultation to another responder, or to a queue.

use chat_rounds_schema::scripts::conversations::AssignConversation;

use super::snapshot::render_snapshot;
use crate::{
    Result,
    db::{
        idempotency::derive_assignment_key,
        stored_event::{EventPayload, StoredEvent},
    },
    digest::compute_digest,
    model::{AssignConversationRequest, Conversation, ConversationId},
    service::{RequestContext, history::look_up_event, transaction::Transaction},
};

pub async fn assign_conversation(
    context: RequestContext<'_>,
    id: &ConversationId,
    request: AssignConversationRequest,
) -> Result<Conversation> {
    request.validate()?;
    let responder = request.responder.as_deref().unwrap_or_default();
    let queue = request.queue.as_deref().unwrap_or_default();
    let replaces = request.replaces.as_deref().unwrap_or_default();

    // The `assigned` event repeats the metadata, since the new responder's inbox lacks `opened`.
    let first_event = look_up_event(context, id, 1).await?;
    let metadata = StoredEvent::decode_metadata(first_event.encoded.as_deref())?;
    let script = AssignConversation {
        idempotency_key: derive_assignment_key(&request.id),
        digest: compute_digest(&[responder, queue, replaces].map(str::as_bytes)),
        responder: responder.into(),
        queue: queue.into(),
        replaces: replaces.into(),
        content: context.encode_content(EventPayload::Assigned { metadata }),
    };
    let transaction = Transaction::for_state(context, id, &first_event.state);
    let snapshot = transaction.with_subject(responder).run(&script).await?;
    render_snapshot(context, id, &snapshot)
}
