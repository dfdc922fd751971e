//! Rebuilds one conversation, and replaces the live one with it.

use chat_rounds_schema::{
    constants::FORMAT_VERSION,
    keys::KeyScope,
    layout::List,
    records::{ConversationState, WriteTarget},
    script::Packed,
    scripts::recovery::CommitConversation,
};

use super::{
    candidates::{Candidate, Relation},
    divergence::find_common_seq,
    rebase::Rebase,
    replayed_event::{ReplayBatch, build_replayed_event, get_sender},
    staging::{BatchKind, Repair, RepairError, STAGED_ID},
};
use crate::{
    Result,
    db::{archive::ArchiveReader, stored_event::StoredEvent},
    service::{RequestContext, history::look_up_events},
};

/// Of a direct conversation that Redis lacks, only this many events are restored. Its history
/// continues into the archive, as it does after retention has trimmed it.
const MAX_DIRECT_EVENTS: u32 = 1000;

pub(super) struct RestorePlan<'a> {
    candidate: &'a Candidate,
    common_seq: u32,
    /// The events through this one are read from Redis, which may have some that the archive lacks.
    live_source_seq: u32,
    /// The archive's events are restored after this one.
    archive_after_seq: u32,
    /// The first page of those.
    first_page: Vec<Vec<u8>>,
}

/// Returns `None` if Redis has every archived event of `candidate`.
pub(super) async fn prepare_restore<'a>(
    context: RequestContext<'_>,
    reader: &dyn ArchiveReader,
    candidate: &'a Candidate,
) -> Result<Option<RestorePlan<'a>>> {
    let (archived, last_seq) = (&candidate.archived.state, candidate.last_event_seq);
    let (mut common_seq, mut live_source_seq) = (0, 0);
    if let (Some(live), Relation::Same) = (&candidate.live, candidate.relation) {
        common_seq = find_common_seq(context, reader, candidate, live).await?;
        // A new erasure has deleted the events that would show a divergence, but not its outcome.
        let has_lost_outcome = live.erased_seq > common_seq
            && archived.expires_at > 0
            && (archived.rounds_used > live.rounds_used
                || (archived.closed_at > 0 && archived.closed_at != live.closed_at));
        if common_seq >= last_seq && !has_lost_outcome {
            return Ok(None);
        }
        common_seq = common_seq.min(last_seq);
        if live.erased_seq.max(archived.erased_seq) <= common_seq {
            live_source_seq = common_seq;
        }
    }
    let is_whole = archived.expires_at > 0 || live_source_seq > 0;
    let archive_after_seq =
        if is_whole { live_source_seq } else { last_seq.saturating_sub(MAX_DIRECT_EVENTS) };
    let first_page =
        candidate.read_archived_page(context.tenant(), reader, archive_after_seq, last_seq).await?;
    let plan =
        RestorePlan { candidate, common_seq, live_source_seq, archive_after_seq, first_page };
    Ok((!plan.first_page.is_empty() || live_source_seq > 0).then_some(plan))
}

pub(super) async fn restore_conversation(
    repair: &mut Repair<'_>,
    reader: &dyn ArchiveReader,
    mut plan: RestorePlan<'_>,
) -> Result<(), RepairError> {
    let mut state = stage_restored_events(repair, reader, &mut plan).await?;
    let candidate = plan.candidate;
    adopt_archived_totals(&mut state, candidate);
    let mut rebase = Rebase::new(repair.context(), state, plan.common_seq);
    add_pending_erasure(&mut rebase, candidate)?;

    // Each iteration rebases only what was written during the previous one, so the iterations get
    // shorter until one fits between two writes.
    loop {
        let live = reload_live_state(repair.context(), candidate).await?;
        if let Some(live) = live.as_ref().filter(|_| candidate.relation != Relation::Absent) {
            rebase.add_new_events(&candidate.archived.id, live).await?;
        }
        if !rebase.batch.events.is_empty() {
            let (state, batch) = (rebase.state.clone(), std::mem::take(&mut rebase.batch));
            rebase.state = repair.stage_batch(state, batch, BatchKind::Rebased).await?;
        }
        if commit_conversation(repair, &plan, &rebase, live.as_ref()).await? {
            return Ok(());
        }
    }
}

