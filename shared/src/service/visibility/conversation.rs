//! Converts a conversation's stored state to the API's type.

use chat_rounds_schema::{
    constants::{
        ASKER, CLOSE_REASON_ENDED, CLOSE_REASON_EXPIRED, CLOSE_REASON_UNANSWERED, RESPONDER,
    },
    records::ConversationState,
};

use crate::{
    Error, Result,
    db::stored_event::StoredEvent,
    model::{CloseReason, Conversation, ConversationStatus, ParticipantRole, Time},
};

/// `first_event` is the oldest stored event, which has the metadata. With `now`, a consultation
/// that is past its deadline is reported as closed, even if the sweep has not closed it yet.
pub fn render_conversation(
    conversation_id: &str,
    state: &ConversationState,
    first_event: Option<&[u8]>,
    now: Option<u64>,
) -> Result<Conversation> {
    let expires_at = Time::from_nonzero(state.expires_at);
    // As in the scripts, a conversation's time never goes back.
    let is_past = |deadline: &Time| now.is_some_and(|now| deadline.0 <= now.max(state.updated_at));
    let expired_at = expires_at.filter(is_past);
    let expiry_reason = match state.answered_at {
        0 => CloseReason::Unanswered,
        _ => CloseReason::Expired,
    };
    let closed_at = Time::from_nonzero(state.closed_at).or(expired_at);
    let is_open = closed_at.is_none();

    let metadata = StoredEvent::decode_metadata(first_event)?.map(serde_json::from_str);
    let rounds = u32::try_from(state.rounds).ok();
    Ok(Conversation {
        id: conversation_id.into(),
        asker: decode_id(&state.asker).map(Into::into),
        responder: decode_id(&state.responder).map(Into::into),
        queue: decode_id(&state.queue).map(Into::into),
        status: if is_open { ConversationStatus::Open } else { ConversationStatus::Closed },
        rounds,
        rounds_used: state.rounds_used,
        rounds_left: rounds.map(|rounds| rounds.saturating_sub(state.rounds_used)),
        last_seq: state.last_seq,
        metadata: metadata.transpose().map_err(Error::decode)?,
        opened_at: Time(state.opened_at),
        expires_at,
        waiting_on: get_awaited_role(state),
        waiting_since: Time(state.waiting_since.max(state.opened_at)),
        reply_invited: state.reply_invited && is_open,
        answered_at: Time::from_nonzero(state.answered_at),
        closed_at,
        close_reason: decode_close_reason(state.close_reason).or(expired_at.map(|_| expiry_reason)),
        archived: false,
    })
}

/// A stored id is empty where there is none.
pub(super) fn decode_id(stored_id: &str) -> Option<&str> {
    (!stored_id.is_empty()).then_some(stored_id)
}

pub(super) fn decode_role(stored_role: u8) -> Option<ParticipantRole> {
    match stored_role {
        ASKER => Some(ParticipantRole::Asker),
        RESPONDER => Some(ParticipantRole::Responder),
        _ => None,
    }
}

pub(super) fn decode_close_reason(stored_reason: u8) -> Option<CloseReason> {
    match stored_reason {
        CLOSE_REASON_ENDED => Some(CloseReason::Ended),
        CLOSE_REASON_EXPIRED => Some(CloseReason::Expired),
        CLOSE_REASON_UNANSWERED => Some(CloseReason::Unanswered),
        _ => None,
    }
}

/// Returns the role that did not send the last billable message.
pub(super) fn get_awaited_role(state: &ConversationState) -> Option<ParticipantRole> {
    decode_role(state.last_sender_role).map(ParticipantRole::opposite)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn get_close_reason(state: &ConversationState, now: Option<u64>) -> Option<CloseReason> {
        let conversation = render_conversation("order-1", state, None, now).unwrap();
        let is_closed = conversation.status == ConversationStatus::Closed;
        assert_eq!(is_closed, conversation.close_reason.is_some());
        conversation.close_reason
    }

    #[test]
    fn consultation_is_closed_from_its_deadline() {
        let state = ConversationState { expires_at: 1000, ..ConversationState::default() };
        assert_eq!(get_close_reason(&state, Some(999)), None);
        assert_eq!(get_close_reason(&state, Some(1000)), Some(CloseReason::Unanswered));
        assert_eq!(get_close_reason(&state, None), None);

        let answered = ConversationState { answered_at: 500, ..state };
        assert_eq!(get_close_reason(&answered, Some(1000)), Some(CloseReason::Expired));
    }

    #[test]
    fn slow_clock_does_not_reopen_a_consultation() {
        let state = ConversationState { expires_at: 1000, updated_at: 1000, ..Default::default() };
        assert_eq!(get_close_reason(&state, Some(1)), Some(CloseReason::Unanswered));
    }
}
