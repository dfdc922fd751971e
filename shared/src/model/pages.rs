//! The paginated responses.

use chat_rounds_schema::constants::MAX_PAGE_BYTES;
use serde::Serialize;
use serde_json::value::RawValue;
use utoipa::ToSchema;

use super::{ConversationOverview, Event};

/// The items of a page. Each is serialized when it is added, so that the page's size is known.
#[derive(Default, Serialize)]
#[serde(transparent)]
pub struct JsonItems {
    pub(crate) items: Vec<Box<RawValue>>,
    #[serde(skip)]
    total_bytes: usize,
}

impl JsonItems {
    pub(crate) fn push(&mut self, item: &impl Serialize) {
        self.try_push(item, usize::MAX);
    }

    /// Adds `item` and returns true, unless the items and their commas would exceed `max_bytes`.
    pub(crate) fn try_push(&mut self, item: &impl Serialize, max_bytes: usize) -> bool {
        let json = serde_json::value::to_raw_value(item).expect("all map keys are strings");
        let comma_count = self.items.len();
        let is_within_limit = self.total_bytes + comma_count + json.get().len() <= max_bytes;
        if is_within_limit {
            self.total_bytes += json.get().len();
            self.items.push(json);
        }
        is_within_limit
    }

    pub(crate) fn is_full(&self, max_items: usize) -> bool {
        self.items.len() >= max_items || self.total_bytes >= MAX_PAGE_BYTES
    }
}

#[derive(Serialize, ToSchema)]
pub struct EventPage {
    #[schema(value_type = Vec<Event>)]
    pub events: JsonItems,
    /// Pass it as `after` in the next poll.
    pub cursor: String,
    /// Whether another page is available immediately.
    pub more: bool,
    /// The position of `after` no longer exists, so the page starts at the oldest retained event.
    /// It may contain events that were already received.
    pub reset: bool,
    /// The delay before the next poll.
    pub retry_after_ms: u64,
}

#[derive(Serialize, ToSchema)]
#[schema(as = History)]
pub struct HistoryPage {
    /// Oldest first.
    #[schema(value_type = Vec<Event>)]
    pub events: JsonItems,
    /// Whether there are later events or, with `before`, earlier ones.
    pub more: bool,
}

#[derive(Serialize, ToSchema)]
pub struct ConversationList {
    /// A user's list is sorted by latest activity, newest first, and continues with the archived
    /// conversations by `opened_at`. A page may have fewer items than `limit`, or none, even if it
    /// is not the last.
    #[schema(value_type = Vec<ConversationOverview>)]
    pub conversations: JsonItems,
    /// `null` on the last page.
    #[schema(required)]
    pub next_page: Option<String>,
    /// Poll the inbox (the feed, for a tenant-wide list) from the first page's `cursor` to receive
    /// every change made since that page was read.
    pub cursor: String,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn try_push_counts_commas() {
        let mut page = JsonItems::default();
        assert!(page.try_push(&10, 5));
        assert!(!page.try_push(&200, 5));
        assert!(page.try_push(&30, 5));
        assert_eq!(serde_json::to_string(&page).unwrap(), "[10,30]");
    }
}
