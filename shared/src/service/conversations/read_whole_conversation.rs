//! Reads a conversation with all of its events, for a transcript.

use crate::{
    Error, Result,
    db::{archive::EventRange, stored_event::StoredEvent},
    model::{Conversation, Event},
    service::{
        RequestContext,
        history::{EventsRead, read_events},
        visibility::render_conversation,
    },
};

const EVENTS_PER_READ: usize = 500;

/// One conversation, from Redis, the archive or both.
pub struct WholeConversation<'a> {
    id: &'a str,
    /// Has the state of the first read, and the events of every read.
    read: EventsRead,
    now: u64,
}

impl WholeConversation<'_> {
    pub fn render_conversation(&self) -> Result<Conversation> {
        let first_event = self.read.events.first().map(Vec::as_slice);
        render_conversation(self.id, &self.read.state, first_event, Some(self.now))
    }

    /// Returns the events as the caller sees them, oldest first.
    pub fn render_events(&self) -> Result<Vec<Event<'_>>> {
        let events = self.read.events.iter();
        events.filter_map(|encoded| self.read.render_event(self.id, encoded).transpose()).collect()
    }
}

/// Returns `None` if the stored events exceed `max_bytes`. Fails as a history does.
pub async fn read_whole_conversation<'a>(
    context: RequestContext<'_>,
    id: &'a str,
    max_bytes: usize,
) -> Result<Option<WholeConversation<'a>>> {
    let mut range = EventRange {
        after_seq: 0,
        before_seq: EventRange::SEQ_UPPER_BOUND,
        count: EVENTS_PER_READ,
        is_newest_first: false,
    };
    let mut read = read_events(context, id, range).await?;
    // Later events are left out, so that the events agree with this first state.
    range.before_seq = u64::from(read.state.last_seq) + 1;
    loop {
        if read.events.iter().map(Vec::len).sum::<usize>() > max_bytes {
            return Ok(None);
        }
        let Some(last_event) = read.events.last().filter(|_| read.has_more) else {
            return Ok(Some(WholeConversation { id, read, now: context.now() }));
        };
        range.after_seq = StoredEvent::decode(last_event)?.header.seq.into();
        let next = read_events(context.with_new_deadline(), id, range).await?;
        let [before, after] =
            [&read.state, &next.state].map(|state| (state.incarnation, state.erased_seq));
        if before != after {
            let detail = "The conversation was erased or replaced during this request. Retry it.";
            return Err(Error::unavailable(detail, "a conversation changed between two reads"));
        }
        read.has_more = next.has_more && !next.events.is_empty();
        read.events.extend(next.events);
    }
}
