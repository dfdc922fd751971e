//! Rebuilds the fields of a conversation's state that have no column, for a row whose `state` is
//! null. The rules are those by which the scripts maintain these fields.

use chat_rounds_schema::{
    constants::{ASKER, NO_ROLE, RESPONDER},
    records::{AssignmentRecord, ConversationState},
};
use serde::Deserialize;
use serde_json::Value;

use super::event_row::find_role;

/// An event without its content.
#[derive(Deserialize)]
pub struct EventSummary {
    seq: u32,
    at_ms: u64,
    kind: String,
    sender: Option<String>,
    free: Option<bool>,
    reply_invited: bool,
    details: Value,
}

/// `events` are oldest first.
pub fn replay_events(events: &[EventSummary], asker: Option<&str>) -> ConversationState {
    let mut state = ConversationState::default();
    for EventSummary { seq, at_ms, kind, sender, free, reply_invited, details } in events {
        let role = find_role(sender.as_deref(), asker);
        let get_id = |field| details[field].as_str().unwrap_or_default().to_owned();
        state.reply_invited = *reply_invited;
        match kind.as_str() {
            "opened" => state.queue = get_id("queue"),
            "message" if *free != Some(true) => {
                if role != state.last_sender_role {
                    (state.last_sender_role, state.waiting_since) = (role, *at_ms);
                }
                if role == RESPONDER {
                    state.last_answer_seq = *seq;
                }
            }
            "read" => {
                let read_seq = if role == ASKER {
                    &mut state.asker_read_seq
                } else {
                    &mut state.responder_read_seq
                };
                *read_seq = details["up_to"].as_u64().unwrap_or_default() as u32;
            }
            "assigned" => {
                let queue = std::mem::replace(&mut state.queue, get_id("queue"));
                let assignment =
                    AssignmentRecord { end_seq: *seq, responder: get_id("replaces"), queue };
                state.past_assignments.0.push(assignment);
                state.responder_read_seq = state.last_answer_seq;
            }
            // After an erasure, this is all that remains of the messages.
            "closed" => {
                state.closed_seq = *seq;
                state.last_sender_role = match details["waiting_on"].as_str() {
                    Some("asker") => RESPONDER,
                    Some("responder") => ASKER,
                    _ => NO_ROLE,
                };
            }
            _ => {}
        }
    }
    state
}
