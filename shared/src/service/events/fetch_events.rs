//! Resolves stream entries to the events that they point to.

use std::collections::{HashMap, HashSet};

use chat_rounds_schema::{
    constants::MAX_PAGE_BYTES,
    keys::KeyScope,
    records::EventPointer,
    scripts::events::{FetchEvents, SeqRange},
};
use futures_util::future::try_join_all;

use super::{conversation_events::ConversationEvents, stream_entry::StreamEntry};
use crate::{
    Result,
    auth::Principal,
    model::{EntryId, Event},
    service::{RequestContext, erasure_backlog::find_backlog_entries},
};

/// Bounds the time for which one script blocks Redis.
pub(in crate::service) const MAX_CONVERSATIONS_PER_SCRIPT: usize = 100;

/// As many stream entries as fit in a page, with their events.
pub(in crate::service) struct EventBatch {
    /// Each with its index in `conversations`, unless it points to no event.
    entries: Vec<(StreamEntry, Option<usize>)>,
    /// `None` where the conversation no longer exists.
    conversations: Vec<Option<ConversationEvents>>,
}

impl EventBatch {
    pub fn entries(&self) -> impl DoubleEndedIterator<Item = &StreamEntry> {
        self.entries.iter().map(|(entry, _)| entry)
    }

    /// Yields each entry's id, and its event if the reader gets one. `inbox_owner` is `None` for
    /// entries of the feed.
    pub fn render_events<'a>(
        &'a self,
        inbox_owner: Option<&'a str>,
        principal: Principal<'a>,
    ) -> impl Iterator<Item = Result<(EntryId, Option<Event<'a>>)>> {
        self.entries.iter().map(move |(entry, index)| {
            let event = match index.and_then(|index| self.conversations[index].as_ref()) {
                Some(events) => events.resolve_pointer(&entry.pointer, inbox_owner, principal)?,
                None => None,
            };
            Ok((entry.id, event))
        })
    }

    /// Drops the events that a pending erasure of a user is going to delete. A history is erased
    /// before it is read instead, but a page of a stream can name hundreds of conversations.
    pub async fn hide_pending_erasures(&mut self, context: RequestContext<'_>) -> Result<()> {
        let states: Vec<_> = self
            .conversations
            .iter()
            .flatten()
            .map(|events| (&*events.conversation_id, &events.state))
            .collect();
        let entries = find_backlog_entries(context, &states).await?.into_iter();
        let erased_ids: HashSet<String> = entries
            .filter(|entry| entry.will_be_erased())
            .map(|entry| entry.conversation_id.into())
            .collect();
        for events in self.conversations.iter_mut().flatten() {
            if erased_ids.contains(&events.conversation_id) {
                events.drop_erasable_events();
            }
        }
        Ok(())
    }

    pub fn into_conversations(self) -> Vec<ConversationEvents> {
        self.conversations.into_iter().flatten().collect()
    }
}

/// Entries that point to consecutive events of one conversation, which one command can read.
struct EntryGroup<'a> {
    first_entry: &'a StreamEntry,
    range: SeqRange,
}

/// Fetches the events of `entries`, through the one that takes their size past `MAX_PAGE_BYTES`.
pub(in crate::service) async fn fetch_events(
    context: RequestContext<'_>,
    entries: &[StreamEntry],
) -> Result<EventBatch> {
    let entries = truncate_to_size(entries, MAX_PAGE_BYTES - 1);
    let (groups, group_indexes) = group_entries(entries);
    let chunks = groups.chunks(MAX_CONVERSATIONS_PER_SCRIPT);
    let fetched = try_join_all(chunks.map(|chunk| fetch_groups(context, chunk))).await?;
    Ok(EventBatch {
        entries: entries.iter().cloned().zip(group_indexes).collect(),
        conversations: fetched.into_iter().flatten().collect(),
    })
}

