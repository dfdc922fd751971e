//! Finds the last event that a conversation has in both Redis and the archive.

use std::collections::BTreeSet;

use chat_rounds_schema::records::ConversationState;

use super::{candidates::Candidate, replayed_event::get_kind_name};
use crate::{
    Result,
    db::{
        archive::{ArchiveReader, ConversationKey, EventRange},
        stored_event::{EventPayload, StoredEvent},
    },
    service::{RequestContext, history::look_up_events},
};

pub(super) const ARCHIVE_PAGE_SIZE: usize = 200;

/// What identifies an event in both stores: its seq, its time, its kind, and for most kinds its role
/// and its id or target. The first two are not enough, since a seq can be reused in one millisecond.
type EventIdentity = (u32, u64, &'static str, String);

impl Candidate {
    /// Returns a page of the archived events after `after_seq`, through `last_seq`, oldest first.
    pub async fn read_archived_page(
        &self,
        tenant: &str,
        reader: &dyn ArchiveReader,
        after_seq: u32,
        last_seq: u32,
    ) -> Result<Vec<Vec<u8>>> {
        let key = ConversationKey {
            tenant,
            id: &self.archived.id,
            incarnation: self.archived.state.incarnation,
        };
        let range = EventRange {
            after_seq: after_seq.into(),
            before_seq: u64::from(last_seq.min(self.last_event_seq)) + 1,
            count: ARCHIVE_PAGE_SIZE,
            is_newest_first: false,
        };
        let mut events = reader.read_events(key, range, None).await?.events;
        // After a restore, an earlier release archived a new event beside the lost one with its seq.
        // Redis continued from the new one, which is the later.
        events.reverse();
        events.dedup_by_key(|event| StoredEvent::decode_seq(event));
        events.reverse();
        Ok(events)
    }
}

/// Returns the seq of the last common event. `live` has the incarnation of `candidate`.
pub(super) async fn find_common_seq(
    context: RequestContext<'_>,
    reader: &dyn ArchiveReader,
    candidate: &Candidate,
    live: &ConversationState,
) -> Result<u32> {
    let erased_seq = candidate.archived.state.erased_seq;
    let erased_at = match erased_seq {
        0 => 0,
        seq => {
            let identities = read_identities(context, reader, candidate, seq, seq).await?;
            identities.first().map_or(0, |(_, created_at, ..)| *created_at)
        }
    };

    let (mut common_seq, mut before_seq) = (live.last_seq, live.last_seq + 1);
    loop {
        let range = (0, before_seq);
        let page = look_up_events(context.with_new_deadline(), &candidate.archived.id, range, true)
            .await?;
        let newest_first =
            page.events.iter().map(|event| identify_event(event)).collect::<Result<Vec<_>>>()?;
        let Some(oldest) = newest_first.last() else { return Ok(common_seq) };
        let archived =
            read_identities(context, reader, candidate, oldest.0, before_seq - 1).await?;
        // The archive no longer has the events that precede an erasure.
        let is_common = |event: &EventIdentity| {
            archived.contains(event) || (event.0 < erased_seq && event.1 <= erased_at)
        };
        if let Some((seq, ..)) = newest_first.iter().rfind(|event| !is_common(event)) {
            common_seq = seq - 1;
        }
        if is_common(oldest) || !page.has_more {
            return Ok(common_seq);
        }
        before_seq = oldest.0;
    }
}

async fn read_identities(
    context: RequestContext<'_>,
    reader: &dyn ArchiveReader,
    candidate: &Candidate,
    first_seq: u32,
    last_seq: u32,
) -> Result<BTreeSet<EventIdentity>> {
    let (mut identities, mut after_seq) = (BTreeSet::new(), first_seq - 1);
    while after_seq < last_seq.min(candidate.last_event_seq) {
        let page =
            candidate.read_archived_page(context.tenant(), reader, after_seq, last_seq).await?;
        after_seq =
            page.last().and_then(|event| StoredEvent::decode_seq(event)).unwrap_or(last_seq);
        for event in &page {
            identities.insert(identify_event(event)?);
        }
    }
    Ok(identities)
}

fn identify_event(encoded: &[u8]) -> Result<EventIdentity> {
    let StoredEvent { header, content } = StoredEvent::decode(encoded)?;
    let role = header.role;
    let detail = match content.payload {
        EventPayload::Message { id, .. }
        | EventPayload::Granted { id, .. }
        | EventPayload::Notice { id, .. }
        | EventPayload::Note { id, .. } => format!("{role} {id}"),
        EventPayload::Read { up_to } => format!("{role} {up_to}"),
        EventPayload::Retracted { target, round_voided } => format!("{target} {round_voided}"),
        _ => String::new(),
    };
    Ok((header.seq, header.created_at, get_kind_name(&content.payload), detail))
}
