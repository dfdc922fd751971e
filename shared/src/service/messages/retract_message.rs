//! Retracts a message, a notice or a note.

use chat_rounds_schema::scripts::messages::RetractMessage;

use super::{receipts::find_retraction_targets, void_round::prepare_void};
use crate::{
    Code, Error, Result,
    db::{
        archive::ARCHIVE_CONSUMER,
        stored_event::{EventContent, EventPayload},
    },
    model::{ConversationId, Event, EventKind, RetractMessageRequest},
    service::{
        RequestContext, feed::get_consumers, history::look_up_event, transaction::Transaction,
    },
};

pub async fn retract_message(
    context: RequestContext<'_>,
    conversation_id: &ConversationId,
    request: RetractMessageRequest,
) -> Result<()> {
    request.validate()?;
    let (seq, expected_time) = match &request.message_id {
        Some(message_id) => resolve_message_id(context, conversation_id, message_id).await?,
        None => (request.seq.map_or(1, |seq| seq.0 as u32), None),
    };
    let round_voided = request.void_round == Some(true);

    // An event's kind and sender never change, so they can be checked before the script runs.
    let lookup = look_up_event(context, conversation_id, seq).await?;
    let is_deleted = lookup.encoded.is_none() && seq <= lookup.state.last_seq;
    let is_trimmed = is_deleted && seq >= lookup.state.erased_seq && lookup.state.is_direct();
    if is_trimmed && get_consumers(context.backend).await?.contains(ARCHIVE_CONSUMER) {
        let detail = "Only the archive holds the event `seq`, so it cannot be retracted.";
        return Err(Error::new(Code::NotFound, detail));
    }
    if is_deleted && !round_voided {
        return Ok(());
    }
    let event = lookup.render_event(conversation_id)?.filter(is_retractable);
    match &event {
        Some(event) => context.principal.authorize_retraction(event)?,
        // The script accepts this only as the retry of an earlier void.
        None if is_deleted => {}
        None => {
            let detail = "`seq` must identify a message, a notice or a note.";
            return Err(Error::new(Code::InvalidRequest, detail));
        }
    }

    let kind = event.as_ref().map(|event| &event.kind);
    let is_note = matches!(kind, Some(EventKind::Note { .. }));
    // The asker sees an event's role but not its actor, so a note's retraction has only the latter.
    let actor = if is_note { Some(context.user_id) } else { context.get_actor() };
    let payload = EventPayload::Retracted { target: seq, round_voided };
    let mut script = RetractMessage {
        seq,
        created_at: expected_time.or(event.as_ref().map(|event| event.at.0)).unwrap_or(0),
        is_message: matches!(kind, Some(EventKind::Message { .. })),
        is_anonymous: is_note,
        void: None,
        content: EventContent { actor, payload }.encode(),
    };
    if round_voided {
        let (state, encoded) = (&lookup.state, lookup.encoded.as_deref());
        script.void = Some(prepare_void(context, conversation_id, state, seq, encoded).await?);
    }
    Transaction::for_state(context, conversation_id, &lookup.state).run(&script).await
}

/// Returns the seq and the time of the only event that `message_id` can mean.
async fn resolve_message_id(
    context: RequestContext<'_>,
    conversation_id: &str,
    message_id: &str,
) -> Result<(u32, Option<u64>)> {
    // This also rejects an outsider, before the response can depend on the id.
    let state = look_up_event(context, conversation_id, 1).await?.state;
    let receipts = find_retraction_targets(context, conversation_id, &state, message_id).await?;
    let detail = match &receipts[..] {
        [receipt] => return Ok((receipt.seq, Some(receipt.created_at))),
        [] => "`message_id` matches nothing that the caller may retract in this conversation.",
        _ => "`message_id` matches several events in this conversation. Specify `seq` instead.",
    };
    Err(Error::new(Code::InvalidRequest, detail))
}

fn is_retractable(event: &Event<'_>) -> bool {
    matches!(
        event.kind,
        EventKind::Message { .. } | EventKind::Notice { .. } | EventKind::Note { .. }
    )
}
