//! Reads one conversation's events.

use chat_rounds_schema::{records::ConversationState, scripts::events::HistoryReply};

use super::read_events::{read_events, read_live_events};
use crate::{
    Result,
    db::{archive::EventRange, stored_event::StoredEvent},
    model::{ConversationId, Event, HistoryPage, HistoryQuery, JsonItems, Limit},
    service::{
        RequestContext,
        visibility::{View, render_event},
    },
};

pub async fn get_history(
    context: RequestContext<'_>,
    conversation_id: &ConversationId,
    query: HistoryQuery,
) -> Result<HistoryPage> {
    const MAX_SEQ: u64 = EventRange::SEQ_UPPER_BOUND;
    let range = EventRange {
        after_seq: query.after.map_or(0, |seq| seq.0.min(MAX_SEQ)),
        before_seq: query.before.map_or(MAX_SEQ, |seq| seq.0.min(MAX_SEQ)),
        count: Limit::resolve_page_size(query.limit),
        is_newest_first: query.before.is_some(),
    };
    let read = read_events(context, conversation_id, range).await?;

    let mut page = HistoryPage { events: JsonItems::default(), more: read.has_more };
    for encoded in &read.events {
        // JSON is larger than the stored encoding, so the page may fill before the events end.
        if page.events.is_full(usize::MAX) {
            page.more = true;
            break;
        }
        if let Some(event) = read.render_event(conversation_id, encoded)? {
            page.events.push(&event);
        }
    }
    if range.is_newest_first {
        page.events.items.reverse();
    }
    Ok(page)
}

/// One event of a conversation that the caller may read.
pub(in crate::service) struct EventLookup {
    pub state: ConversationState,
    /// `None` if the event does not exist or has been deleted.
    pub encoded: Option<Vec<u8>>,
    view: View,
}

impl EventLookup {
    /// Returns the event as the caller sees it, or `None` if it is missing or of an unknown kind.
    pub fn render_event<'a>(&'a self, conversation_id: &'a str) -> Result<Option<Event<'a>>> {
        let Some(encoded) = &self.encoded else { return Ok(None) };
        render_event(StoredEvent::decode(encoded)?, conversation_id, &self.state, self.view)
    }
}

/// Reads the state and the event `seq`, which is at least 1, to prepare a write. It fails with 404
/// unless Redis holds the conversation and the caller may read it. The read quota does not apply.
pub(in crate::service) async fn look_up_event(
    context: RequestContext<'_>,
    conversation_id: &str,
    seq: u32,
) -> Result<EventLookup> {
    let (after_seq, before_seq) = (u64::from(seq) - 1, u64::from(seq) + 1);
    let range = EventRange { after_seq, before_seq, count: 1, is_newest_first: false };
    let (mut reply, view) = read_live_events(context, conversation_id, range, false).await?;
    Ok(EventLookup { state: reply.state, encoded: reply.events.pop(), view })
}

/// Reads a page of the events strictly between two seqs, as [`look_up_event`] reads one.
pub(in crate::service) async fn look_up_events(
    context: RequestContext<'_>,
    conversation_id: &str,
    (after_seq, before_seq): (u32, u32),
    is_newest_first: bool,
) -> Result<HistoryReply> {
    let (after_seq, before_seq) = (after_seq.into(), before_seq.into());
    let range = EventRange { after_seq, before_seq, count: 50, is_newest_first };
    Ok(read_live_events(context, conversation_id, range, false).await?.0)
}