/// Fails with a conflict unless Redis holds the incarnation that it held for `candidate`, if any.
async fn reload_live_state(
    context: RequestContext<'_>,
    candidate: &Candidate,
) -> Result<Option<ConversationState>, RepairError> {
    let live = context.get_states(&[&candidate.archived.id]).await?.pop().flatten();
    let get_incarnation =
        |state: &Option<ConversationState>| state.as_ref().map(|state| state.incarnation);
    if get_incarnation(&live) != get_incarnation(&candidate.live) {
        return Err(RepairError::Conflict);
    }
    Ok(live)
}

/// Returns false if the conversation no longer has the state `live`.
async fn commit_conversation(
    repair: &mut Repair<'_>,
    &RestorePlan { candidate, common_seq, .. }: &RestorePlan<'_>,
    rebase: &Rebase<'_>,
    live: Option<&ConversationState>,
) -> Result<bool, RepairError> {
    let (id, state, restored_seq) =
        (&*candidate.archived.id, rebase.state.clone(), rebase.restored_seq);
    let merged_live = live.filter(|_| candidate.relation != Relation::Absent);
    let (target, subject_id) = build_target(id, &state, merged_live);
    let is_live_responder = candidate.relation == Relation::Same
        && merged_live.is_some_and(|live| live.get_responder_at(common_seq) == state.responder);
    let last_assignment = state.past_assignments.0.last().filter(|_| !is_live_responder);
    let script = CommitConversation {
        step: repair.take_step(),
        erasure_count: repair.progress.erasure_count,
        live_incarnation: live.map_or(0, |live| live.incarnation),
        live_last_seq: live.map_or(0, |live| live.last_seq),
        retains_live_keys: live.is_none() || merged_live.is_some(),
        common_seq,
        restored_seq,
        responder_first_seq: last_assignment.map_or(0, |assignment| assignment.end_seq),
        subject_id: subject_id.into(),
        stale_void_keys: rebase.stale_void_keys.clone(),
        state: Packed(state),
    };
    let (user_id, peer_id) = (&*target.user_id, &*target.peer_id);
    let scope = KeyScope { conversation_id: id, user_id, peer_id, subject_id, each: &[STAGED_ID] };
    repair.run_scoped_step(&script, scope, Some(&target)).await
}

/// Stages the common and the lost events, or continues an earlier sweep's staging of them.
async fn stage_restored_events(
    repair: &mut Repair<'_>,
    reader: &dyn ArchiveReader,
    plan: &mut RestorePlan<'_>,
) -> Result<ConversationState, RepairError> {
    let Candidate { archived, last_event_seq, .. } = plan.candidate;
    let staged = repair.progress.staged_state.take();
    let (mut state, mut kind) =
        match staged.filter(|staged| staged.incarnation == archived.state.incarnation) {
            Some(staged) => (staged, BatchKind::Restored),
            None => (build_initial_state(plan.candidate), BatchKind::FirstRestored),
        };
    while state.last_seq < *last_event_seq {
        let context = repair.context();
        let mut page = Vec::new();
        if state.last_seq < plan.live_source_seq {
            let range = (state.last_seq, plan.live_source_seq + 1);
            page = look_up_events(context, &archived.id, range, false).await?.events;
        }
        let is_from_redis = !page.is_empty();
        if !is_from_redis && state.last_seq <= plan.archive_after_seq {
            page = std::mem::take(&mut plan.first_page);
        } else if !is_from_redis {
            page = plan
                .candidate
                .read_archived_page(context.tenant(), reader, state.last_seq, *last_event_seq)
                .await?;
        }
        if page.is_empty() {
            break;
        }
        let batch = build_restored_batch(&page, &archived.state, is_from_redis)?;
        state = repair.stage_batch(state, batch, kind).await?;
        kind = BatchKind::Restored;
    }
    Ok(state)
}

/// The idempotency keys and the file records of an event from Redis are still there.
fn build_restored_batch(
    page: &[Vec<u8>],
    state: &ConversationState,
    is_from_redis: bool,
) -> Result<ReplayBatch> {
    let mut batch = ReplayBatch::default();
    for encoded in page {
        let event = StoredEvent::decode(encoded)?;
        let mut replayed = build_replayed_event(&event, state)?;
        if is_from_redis {
            replayed.idempotency_key.clear();
        } else {
            batch.add_files(&event, get_sender(&event, state), event.header.seq);
        }
        batch.events.push(replayed);
    }
    Ok(batch)
}

