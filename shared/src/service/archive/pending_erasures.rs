//! Applies acknowledged erasures to archived conversations before the sweep does. The rules are
//! those of the archive's `apply_tombstones.sql` and `anonymize_user.sql`.

use chat_rounds_schema::{
    records::{ConversationState, ErasureRecord, EventHeader},
    scripts::archive::{BeginArchiveRead, TombstoneRecord},
};

use crate::{
    Error, Result,
    db::{
        archive::{ARCHIVE_CONSUMER, ArchivedConversation},
        stored_event::{EventContent, EventPayload, StoredEvent},
    },
    model::EntryId,
    service::RequestContext,
};

/// With this many tombstones or erasures of users pending in a tenant, its archive is unavailable
/// until the sweep has caught up. The limit bounds the work of each read.
pub(super) const MAX_PENDING_COUNT: usize = 2000;

/// Each list is in feed order, with each item's position in the feed.
pub(in crate::service) struct PendingErasures {
    tombstones: Vec<(EntryId, TombstoneRecord)>,
    user_erasures: Vec<(EntryId, ErasureRecord)>,
}

impl PendingErasures {
    /// Returns them, and whether the policy shares presence. Fails if `max_count` are pending.
    pub async fn load(context: RequestContext<'_>, max_count: usize) -> Result<(Self, bool)> {
        let script = BeginArchiveRead { consumer: ARCHIVE_CONSUMER.into(), max_count };
        let reply = context.run_script(&script).await?;
        if reply.tombstones.len().max(reply.erasures.len()) >= max_count {
            let cause = format!("at least {max_count} erasures are waiting for the sweep");
            return Err(Error::unavailable(
                "The archive is applying erasures. Retry the request.",
                cause,
            ));
        }
        let offset = reply.offset.as_deref().map(str::parse).transpose().map_err(Error::decode)?;
        let mut tombstones = sort_by_entry(reply.tombstones, |tombstone| &tombstone.feed_entry)?;
        tombstones.retain(|(entry_id, _)| Some(*entry_id) > offset);
        let erasures = reply.erasures.into_iter().flatten();
        let erasures = erasures.filter(|erasure| !erasure.user_id.is_empty()).collect();
        let user_erasures = sort_by_entry(erasures, |erasure| &erasure.feed_entry)?;
        Ok((Self { tombstones, user_erasures }, reply.shares_presence))
    }

    /// Whether [`Self::apply`] needs the state that Redis holds for this id.
    pub fn needs_live_state(&self, conversation_id: &str) -> bool {
        self.tombstones.iter().any(|(_, tombstone)| {
            tombstone.conversation_id == conversation_id && tombstone.live_incarnation != 0
        })
    }

    /// `conversations` must include every incarnation of each of its ids.
    pub fn apply(
        &self,
        conversations: &mut [ArchivedConversation],
        live_states: &[ConversationState],
    ) {
        for (entry_id, tombstone) in &self.tombstones {
            apply_tombstone(*entry_id, tombstone, conversations, live_states);
        }
        for (entry_id, erasure) in &self.user_erasures {
            let earlier = conversations.iter_mut().filter(|row| row.first_entry_id < *entry_id);
            earlier.for_each(|conversation| apply_user_erasure(erasure, conversation));
        }
    }
}

fn sort_by_entry<T>(records: Vec<T>, get_entry: impl Fn(&T) -> &str) -> Result<Vec<(EntryId, T)>> {
    let mut sorted = Vec::new();
    for record in records {
        sorted.push((get_entry(&record).parse().map_err(Error::decode)?, record));
    }
    sorted.sort_by_key(|&(entry_id, _)| entry_id);
    Ok(sorted)
}

/// Erases the latest conversation with the id and the earlier ones of the same asker, or every
/// incarnation of a direct conversation.
fn apply_tombstone(
    entry_id: EntryId,
    tombstone: &TombstoneRecord,
    conversations: &mut [ArchivedConversation],
    live_states: &[ConversationState],
) {
    let TombstoneRecord { live_incarnation, created_at, conversation_id, actor, .. } = tombstone;
    let rows = conversations.iter_mut();
    let mut rows: Vec<_> =
        rows.filter(|row| row.id == *conversation_id && row.first_entry_id < entry_id).collect();
    let archived_states = rows.iter().map(|row| &row.state);
    let latest = match live_incarnation {
        0 => rows.iter().rev().max_by_key(|row| row.first_entry_id).map(|row| &row.state),
        _ => live_states
            .iter()
            .chain(archived_states)
            .find(|state| state.incarnation == *live_incarnation),
    };
    let latest = latest.map(|state| (state.incarnation, state.asker.clone()));
    for row in &mut rows {
        let state = &row.state;
        // If the latest is unknown, its asker may be anyone.
        let is_covered = latest.as_ref().is_none_or(|(incarnation, asker)| {
            state.incarnation == *incarnation || (state.asker == *asker && !asker.is_empty())
        });
        if (is_covered || state.expires_at == 0)
            && state.incarnation != *live_incarnation
            && state.erased_seq != state.last_seq
        {
            erase_content(row, *created_at, actor);
        }
    }
}

/// Erases a consultation that the user asked in, or their direct conversation, and removes their id.
fn apply_user_erasure(erasure: &ErasureRecord, conversation: &mut ArchivedConversation) {
    let ErasureRecord { user_id, actor, requested_at, .. } = erasure;
    let state = &mut conversation.state;
    if state.asker == *user_id {
        state.asker.clear();
    } else if state.responder == *user_id && state.expires_at == 0 {
        state.responder.clear();
    } else {
        return;
    }
    erase_content(conversation, *requested_at, if actor == user_id { "" } else { actor });
}

/// `actor` is empty if there is none.
fn erase_content(conversation: &mut ArchivedConversation, erased_at: u64, actor: &str) {
    let state = &mut conversation.state;
    state.last_seq += 1;
    state.erased_seq = state.last_seq;
    state.updated_at = state.updated_at.max(erased_at);
    state.last_message_seq = 0;
    let header = EventHeader {
        seq: state.last_seq,
        created_at: state.updated_at,
        rounds_left: if state.rounds < 0 { -1 } else { state.rounds - state.rounds_used as i32 },
        expires_at: state.expires_at,
        ..EventHeader::default()
    };
    let actor = Some(actor).filter(|actor| !actor.is_empty());
    let event =
        StoredEvent { header, content: EventContent { actor, payload: EventPayload::Erased } };
    conversation.pending_erased_event = Some(event.encode());
    (conversation.metadata, conversation.last_message) = (None, None);
}
