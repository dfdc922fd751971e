//! Checks the index's candidates against what Redis knows.

use std::collections::BTreeSet;

use chat_rounds_schema::records::ConversationState;
use futures_util::future::try_join_all;

use super::index::Candidate;
use crate::{
    Code, Result,
    auth::{Permission, Principal},
    db::{
        archive::ArchivedConversation,
        stored_event::{EventPayload, StoredEvent},
    },
    model::SearchCursor,
    service::{RequestContext, archive::ArchiveSession, history::look_up_event, visibility::View},
};

/// An event that is not erased, in a conversation that the caller may read.
pub(super) struct VerifiedCandidate {
    pub position: SearchCursor,
    pub encoded_event: Vec<u8>,
    pub state: ConversationState,
    pub view: View,
}

/// Returns the candidates that remain, in order. Adds the conversations of the others to
/// `excluded_incarnations`.
pub(super) async fn verify_candidates(
    session: &ArchiveSession<'_>,
    candidates: Vec<Candidate>,
    excluded_incarnations: &mut Vec<u64>,
) -> Result<Vec<VerifiedCandidate>> {
    if candidates.is_empty() {
        return Ok(Vec::new());
    }
    let ids: BTreeSet<_> =
        candidates.iter().map(|found| &*found.position.conversation_id).collect();
    let ids = Vec::from_iter(ids);
    let live_states = session.get_live_states(&ids).await?;
    let archived = session.load_conversations(&ids).await?;

    let context = session.context();
    let mut refreshes = Vec::new();
    for Candidate { position, encoded_event } in &candidates {
        let id_index = ids.partition_point(|id| *id < &*position.conversation_id);
        let live_state = live_states[id_index].as_ref();
        match find_readable_state(position, live_state, &archived, context.principal) {
            Some((state, view)) => {
                let is_live = live_state.is_some_and(|live| live.incarnation == state.incarnation);
                // `has_retractions` covers only messages, and not notices or notes.
                let payload = StoredEvent::decode(encoded_event)?.content.payload;
                let may_be_retracted = is_live
                    && (state.has_retractions || !matches!(payload, EventPayload::Message { .. }));
                let (position, encoded_event) = (position.clone(), encoded_event.clone());
                let verified =
                    VerifiedCandidate { position, encoded_event, state: state.clone(), view };
                refreshes.push(refresh_event(context, verified, may_be_retracted));
            }
            None => excluded_incarnations.push(position.incarnation),
        }
    }
    Ok(try_join_all(refreshes).await?.into_iter().flatten().collect())
}

/// Returns the current state of the event's conversation, or `None` if the event is erased or the
/// caller may not read it. Of the conversations that have used one id, a user's history shows only
/// the latest that they may read, and so does their search.
fn find_readable_state<'a>(
    position: &SearchCursor,
    live_state: Option<&'a ConversationState>,
    archived: &'a [ArchivedConversation],
    principal: Principal<'_>,
) -> Option<(&'a ConversationState, View)> {
    let archived_states =
        archived.iter().filter(|row| row.id == position.conversation_id).map(|row| &row.state);
    let is_target = |state: &ConversationState| state.incarnation == position.incarnation;
    // A pending erasure of a user shows only in the archived state, and an erase only in Redis's.
    let mut all_states = live_state.into_iter().chain(archived_states.clone());
    if all_states.any(|state| is_target(state) && position.seq < state.erased_seq) {
        return None;
    }

    let live_incarnation = live_state.map(|state| state.incarnation);
    let purged_states = archived_states.filter(|state| Some(state.incarnation) != live_incarnation);
    let mut readable = (live_state.into_iter().chain(purged_states))
        .filter_map(|state| Some((state, View::for_conversation(state, principal)?)));
    if principal.has_permission(Permission::ReadAll) {
        readable.find(|(state, _)| is_target(state))
    } else {
        readable.next().filter(|(state, _)| is_target(state))
    }
}

/// If `may_be_retracted`, replaces the archive's copy of the event with Redis's. Returns `None` if
/// the caller has just lost access to it.
async fn refresh_event(
    context: RequestContext<'_>,
    mut candidate: VerifiedCandidate,
    may_be_retracted: bool,
) -> Result<Option<VerifiedCandidate>> {
    if may_be_retracted {
        let SearchCursor { conversation_id, seq, at, .. } = &candidate.position;
        let lookup = match look_up_event(context, conversation_id, *seq).await {
            Err(error) if error.code == Code::NotFound => return Ok(None),
            result => result?,
        };
        // Redis lacks a trimmed event, and after a restore it may have another with this seq.
        if let Some(encoded) = lookup.encoded
            && StoredEvent::decode(&encoded)?.header.created_at == *at
        {
            candidate.encoded_event = encoded;
        }
    }
    Ok(Some(candidate))
}
