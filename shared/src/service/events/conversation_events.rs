//! Consecutive events of one conversation.

use chat_rounds_schema::{
    ScriptError,
    layout::Layout,
    records::{ConversationState, EventPointer},
    scripts::events::SeqRange,
};

use crate::{
    Result,
    auth::Principal,
    db::stored_event::StoredEvent,
    model::{Conversation, EntryId, Event, Time},
    service::visibility::{
        InboxVisibility, View, get_inbox_visibility, render_conversation, render_erased_assignment,
        render_event,
    },
};

/// A range of a conversation's events, with the conversation's current state.
pub struct ConversationEvents {
    /// The stream entry that points to the first event of the range.
    pub first_entry_id: EntryId,
    pub(super) conversation_id: String,
    pub(super) state: ConversationState,
    pub(super) range: SeqRange,
    /// Oldest first. After an erasure or retention, some events of `range` are missing.
    pub(super) encoded_events: Vec<Vec<u8>>,
}

impl ConversationEvents {
    pub fn incarnation(&self) -> u64 {
        self.state.incarnation
    }

    /// Returns who the responder was at `seq`, if that event is in this range and has been erased.
    pub fn find_responder_of_erased_event(&self, seq: u32) -> Option<&str> {
        let is_in_range = (self.range.first_seq..=self.range.last_seq).contains(&seq);
        (is_in_range && seq < self.state.erased_seq).then(|| self.state.get_responder_at(seq))
    }

    pub fn conversation_id(&self) -> &str {
        &self.conversation_id
    }

    /// Returns the stored size of the events.
    pub fn get_byte_count(&self) -> usize {
        self.encoded_events.iter().map(Vec::len).sum()
    }

    /// The time of the conversation's latest event, which may be after this range.
    pub fn updated_at(&self) -> Time {
        Time(self.state.updated_at)
    }

    /// Returns the conversation as its events have left it, whatever the current time. It has no
    /// metadata, which is in the `opened` event.
    pub fn render_conversation(&self) -> Result<Conversation> {
        render_conversation(&self.conversation_id, &self.state, None, None)
    }

    pub fn get_open_digest(&self) -> [u8; 8] {
        self.state.open_digest
    }

    /// Returns the packed state for the archive's `state` column, or `None` for one of format 1,
    /// which is incomplete. It omits what an erasure in the archive would have to remove.
    pub fn pack_anonymous_state(&self) -> Option<Vec<u8>> {
        let (asker, responder, open_digest) = Default::default();
        let state = ConversationState { asker, responder, open_digest, ..self.state.clone() };
        (state.format > 0).then(|| state.pack())
    }

    /// Returns the unmasked events, for a consumer of the feed. A consumer may not skip any, so a
    /// kind that this version does not know is an error.
    pub fn render_events(&self) -> Result<Vec<Event<'_>>> {
        let mut events = Vec::new();
        for seq in self.range.first_seq..=self.range.last_seq {
            if let Some(stored) = self.find_event(seq)? {
                let event = self.render(stored, View::Privileged)?;
                events.push(event.ok_or(ScriptError::NewerFormat)?);
            }
        }
        Ok(events)
    }

    /// Returns the event that `pointer` refers to, if the reader gets one. `inbox_owner` is `None`
    /// for a pointer from the feed.
    pub(super) fn resolve_pointer(
        &self,
        pointer: &EventPointer,
        inbox_owner: Option<&str>,
        principal: Principal<'_>,
    ) -> Result<Option<Event<'_>>> {
        let EventPointer { seq, created_at, .. } = *pointer;
        let visibility = match inbox_owner {
            Some(owner_id) => get_inbox_visibility(&self.state, owner_id, seq),
            None => InboxVisibility::Visible,
        };
        if visibility == InboxVisibility::Hidden {
            return Ok(None);
        }
        // A former participant may not read the conversation, but gets the event that removed them.
        let view = View::for_conversation(&self.state, principal).unwrap_or(View::Participant);
        match self.find_event(seq)? {
            Some(stored) => self.render(stored, view),
            None if visibility == InboxVisibility::Unassignment => {
                render_erased_assignment(seq, created_at, &self.conversation_id, &self.state)
            }
            None => Ok(None),
        }
    }

    /// Leaves only the `closed` event, as an erasure does.
    pub(super) fn drop_erasable_events(&mut self) {
        let closed_seq = Some(self.state.closed_seq);
        self.encoded_events.retain(|event| StoredEvent::decode_seq(event) == closed_seq);
    }

    fn find_event(&self, seq: u32) -> Result<Option<StoredEvent<'_>>> {
        let events = &self.encoded_events;
        let index = events.binary_search_by_key(&Some(seq), |event| StoredEvent::decode_seq(event));
        index.ok().map(|index| StoredEvent::decode(&events[index])).transpose()
    }

    fn render<'a>(&'a self, stored: StoredEvent<'a>, view: View) -> Result<Option<Event<'a>>> {
        render_event(stored, &self.conversation_id, &self.state, view)
    }
}
