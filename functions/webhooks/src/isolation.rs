//! Keeps one user's failing events from delaying other conversations.
//!
//! While a tenant is limited to probes, each probe is scarce. A delivery whose source has failed is
//! therefore deferred, and the probe goes to one that may succeed and raise the limit again.
//! Deferred deliveries are ranked as in fair queueing, so that conversations take turns.

use std::collections::HashMap;

use chat_rounds_shared::model::{Event, EventKind};

/// Bounds the memory in a long outage, in which every source fails.
const MAX_TRACKED_CONVERSATIONS: usize = 10_000;

/// Who controls an event's content, and can therefore make the endpoint fail on it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Source {
    User(String),
    /// For every kind of event but a message.
    Conversation(String),
}

impl Source {
    pub fn from_event(event: &Event<'_>) -> Self {
        match event.from {
            Some(user_id) if matches!(event.kind, EventKind::Message { .. }) => {
                Self::User(user_id.into())
            }
            _ => Self::Conversation(event.conversation.into()),
        }
    }
}

/// The sources whose latest attempt failed or has stalled.
#[derive(Default)]
pub struct FailingSources {
    /// The last rank given to each of a source's conversations.
    ranks: HashMap<Source, HashMap<String, u32>>,
    conversation_count: usize,
}

impl FailingSources {
    pub fn record_failure(&mut self, source: &Source) {
        if self.ranks.len().max(self.conversation_count) >= MAX_TRACKED_CONVERSATIONS {
            *self = Self::default();
        }
        self.ranks.entry(source.clone()).or_default();
    }

    pub fn has_several(&self) -> bool {
        self.ranks.len() > 1
    }

    pub fn record_success(&mut self, source: &Source) {
        self.conversation_count -= self.ranks.remove(source).map_or(0, |ranks| ranks.len());
    }

    /// Returns the rank with which to defer a delivery, or `None` if its source is not failing. The
    /// rank rises with each delivery of the conversation and with each conversation of the source.
    pub fn assign_rank(&mut self, source: &Source, conversation_id: &str) -> Option<u32> {
        let ranks = self.ranks.get_mut(source)?;
        let earlier_count = ranks.len();
        let rank = ranks.entry(conversation_id.into()).or_insert_with(|| {
            self.conversation_count += 1;
            earlier_count as u32
        });
        *rank += 1;
        Some(*rank)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn source_is_deferred_from_a_failure_until_a_success() {
        let (mut sources, patient) = (FailingSources::default(), Source::User("patient".into()));
        assert_eq!(sources.assign_rank(&patient, "a"), None);
        sources.record_failure(&patient);
        assert_eq!(sources.assign_rank(&patient, "a"), Some(1));
        assert_eq!(sources.assign_rank(&Source::Conversation("patient".into()), "a"), None);
        sources.record_success(&patient);
        assert_eq!((sources.assign_rank(&patient, "a"), sources.conversation_count), (None, 0));
    }

    #[test]
    fn neither_many_events_nor_many_conversations_outrank_another_source() {
        let mut sources = FailingSources::default();
        let [flooder, other] = ["flooder", "other"].map(|id| Source::User(id.into()));
        sources.record_failure(&flooder);
        sources.record_failure(&other);
        let ranks = ["a", "a", "a", "b", "c", "b"].map(|id| sources.assign_rank(&flooder, id));
        assert_eq!(ranks, [1, 2, 3, 2, 3, 3].map(Some));
        assert_eq!(sources.assign_rank(&other, "d"), Some(1));
    }
}