/// Returns `entries` through the first at which their events' stored size exceeds `max_bytes`.
pub(in crate::service) fn truncate_to_size(
    entries: &[StreamEntry],
    max_bytes: usize,
) -> &[StreamEntry] {
    let mut total_bytes = 0;
    for (index, entry) in entries.iter().enumerate() {
        total_bytes += usize::from(entry.pointer.size);
        if total_bytes > max_bytes {
            return &entries[..=index];
        }
    }
    entries
}

/// Returns the groups, and the index of each entry's group, unless it points to no event.
fn group_entries(entries: &[StreamEntry]) -> (Vec<EntryGroup<'_>>, Vec<Option<usize>>) {
    let mut groups: Vec<EntryGroup<'_>> = Vec::new();
    let mut group_indexes = Vec::with_capacity(entries.len());
    let mut latest_groups: HashMap<(&str, u64), usize> = HashMap::new();
    for entry in entries {
        let EventPointer { ref conversation_id, incarnation, seq, .. } = entry.pointer;
        if seq == 0 {
            group_indexes.push(None);
            continue;
        }
        let index = match latest_groups.get(&(conversation_id, incarnation)) {
            Some(&index) if groups[index].range.last_seq + 1 == seq => {
                groups[index].range.last_seq = seq;
                index
            }
            _ => {
                let index = groups.len();
                let range = SeqRange { incarnation, first_seq: seq, last_seq: seq };
                groups.push(EntryGroup { first_entry: entry, range });
                latest_groups.insert((conversation_id, incarnation), index);
                index
            }
        };
        group_indexes.push(Some(index));
    }
    (groups, group_indexes)
}

async fn fetch_groups(
    context: RequestContext<'_>,
    groups: &[EntryGroup<'_>],
) -> Result<Vec<Option<ConversationEvents>>> {
    let ids: Vec<_> =
        groups.iter().map(|group| &*group.first_entry.pointer.conversation_id).collect();
    let script = FetchEvents { ranges: groups.iter().map(|group| group.range.clone()).collect() };
    let scope = KeyScope { each: &ids, ..context.key_scope() };
    let mut reply = context.run_scoped_script(&script, scope).await?;

    let read_group = |EntryGroup { first_entry, range }: &EntryGroup<'_>| {
        let Some(state) = reply.read()? else { return Ok(None) };
        Ok(Some(ConversationEvents {
            first_entry_id: first_entry.id,
            conversation_id: first_entry.pointer.conversation_id.clone(),
            state,
            range: range.clone(),
            encoded_events: reply.read_list()?,
        }))
    };
    groups.iter().map(read_group).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn build_entry((conversation_id, incarnation, seq): (&str, u64, u32)) -> StreamEntry {
        let conversation_id = conversation_id.into();
        let pointer = EventPointer { conversation_id, incarnation, seq, size: 10, created_at: 0 };
        StreamEntry { id: EntryId::default(), pointer, actor: None }
    }

    #[test]
    fn group_ends_at_a_gap_or_a_new_incarnation_but_not_at_another_conversation() {
        let pointers =
            [("a", 1, 1), ("b", 1, 7), ("a", 1, 2), ("", 0, 0), ("a", 1, 4), ("a", 2, 5)];
        let entries = pointers.map(build_entry);
        let (groups, group_indexes) = group_entries(&entries);
        let ranges: Vec<_> =
            groups.iter().map(|group| group.range.first_seq..=group.range.last_seq).collect();
        assert_eq!(ranges, [1..=2, 7..=7, 4..=4, 5..=5]);
        assert_eq!(group_indexes, [Some(0), Some(1), Some(0), None, Some(2), Some(3)]);
    }

    #[test]
    fn truncation_includes_the_entry_that_exceeds_the_size() {
        let entries = [("a", 1, 1), ("a", 1, 2), ("a", 1, 3)].map(build_entry);
        let counts = [0, 10, 19, 20, 30].map(|size| truncate_to_size(&entries, size).len());
        assert_eq!(counts, [1, 2, 2, 3, 3]);
    }
}
