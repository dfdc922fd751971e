//! Reads events from their conversations, for an archive that has missed part of the feed.

use chat_rounds_schema::{
    keys,
    records::{ConversationState, EventPointer},
};

use super::read_feed::Tombstone;
use crate::{
    Result,
    db::format_v1::parse_last_feed_entry,
    service::{
        RequestContext,
        events::{ConversationEvents, StreamEntry, fetch_events},
    },
};

const MAX_EVENTS_PER_BATCH: usize = 100;
/// The range of `EventPointer::size`.
const MAX_EVENT_BYTES: usize = u16::MAX as usize;

/// A conversation's events from `next_seq` on, which the archive may lack.
#[derive(Clone)]
pub struct Gap {
    pub conversation_id: String,
    pub next_seq: u32,
}

pub struct Backfill {
    pub conversations: Vec<ConversationEvents>,
    /// For each gap, its `next_seq` after this batch, or `None` if the batch completes it.
    pub next_seqs: Vec<Option<u32>>,
}

/// Reads one batch of the events in `gaps`, of about `max_bytes` at most.
pub async fn read_gaps(
    context: RequestContext<'_>,
    gaps: &[Gap],
    max_bytes: usize,
) -> Result<Backfill> {
    let states =
        get_states(context, gaps.iter().map(|gap| &*gap.conversation_id).collect()).await?;
    let mut missing_seqs: Vec<_> =
        gaps.iter().zip(&states).map(|(gap, state)| gap.next_seq..=state.last_seq).collect();
    let (mut conversations, mut event_count, mut byte_count) = (Vec::new(), 0, 0);
    while event_count < MAX_EVENTS_PER_BATCH && byte_count < max_bytes {
        // Without a feed entry an event's size is unknown, so each fetch assumes the largest.
        let fetch_count = (max_bytes - byte_count).div_ceil(MAX_EVENT_BYTES);
        let mut entries = Vec::new();
        for ((gap, state), seqs) in gaps.iter().zip(&states).zip(&mut missing_seqs) {
            for seq in seqs.take(fetch_count - entries.len()) {
                entries.push(build_entry(&gap.conversation_id, state, seq)?);
            }
        }
        if entries.is_empty() {
            break;
        }
        let fetched =
            fetch_events(context.with_new_deadline(), &entries).await?.into_conversations();
        event_count += entries.len();
        byte_count += fetched.iter().map(ConversationEvents::get_byte_count).sum::<usize>();
        conversations.extend(fetched);
    }
    let next_seqs = missing_seqs.iter_mut().map(Iterator::next).collect();
    Ok(Backfill { conversations, next_seqs })
}

/// Reads the latest `erased` event of each tombstone's conversation. A repeated erase request
/// writes a tombstone but no new event, and the archive may have missed the first event.
pub async fn read_erased_events(
    context: RequestContext<'_>,
    tombstones: &[Tombstone],
) -> Result<Vec<ConversationEvents>> {
    let ids: Vec<_> = tombstones.iter().map(|tombstone| &*tombstone.conversation_id).collect();
    let states = get_states(context, ids.clone()).await?;
    let mut entries = Vec::new();
    for (conversation_id, state) in ids.into_iter().zip(states) {
        if state.erased_seq > 0 {
            entries.push(build_entry(conversation_id, &state, state.erased_seq)?);
        }
    }
    Ok(fetch_events(context.with_new_deadline(), &entries).await?.into_conversations())
}

/// A conversation that does not exist gets the default state, which has no events.
async fn get_states(
    context: RequestContext<'_>,
    conversation_ids: Vec<&str>,
) -> Result<Vec<ConversationState>> {
    if conversation_ids.is_empty() {
        return Ok(Vec::new());
    }
    let mut command = redis::cmd("MGET");
    for conversation_id in conversation_ids {
        command.arg(context.build_key(keys::STATE, conversation_id));
    }
    let states: Vec<Option<ConversationState>> = context.query(&command).await?;
    Ok(states.into_iter().map(Option::unwrap_or_default).collect())
}

/// Builds a substitute for an event's feed entry. It has the id of the conversation's last entry.
fn build_entry(conversation_id: &str, state: &ConversationState, seq: u32) -> Result<StreamEntry> {
    let pointer = EventPointer {
        incarnation: state.incarnation,
        seq,
        conversation_id: conversation_id.into(),
        ..EventPointer::default()
    };
    Ok(StreamEntry { id: parse_last_feed_entry(state)?, pointer, actor: None })
}