/// Returns the state before the first event. It has the final terms and the restored assignments.
fn build_initial_state(
    Candidate { archived, last_event_seq, live, relation }: &Candidate,
) -> ConversationState {
    let (archived, live) =
        (&archived.state, live.as_ref().filter(|_| *relation != Relation::Absent));
    let mut assignments = archived.past_assignments.0.clone();
    assignments.retain(|assignment| assignment.end_seq <= *last_event_seq);
    // Earlier releases archived no terms.
    let terms = live.filter(|_| archived.format == 0).unwrap_or(archived);
    let ttl_seconds = match archived.format {
        0 => infer_ttl_seconds(archived, terms),
        _ => archived.ttl_seconds,
    };
    let has_open_digest = archived.open_digest != [0; 8];
    ConversationState {
        format: FORMAT_VERSION,
        incarnation: archived.incarnation,
        asker: archived.asker.clone(),
        responder: archived.get_responder_at(*last_event_seq).into(),
        queue: archived.get_queue_at(*last_event_seq).into(),
        assignment_count: assignments.len() as u8,
        past_assignments: List(assignments),
        rounds: archived.rounds,
        ttl_seconds,
        answer_within_seconds: terms.answer_within_seconds,
        messages_per_turn: terms.messages_per_turn,
        remind_before_seconds: terms.remind_before_seconds,
        opened_at: archived.opened_at,
        waiting_since: archived.opened_at,
        expires_at: archived.expires_at,
        open_digest: live.filter(|_| !has_open_digest).unwrap_or(archived).open_digest,
        ..ConversationState::default()
    }
}

/// Returns the `ttl_seconds` that yields the archived deadline under the other `terms`.
fn infer_ttl_seconds(archived: &ConversationState, terms: &ConversationState) -> u32 {
    let start = match (archived.expires_at, terms.answer_within_seconds, archived.answered_at) {
        (0, ..) => return 0,
        (_, 0, _) => archived.opened_at,
        (_, _, 0) => return terms.ttl_seconds,
        (.., answered_at) => answered_at,
    };
    (archived.expires_at.saturating_sub(start) / 1000).max(1) as u32
}

/// The replay cannot count events that are erased or not restored, so this takes the fields that
/// depend on them from the archived state, if that describes the same events.
fn adopt_archived_totals(state: &mut ConversationState, candidate: &Candidate) {
    let archived = &candidate.archived.state;
    if archived.last_seq != state.last_seq && !(state.erased_seq > 0 && state.closed_seq > 0) {
        return;
    }
    (state.rounds, state.rounds_used) = (archived.rounds, archived.rounds_used);
    (state.answered_at, state.late_void_count) = (archived.answered_at, archived.late_void_count);
    (state.closed_at, state.close_reason) = (archived.closed_at, archived.close_reason);
    state.last_sender_role = archived.last_sender_role;
    state.asker_read_seq = state.asker_read_seq.max(archived.asker_read_seq);
    state.responder_read_seq = state.responder_read_seq.max(archived.responder_read_seq);
    if archived.format > 0 {
        (state.waiting_since, state.last_answer_seq) =
            (archived.waiting_since, archived.last_answer_seq);
        state.late_correction_count = archived.late_correction_count;
    }
}

/// Adds an erasure that has been acknowledged, but whose event is not in the archive.
fn add_pending_erasure(
    rebase: &mut Rebase<'_>,
    Candidate { archived, .. }: &Candidate,
) -> Result<()> {
    if archived.state.erased_seq <= rebase.restored_seq {
        return Ok(());
    }
    let event = archived.pending_erased_event.as_deref().map(StoredEvent::decode).transpose()?;
    rebase.add_erasure(archived.state.updated_at, event.and_then(|event| event.content.actor))
}

/// Returns the target and the subject that `CommitConversation` requires.
fn build_target<'a>(
    conversation_id: &str,
    state: &ConversationState,
    live: Option<&'a ConversationState>,
) -> (WriteTarget, &'a str) {
    let former_ids = live.into_iter().flat_map(|live| [&*live.asker, &*live.responder]);
    let mut former_ids = former_ids.filter(|id| !id.is_empty() && !state.is_participant(id));
    let is_direct = state.is_direct();
    let mut user_id = &*state.asker;
    if user_id.is_empty() && (is_direct || live.is_some_and(|live| !live.asker.is_empty())) {
        user_id = former_ids.next().unwrap_or_default();
    }
    let mut peer_id = &*state.responder;
    if peer_id.is_empty() && is_direct {
        peer_id = former_ids.next().unwrap_or_default();
    }
    let target = WriteTarget {
        conversation_id: conversation_id.into(),
        user_id: user_id.into(),
        peer_id: peer_id.into(),
        ..WriteTarget::default()
    };
    (target, former_ids.next().unwrap_or_default())
}
