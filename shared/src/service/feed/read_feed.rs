//! Reads the feed from a consumer's offset.

use std::time::Duration;

use chat_rounds_schema::{
    layout::Layout,
    records::{EventPointer, RoundChange},
    scripts::feed::{RawFeedEntry, ReadFeedEntries},
};

use crate::{
    Error, Result,
    model::{EntryId, Limit, Time},
    service::{
        RequestContext,
        events::{
            ConversationEvents, StreamEntry, fetch_events, format_after_id, parse_entry_id,
            truncate_to_size,
        },
    },
};

pub struct FeedPage {
    pub conversations: Vec<ConversationEvents>,
    pub tombstones: Vec<Tombstone>,
    pub erased_answers: Vec<ErasedAnswer>,
    pub voided_rounds: Vec<VoidedRound>,
    pub last_entry_id: EntryId,
    /// Whether the entry at the offset is missing, so that the page starts at the oldest entry.
    pub is_reset: bool,
}

/// A feed entry that instructs the archive to erase the earlier conversations with this id, which
/// Redis may have purged.
pub struct Tombstone {
    pub entry_id: EntryId,
    pub conversation_id: String,
    /// The incarnation that Redis held, which has an `erased` event of its own, or 0 for none.
    pub live_incarnation: u64,
    pub created_at: Time,
    pub actor: Option<String>,
}

/// An answer that spent a round of a consultation, and was erased before this page was read.
pub struct ErasedAnswer {
    pub conversation_id: String,
    pub incarnation: u64,
    pub seq: u32,
    pub created_at: Time,
    pub responder: String,
}

/// The void of a round, whether or not its `retracted` event has been erased since.
pub struct VoidedRound {
    pub conversation_id: String,
    pub incarnation: u64,
    pub answer_seq: u32,
    pub voided_at: Time,
}

/// Consecutive entries of the feed.
struct FeedSlice {
    entries: Vec<StreamEntry>,
    /// For each of `entries`.
    round_changes: Vec<RoundChange>,
    is_reset: bool,
}

impl ErasedAnswer {
    fn find(pointer: &EventPointer, conversations: &[ConversationEvents]) -> Option<Self> {
        let EventPointer { ref conversation_id, incarnation, seq, created_at, .. } = *pointer;
        let responder = (conversations.iter())
            .filter(|group| group.incarnation() == incarnation)
            .filter(|group| group.conversation_id() == conversation_id)
            .find_map(|group| group.find_responder_of_erased_event(seq))?;
        Some(Self {
            conversation_id: conversation_id.clone(),
            incarnation,
            seq,
            created_at: Time(created_at),
            responder: responder.into(),
        })
    }
}

impl Tombstone {
    fn from_entry(StreamEntry { id, pointer, actor }: &StreamEntry) -> Option<Self> {
        (pointer.seq == 0 && !pointer.conversation_id.is_empty()).then(|| Self {
            entry_id: *id,
            conversation_id: pointer.conversation_id.clone(),
            live_incarnation: pointer.incarnation,
            created_at: Time(pointer.created_at),
            actor: actor.clone().filter(|actor| !actor.is_empty()),
        })
    }
}

/// Returns the page after `offset`, or `None` at the end of the feed. The page ends with the event
/// that takes its stored size past `max_bytes`.
pub async fn read_feed_page(
    context: RequestContext<'_>,
    offset: EntryId,
    max_bytes: usize,
) -> Result<Option<FeedPage>> {
    let FeedSlice { entries, round_changes, is_reset } =
        read_entries(context, offset, Limit::MAX_PAGE_SIZE).await?;
    let batch = fetch_events(context, truncate_to_size(&entries, max_bytes)).await?;
    let Some(last_entry_id) = batch.entries().next_back().map(|entry| entry.id) else {
        return Ok(None);
    };
    let tombstones = batch.entries().filter_map(Tombstone::from_entry).collect();
    let conversations = batch.into_conversations();
    let (mut erased_answers, mut voided_rounds) = (Vec::new(), Vec::new());
    let changes = entries.iter().zip(round_changes).filter(|(_, change)| change.answer_seq > 0);
    for (entry, RoundChange { answer_seq }) in
        changes.filter(|(entry, _)| entry.id <= last_entry_id)
    {
        let EventPointer { ref conversation_id, incarnation, seq, created_at, .. } = entry.pointer;
        if answer_seq == seq {
            erased_answers.extend(ErasedAnswer::find(&entry.pointer, &conversations));
        } else {
            let (conversation_id, voided_at) = (conversation_id.clone(), Time(created_at));
            voided_rounds.push(VoidedRound { conversation_id, incarnation, answer_seq, voided_at });
        }
    }
    Ok(Some(FeedPage {
        conversations,
        tombstones,
        erased_answers,
        voided_rounds,
        last_entry_id,
        is_reset,
    }))
}

/// Returns the age of the first entry after `offset`.
pub async fn get_consumer_lag(context: RequestContext<'_>, offset: EntryId) -> Result<Duration> {
    let entries = read_entries(context, offset, 1).await?.entries;
    let get_age_ms = |entry: &StreamEntry| context.now().saturating_sub(entry.pointer.created_at);
    Ok(Duration::from_millis(entries.first().map_or(0, get_age_ms)))
}

async fn read_entries(
    context: RequestContext<'_>,
    offset: EntryId,
    count: usize,
) -> Result<FeedSlice> {
    let reply =
        context.run_script(&ReadFeedEntries { after_id: format_after_id(offset), count }).await?;
    let (entries, round_changes) =
        reply.entries.0.into_iter().map(decode_entry).collect::<Result<_>>()?;
    Ok(FeedSlice { entries, round_changes, is_reset: reply.is_reset })
}

fn decode_entry(
    RawFeedEntry { id, value, actor }: RawFeedEntry,
) -> Result<(StreamEntry, RoundChange)> {
    let input = &mut &value[..];
    let (pointer, round_change) = (EventPointer::read(input).zip(RoundChange::read(input)))
        .ok_or_else(|| Error::decode("malformed feed entry"))?;
    Ok((StreamEntry { id: parse_entry_id(&id)?, pointer, actor }, round_change))
}
