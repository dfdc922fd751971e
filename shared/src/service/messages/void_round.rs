//! Reads the messages around an answer, for `void_round` in `lua/lib/rounds.lua`. Lua cannot, since
//! an event's content, and so whether a message is free, is opaque to it.
//!
//! The result needs no lock. Past messages never change and a retraction is never undone, and the
//! script notices a newer answer by its own `last_answer_seq`.

use std::{collections::HashSet, ops::ControlFlow};

use chat_rounds_schema::{
    constants::{ASKER, RESPONDER},
    records::{ConversationState, EventHeader},
    scripts::messages::RoundVoid,
};

use crate::{
    Code, Error, Result,
    db::{
        format_v1,
        idempotency::derive_void_key,
        stored_event::{EventPayload, StoredEvent},
    },
    service::{RequestContext, history::look_up_events},
};

/// Returns the argument for voiding the event `seq`. `encoded` is that event, unless it has been
/// erased. Fails if the event spent no round.
pub(super) async fn prepare_void(
    context: RequestContext<'_>,
    conversation_id: &str,
    state: &ConversationState,
    seq: u32,
    encoded: Option<&[u8]>,
) -> Result<RoundVoid> {
    let mut void = RoundVoid { idempotency_key: derive_void_key(seq), ..RoundVoid::default() };
    let Some(encoded) = encoded else { return Ok(void) };
    let answer = StoredEvent::decode(encoded)?;
    if !has_spent_round(context, conversation_id, &answer).await? {
        let detail = "`void_round` needs a message that spent a round.";
        return Err(Error::new(Code::InvalidRequest, detail));
    }
    // In a closed consultation, no question can wait again.
    if state.closed_seq > 0 {
        return Ok(void);
    }

    let mut voided_seqs = HashSet::new();
    let mut later_answers = Vec::new();
    let scan = scan_events(context, conversation_id, (seq, u32::MAX), false, |event| {
        voided_seqs.extend(get_voided_seq(event));
        if is_billable(event, RESPONDER) {
            later_answers.push(event.header.clone());
        }
        let has_answer = later_answers.last().is_some_and(|header| !header.is_retracted);
        if has_answer || voided_seqs.contains(&seq) {
            return ControlFlow::Break(());
        }
        ControlFlow::Continue(())
    });
    scan.await?;
    if later_answers.iter().all(|header| is_withdrawn(header, &voided_seqs)) {
        void.last_withdrawn_seq = later_answers.last().map_or(seq, |header| header.seq);
    }

    let scan = scan_events(context, conversation_id, (0, seq), true, |event| {
        voided_seqs.extend(get_voided_seq(event));
        if is_billable(event, ASKER) {
            void.question_at = event.header.created_at;
        } else if is_billable(event, RESPONDER) && !is_withdrawn(&event.header, &voided_seqs) {
            void.previous_answer_seq = event.header.seq;
            return ControlFlow::Break(());
        }
        ControlFlow::Continue(())
    });
    scan.await?;
    Ok(void)
}

async fn has_spent_round(
    context: RequestContext<'_>,
    conversation_id: &str,
    event: &StoredEvent<'_>,
) -> Result<bool> {
    if event.header.spent_round || !is_billable(event, RESPONDER) {
        return Ok(event.header.spent_round);
    }
    let mut has_spent = false;
    let scan = scan_events(context, conversation_id, (0, event.header.seq), true, |previous| {
        if !is_billable(previous, previous.header.role) {
            return ControlFlow::Continue(());
        }
        has_spent = format_v1::is_round_due_after(&previous.header);
        ControlFlow::Break(())
    });
    scan.await?;
    Ok(has_spent)
}

/// Calls `visit` on the events strictly between the two seqs of `range`, until it breaks.
async fn scan_events(
    context: RequestContext<'_>,
    conversation_id: &str,
    mut range: (u32, u32),
    is_newest_first: bool,
    mut visit: impl FnMut(&StoredEvent<'_>) -> ControlFlow<()>,
) -> Result<()> {
    loop {
        let page = look_up_events(context, conversation_id, range, is_newest_first).await?;
        for encoded in &page.events {
            let event = StoredEvent::decode(encoded)?;
            if visit(&event).is_break() {
                return Ok(());
            }
            let moving_bound = if is_newest_first { &mut range.1 } else { &mut range.0 };
            *moving_bound = event.header.seq;
        }
        if !page.has_more {
            return Ok(());
        }
    }
}

fn is_billable(event: &StoredEvent<'_>, role: u8) -> bool {
    event.header.role == role
        && matches!(event.content.payload, EventPayload::Message { free: false, .. })
}

fn is_withdrawn(answer: &EventHeader, voided_seqs: &HashSet<u32>) -> bool {
    answer.is_retracted && (!answer.spent_round || voided_seqs.contains(&answer.seq))
}

fn get_voided_seq(event: &StoredEvent<'_>) -> Option<u32> {
    match event.content.payload {
        EventPayload::Retracted { target, round_voided: true } => Some(target),
        _ => None,
    }
}
