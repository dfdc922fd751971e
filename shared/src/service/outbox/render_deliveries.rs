//! Reads the events that pending deliveries point to, in their current state.

use std::collections::{BTreeSet, HashMap};

use chat_rounds_schema::{layout::Layout, records::EventPointer, scripts::outbox::PendingDelivery};
use serde_json::value::RawValue;

use crate::{
    Error, Result,
    digest::compute_digest,
    model::{Event, EventKind},
    service::{
        RequestContext,
        conversations::get_summaries,
        events::{ConversationEvents, StreamEntry, fetch_events, parse_entry_id},
    },
};

/// Returns a digest that is unique to the event, even if a restored Redis reuses its `seq`.
pub fn compute_delivery_digest(tenant: &str, delivery: &PendingDelivery) -> [u8; 15] {
    compute_digest(&[tenant.as_bytes(), &delivery.pointer])
}

/// Calls `render` with each delivery, its event and the JSON of the event's
/// [`ConversationSummary`](crate::model::ConversationSummary). The result for a delivery is `None`
/// if its event has been deleted or does not pass `filter`.
pub async fn render_deliveries<T>(
    context: RequestContext<'_>,
    deliveries: &[PendingDelivery],
    filter: impl Fn(&Event<'_>) -> bool,
    render: impl Fn(&PendingDelivery, &Event<'_>, &RawValue) -> T,
) -> Result<Vec<Option<T>>> {
    let entries = deliveries.iter().map(decode_entry).collect::<Result<Vec<_>>>()?;
    let groups = fetch_all_events(context, &entries).await?;
    let mut events = HashMap::new();
    for group in &groups {
        for event in
            group.render_events()?.into_iter().filter(&filter).map(remove_retracted_original)
        {
            events.insert((event.conversation, group.incarnation(), event.seq), event);
        }
    }
    let conversation_ids: BTreeSet<_> = events.values().map(|event| event.conversation).collect();
    let conversation_ids = Vec::from_iter(conversation_ids);
    let summaries = get_summaries(context.with_new_deadline(), &conversation_ids).await?;

    let render_delivery = |(delivery, StreamEntry { pointer, .. }): (_, &StreamEntry)| {
        let event = events.get(&(&*pointer.conversation_id, pointer.incarnation, pointer.seq))?;
        Some(render(delivery, event, summaries.get(event.conversation)?))
    };
    Ok(deliveries.iter().zip(&entries).map(render_delivery).collect())
}

fn decode_entry(delivery: &PendingDelivery) -> Result<StreamEntry> {
    let pointer = EventPointer::unpack(&delivery.pointer)
        .ok_or_else(|| Error::decode("malformed pointer in a pending delivery"))?;
    Ok(StreamEntry { id: parse_entry_id(&delivery.entry_id)?, pointer, actor: None })
}

/// Calls [`fetch_events`], which stops at the page size limit, until every entry is fetched.
async fn fetch_all_events(
    context: RequestContext<'_>,
    mut entries: &[StreamEntry],
) -> Result<Vec<ConversationEvents>> {
    let mut groups = Vec::new();
    while !entries.is_empty() {
        let batch = fetch_events(context.with_new_deadline(), entries).await?;
        entries = &entries[batch.entries().count()..];
        groups.extend(batch.into_conversations());
    }
    Ok(groups)
}

fn remove_retracted_original(mut event: Event<'_>) -> Event<'_> {
    if let EventKind::Message { content, .. }
    | EventKind::Notice { content, .. }
    | EventKind::Note { content, .. } = &mut event.kind
    {
        content.original = None;
    }
    event
}
