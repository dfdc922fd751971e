//! What a transcript says, independently of its format.

use std::{collections::HashMap, num::NonZero};

use chat_rounds_shared::model::{
    ContentFields, Conversation, Event, EventKind, MessageContent, Time,
};
use jiff::{Timestamp, ZonedDateTime, tz::TimeZone};

pub struct Transcript<'a> {
    pub tenant: &'a str,
    pub conversation: &'a Conversation,
    pub entries: Vec<Entry<'a>>,
    pub time_zone: TimeZone,
    pub names: HashMap<&'a str, &'a str>,
}

pub struct Entry<'a> {
    pub seq: u32,
    pub at: Time,
    pub kind: EntryKind<'a>,
}

pub enum EntryKind<'a> {
    Message(Message<'a>),
    Granted { rounds: Option<NonZero<u64>>, extend_seconds: Option<NonZero<u64>> },
    Assigned { responder: Option<&'a str>, queue: Option<&'a str> },
    Closed,
    Erased,
}

/// A message, a notice or a note.
pub struct Message<'a> {
    pub category: Category,
    pub id: &'a str,
    /// A user id, or the `author` of a notice or note. `None` after that user's erasure.
    pub author: Option<&'a str>,
    pub recipient: Option<&'a str>,
    /// Empty if it is retracted and the caller may not see the original.
    pub content: ContentFields<'a>,
    pub is_retracted: bool,
    pub retracted_at: Option<Time>,
    pub replaces: Option<u32>,
    /// The number of the round that it spent, from 1.
    pub round: Option<u32>,
    pub is_round_voided: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Category {
    Message,
    Notice,
    Note,
}

impl Transcript<'_> {
    pub fn to_zoned(&self, Time(epoch_ms): Time) -> ZonedDateTime {
        let timestamp = Timestamp::from_millisecond(epoch_ms as i64).unwrap_or(Timestamp::MAX);
        timestamp.to_zoned_datetime(self.time_zone.clone())
    }

    /// Returns the display name of a user or author, unless it is missing or blank.
    pub fn get_name(&self, id: &str) -> Option<&str> {
        self.names.get(id).map(|name| name.trim()).filter(|name| !name.is_empty())
    }
}

/// `events` are a whole history, already masked for the caller.
pub fn build_entries(events: Vec<Event<'_>>) -> Vec<Entry<'_>> {
    let mut entries: Vec<Entry<'_>> = Vec::new();
    let (mut spent_count, mut previous_rounds_left) = (0, None);
    for event in events {
        let Event { seq, at, from, rounds_left, .. } = event;
        // Events in Redis format 1 have no `spent_round`.
        let spent_round =
            event.spent_round || rounds_left.is_some() && rounds_left < previous_rounds_left;
        previous_rounds_left = rounds_left;
        let kind = match event.kind {
            EventKind::Message { id, to, content, replaces, .. } => {
                spent_count += u32::from(spent_round);
                let round = spent_round.then_some(spent_count);
                let message = Message::new(Category::Message, id, from, content);
                EntryKind::Message(Message { recipient: to, replaces, round, ..message })
            }
            EventKind::Notice { id, author, content } => {
                EntryKind::Message(Message::new(Category::Notice, id, Some(author), content))
            }
            EventKind::Note { id: Some(id), author, content } => {
                EntryKind::Message(Message::new(Category::Note, id, author.or(from), content))
            }
            EventKind::Retracted { target, round_voided } => {
                spent_count = spent_count.saturating_sub(round_voided.into());
                if let Ok(index) = entries.binary_search_by_key(&target, |entry| entry.seq)
                    && let EntryKind::Message(message) = &mut entries[index].kind
                {
                    message.retracted_at.get_or_insert(at);
                    message.is_round_voided |= round_voided;
                }
                continue;
            }
            EventKind::Granted { rounds, extend_seconds, .. } => EntryKind::Granted {
                rounds: NonZero::new(rounds),
                extend_seconds: NonZero::new(extend_seconds),
            },
            EventKind::Assigned { responder, queue, .. } => {
                EntryKind::Assigned { responder, queue }
            }
            EventKind::Closed { .. } => EntryKind::Closed,
            EventKind::Erased => EntryKind::Erased,
            // A note has no id if it is masked for the caller.
            EventKind::Note { id: None, .. }
            | EventKind::Opened { .. }
            | EventKind::Read { .. }
            | EventKind::Expiring => continue,
        };
        entries.push(Entry { seq, at, kind });
    }
    entries
}

impl<'a> Message<'a> {
    fn new(
        category: Category,
        id: &'a str,
        author: Option<&'a str>,
        content: MessageContent<'a>,
    ) -> Self {
        Self {
            category,
            id,
            author,
            recipient: None,
            is_retracted: content.retracted,
            content: content.into_original(),
            retracted_at: None,
            replaces: None,
            round: None,
            is_round_voided: false,
        }
    }
}

/// Replaces the control characters that neither HTML nor a FHIR string may contain.
pub fn replace_control_characters(text: &str) -> String {
    let is_forbidden = |character: char| character.is_control() && !"\t\r\n".contains(character);
    text.replace(is_forbidden, "\u{fffd}")
}
