//! Reads a range of one conversation's events from Redis, the archive or both.

use chat_rounds_schema::{
    ScriptError,
    keys::KeyScope,
    records::ConversationState,
    scripts::events::{GetHistory, HistoryReply},
};

use crate::{
    Code, Result,
    db::{
        archive::{EventRange, EventSlice},
        stored_event::StoredEvent,
    },
    model::Event,
    service::{
        RequestContext,
        archive::ArchiveSession,
        erase_before_read::erase_before_read,
        visibility::{View, render_event},
    },
};

/// Events of a conversation that the caller may read.
pub struct EventsRead {
    pub state: ConversationState,
    pub view: View,
    /// Encoded `StoredEvent`s, in the range's direction.
    pub events: Vec<Vec<u8>>,
    /// Whether the range has further events.
    pub has_more: bool,
}

impl EventsRead {
    fn new(state: ConversationState, view: View, slice: EventSlice) -> Self {
        Self { state, view, events: slice.events, has_more: slice.has_more }
    }

    /// Returns one of `events` as the caller sees it, or `None` if its kind is unknown.
    pub fn render_event<'a>(
        &'a self,
        conversation_id: &'a str,
        encoded: &'a [u8],
    ) -> Result<Option<Event<'a>>> {
        render_event(StoredEvent::decode(encoded)?, conversation_id, &self.state, self.view)
    }
}

/// Reads the latest conversation with this id that the caller may read. Fails with 404 if there is
/// none, and with 503 if the archive is needed and unavailable.
pub async fn read_events(
    context: RequestContext<'_>,
    conversation_id: &str,
    range: EventRange,
) -> Result<EventsRead> {
    let (reply, view) = match read_live_events(context, conversation_id, range, true).await {
        Err(error) if error.code == Code::NotFound && context.backend.archive.is_some() => {
            return read_archived_events(context, conversation_id, range, None).await;
        }
        result => result?,
    };
    let HistoryReply { state, events, has_more, first_stored_seq, .. } = reply;
    let mut slice = EventSlice { events, has_more };
    if let Some(trimmed_range) = find_trimmed_range(context, &state, first_stored_seq, range)
        && !(range.is_newest_first && has_more)
    {
        match read_trimmed_events(context, conversation_id, &state, trimmed_range, None).await {
            Ok(trimmed) => slice = trimmed.join(slice, range),
            // Redis's part makes a valid page, and the error belongs to the next one.
            Err(_) if range.is_newest_first && !slice.events.is_empty() => slice.has_more = true,
            Err(error) => return Err(error),
        }
    }
    Ok(EventsRead::new(state, view, slice))
}

/// Reads the message that has `file_id` attached, and possibly other events. `live_seq` is the
/// message's seq if Redis has the file's record.
pub(in crate::service) async fn read_file_message(
    context: RequestContext<'_>,
    conversation_id: &str,
    file_id: &str,
    live_seq: Option<u32>,
) -> Result<EventsRead> {
    let all_events = EventRange {
        after_seq: 0,
        before_seq: EventRange::SEQ_UPPER_BOUND,
        count: 1,
        is_newest_first: true,
    };
    // Without a record this reads no event, but it still checks the caller's access.
    let seq = live_seq.unwrap_or(0);
    let (reply, view) =
        match read_live_events(context, conversation_id, all_events.restrict(seq, seq), true).await
        {
            Err(error) if error.code == Code::NotFound && context.backend.archive.is_some() => {
                return read_archived_events(context, conversation_id, all_events, Some(file_id))
                    .await;
            }
            result => result?,
        };
    let HistoryReply { state, events, first_stored_seq, .. } = reply;
    let trimmed_range = find_trimmed_range(context, &state, first_stored_seq, all_events);
    let slice = match trimmed_range.filter(|_| events.is_empty()) {
        Some(range) => {
            read_trimmed_events(context, conversation_id, &state, range, Some(file_id)).await?
        }
        None => EventSlice { events, has_more: false },
    };
    Ok(EventsRead::new(state, view, slice))
}

/// Reads from Redis only. Fails with 404 unless Redis holds a conversation that the caller may read.
/// `is_metered` applies the read quota.
pub(super) async fn read_live_events(
    context: RequestContext<'_>,
    conversation_id: &str,
    EventRange { after_seq, before_seq, count, is_newest_first }: EventRange,
    is_metered: bool,
) -> Result<(HistoryReply, View)> {
    let script = GetHistory { after_seq, before_seq, count, is_newest_first, is_metered };
    let scope = KeyScope { conversation_id, ..context.key_scope() };
    let mut reply = context.run_scoped_script(&script, scope).await?;
    // An unmetered read prepares a write, which applies pending erasures itself.
    if is_metered
        && reply.has_active_erasures
        && erase_before_read(context, &[(conversation_id, &reply.state)]).await?
    {
        reply = context.run_scoped_script(&script, scope).await?;
    }
    let view = View::for_conversation(&reply.state, context.principal);
    Ok((reply, view.ok_or(ScriptError::NotFound)?))
}

async fn read_archived_events(
    context: RequestContext<'_>,
    conversation_id: &str,
    range: EventRange,
    file_id: Option<&str>,
) -> Result<EventsRead> {
    let session = ArchiveSession::begin(context).await?;
    let result = async {
        let (conversation, view) = session.find_readable_conversation(conversation_id).await?;
        let slice = session.read_events(&conversation, range, file_id).await?;
        Ok(EventsRead::new(conversation.state, view, slice))
    }
    .await;
    session.finish(result).await
}

/// Returns the part of `range` that retention has trimmed from Redis and that is not erased, if there
/// is one and the server has an archive. Only a direct conversation is trimmed.
fn find_trimmed_range(
    context: RequestContext<'_>,
    state: &ConversationState,
    first_stored_seq: u32,
    range: EventRange,
) -> Option<EventRange> {
    let trimmed_range = range.restrict(state.erased_seq, first_stored_seq.saturating_sub(1));
    let is_direct = state.expires_at == 0;
    (is_direct && context.backend.archive.is_some() && !trimmed_range.is_empty())
        .then_some(trimmed_range)
}

async fn read_trimmed_events(
    context: RequestContext<'_>,
    conversation_id: &str,
    state: &ConversationState,
    range: EventRange,
    file_id: Option<&str>,
) -> Result<EventSlice> {
    let session = ArchiveSession::begin(context).await?;
    let result = session.query_events(conversation_id, state, range, file_id).await;
    session.finish(result).await
}
