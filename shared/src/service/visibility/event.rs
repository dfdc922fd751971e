//! Converts a stored event to the API's type, masked for its reader.

use chat_rounds_schema::records::{ConversationState, EventHeader};
use serde_json::value::RawValue;

use super::{
    conversation::{decode_close_reason, decode_id, decode_role, get_awaited_role},
    view::View,
};
use crate::{
    Error, Result,
    db::stored_event::{EventContent, EventPayload, StoredAttachment, StoredEvent},
    model::{
        Attachment, CloseReason, ContentFields, Event, EventKind, MessageContent, ParticipantRole,
        Time,
    },
};

/// Returns `None` for a kind that this version does not know.
///
/// A stored event has roles and no user ids. They are resolved here from `state`, so a reassignment
/// rewrites no event, and erasing a user's id from the state removes it from every event.
pub fn render_event<'a>(
    event: StoredEvent<'a>,
    conversation_id: &'a str,
    state: &'a ConversationState,
    view: View,
) -> Result<Option<Event<'a>>> {
    let StoredEvent { header, content: EventContent { actor, payload } } = event;
    let is_privileged = view == View::Privileged;
    let asker = decode_id(&state.asker);
    let responder = decode_id(state.get_responder_at(header.seq));
    let queue = decode_id(state.get_queue_at(header.seq));
    let is_masked_note = matches!(payload, EventPayload::Note { .. }) && !view.can_read_notes();
    let (from, to) = match decode_role(header.role).filter(|_| !is_masked_note) {
        Some(ParticipantRole::Asker) => (asker, responder),
        Some(ParticipantRole::Responder) => (responder, asker),
        None => (None, asker),
    };
    let render_content = |body, data, files: Vec<StoredAttachment<'a>>| -> Result<_> {
        let files = files.into_iter().map(render_attachment).collect();
        let original = ContentFields { body, data: parse_json(data)?, files };
        Ok(MessageContent::new(original, header.is_retracted, is_privileged))
    };

    let kind = match payload {
        EventPayload::Opened { metadata } => {
            EventKind::Opened { asker, responder, queue, metadata: parse_json(metadata)? }
        }
        EventPayload::Message { id, r#type, body, data, free, replaces, files } => {
            let (r#type, content) = (r#type.unwrap_or("text"), render_content(body, data, files)?);
            EventKind::Message { to, id, r#type, content, free, replaces }
        }
        EventPayload::Granted { id, rounds, extend_seconds } => {
            EventKind::Granted { id, rounds, extend_seconds }
        }
        EventPayload::Read { up_to } => EventKind::Read { up_to },
        // Only a void changes these fields of the state after closing, and the event omits those.
        EventPayload::Closed => EventKind::Closed {
            reason: decode_close_reason(state.close_reason).unwrap_or(CloseReason::Ended),
            answered: state.answered_at > 0 || state.late_void_count > 0,
            rounds_used: state.rounds_used + state.late_void_count,
            waiting_on: get_awaited_role(state),
        },
        EventPayload::Erased => EventKind::Erased,
        EventPayload::Assigned { metadata } => EventKind::Assigned {
            asker,
            responder,
            queue,
            replaces: decode_id(state.get_responder_at(header.seq - 1)),
            metadata: parse_json(metadata)?,
        },
        EventPayload::Retracted { target, round_voided } => {
            EventKind::Retracted { target, round_voided }
        }
        EventPayload::Notice { id, author, body, data, files } => {
            EventKind::Notice { id, author, content: render_content(body, data, files)? }
        }
        EventPayload::Expiring => EventKind::Expiring,
        EventPayload::Note { .. } if is_masked_note => EventKind::Note {
            id: None,
            author: None,
            content: render_content("", None, Vec::new())?,
        },
        EventPayload::Note { id, author, body, data } => EventKind::Note {
            id: Some(id),
            author,
            content: render_content(body, data, Vec::new())?,
        },
        EventPayload::Unknown => return Ok(None),
    };
    Ok(Some(Event {
        conversation: conversation_id,
        seq: header.seq,
        kind,
        at: Time(header.created_at),
        from,
        rounds_left: header.rounds_left.try_into().ok(),
        expires_at: Time::from_nonzero(header.expires_at),
        reply_invited: header.reply_invited,
        spent_round: header.spent_round,
        actor: actor.filter(|_| is_privileged),
    }))
}

/// Reconstructs the erased `assigned` event `seq`, without its actor and metadata.
pub fn render_erased_assignment<'a>(
    seq: u32,
    created_at: u64,
    conversation_id: &'a str,
    state: &'a ConversationState,
) -> Result<Option<Event<'a>>> {
    let event = StoredEvent {
        header: EventHeader { seq, created_at, rounds_left: -1, ..EventHeader::default() },
        content: EventContent { actor: None, payload: EventPayload::Assigned { metadata: None } },
    };
    render_event(event, conversation_id, state, View::Participant)
}

fn render_attachment(attachment: StoredAttachment<'_>) -> Attachment<'_> {
    let StoredAttachment { file_id, name, content_type, size, object_key } = attachment;
    Attachment { file: file_id, name, content_type, size, object_key }
}

fn parse_json(text: Option<&str>) -> Result<Option<&RawValue>> {
    text.map(serde_json::from_str).transpose().map_err(Error::decode)
}

#[cfg(test)]
mod tests {
    use chat_rounds_schema::{constants::RESPONDER, layout::List, records::AssignmentRecord};
    use serde_json::{Value, json};

    use super::*;

    /// Renders a retracted message that an admin sent for `nurse`, whom `doctor` later replaced.
    fn render_retracted_message(view: View) -> Value {
        let nurse = AssignmentRecord { end_seq: 4, responder: "nurse".into(), queue: "".into() };
        let state = ConversationState {
            asker: "patient".into(),
            responder: "doctor".into(),
            past_assignments: List(vec![nurse]),
            ..ConversationState::default()
        };
        let header =
            EventHeader { seq: 3, role: RESPONDER, is_retracted: true, ..Default::default() };
        let payload = EventPayload::Message {
            id: "m1",
            r#type: None,
            body: "500 mg",
            data: Some(r#"{"dose":500}"#),
            free: false,
            replaces: None,
            files: Vec::new(),
        };
        let event = StoredEvent { header, content: EventContent { actor: Some("admin"), payload } };
        json!(render_event(event, "order-1", &state, view).unwrap())
    }

    #[test]
    fn participant_sees_neither_retracted_content_nor_actor() {
        let event = render_retracted_message(View::Participant);
        assert_eq!(event["retracted"], true);
        let text = event.to_string();
        assert!(!text.contains("500") && !text.contains("admin"), "{text}");
    }

    #[test]
    fn privileged_reader_sees_original_and_actor() {
        let event = render_retracted_message(View::Privileged);
        assert_eq!(event["body"], "");
        assert_eq!(event["original"]["body"], "500 mg");
        assert_eq!(event["actor"], "admin");
    }

    #[test]
    fn reassignment_does_not_change_the_sender() {
        let event = render_retracted_message(View::Participant);
        assert_eq!([&event["from"], &event["to"]], ["nurse", "patient"]);
    }
}
