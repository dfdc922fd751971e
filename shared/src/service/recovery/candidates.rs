//! Selects the archived conversations that Redis may lack events of.

use chat_rounds_schema::{constants::FORMAT_VERSION, records::ConversationState};

use super::staging::Repair;
use crate::{
    Result,
    db::{
        archive::{ArchiveReader, ArchivedConversation, ConversationOutline},
        format_v1::parse_last_feed_entry,
    },
    service::{archive::PendingErasures, transaction::upgrade_conversation},
};

const PAGE_SIZE: usize = 200;
/// As many as Lua's `unpack` allows, since the archive applies none until the repair has ended.
const MAX_PENDING_ERASURES: usize = 7500;
/// A closed consultation that Redis lacks is restored if it was written to this recently, since its
/// participants may still retry, correct or retract. An older one is served from the archive.
const RECENT_MS: u64 = 24 * 3_600_000;

pub(super) struct Candidate {
    /// With the pending erasures applied, unless Redis holds this incarnation.
    pub archived: ArchivedConversation,
    /// The seq of the archive's last event. The archived state can be further on.
    pub last_event_seq: u32,
    /// What Redis holds under this id.
    pub live: Option<ConversationState>,
    pub relation: Relation,
}

/// How the conversation in Redis relates to the archived one.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Relation {
    /// Redis holds none, or an earlier incarnation that retention has purged since.
    Absent,
    Same,
    /// The same participants have started it again since the loss, because it was missing.
    Recreated,
}

/// Returns the candidates in the page of conversations after `after_id`, and that page's last id.
/// Returns `None` after the last page.
pub(super) async fn find_candidates(
    repair: &Repair<'_>,
    reader: &dyn ArchiveReader,
    after_id: &str,
) -> Result<Option<(Vec<Candidate>, String)>> {
    let tenant = repair.context().tenant();
    let outlines = reader.list_outlines(tenant, after_id, PAGE_SIZE).await?;
    let Some(last_id) = outlines.last().map(|outline| outline.id.clone()) else { return Ok(None) };
    let ids: Vec<_> = outlines.iter().map(|outline| &*outline.id).collect();
    let live_states = repair.context().get_states(&ids).await?;
    let mut selected: Vec<_> = outlines.iter().zip(live_states).collect();
    selected.retain(|(outline, live)| may_lack_events(repair, outline, live.as_ref()));
    if selected.is_empty() {
        return Ok(Some((Vec::new(), last_id)));
    }

    let ids: Vec<_> = selected.iter().map(|(outline, _)| &*outline.id).collect();
    let mut conversations = reader.load_conversations(tenant, &ids).await?;
    let (pending_erasures, _) =
        PendingErasures::load(repair.context(), MAX_PENDING_ERASURES).await?;
    let mut candidates = Vec::new();
    for (outline, mut live) in selected {
        if live.as_ref().is_some_and(|live| live.format < FORMAT_VERSION) {
            upgrade_conversation(repair.context(), &outline.id).await?;
            live = repair.context().get_states(&[&outline.id]).await?.pop().flatten();
        }
        let mut incarnations: Vec<_> =
            conversations.extract_if(.., |row| row.id == outline.id).collect();
        let is_latest = |row: &ArchivedConversation| row.state.incarnation == outline.incarnation;
        let Some(index) = incarnations.iter().position(is_latest) else { continue };
        let is_live_archived = |live: &ConversationState| {
            incarnations.iter().any(|row| row.state.incarnation == live.incarnation)
        };
        let relation = match &live {
            Some(live) if live.incarnation == outline.incarnation => Relation::Same,
            Some(live) if !is_live_archived(live) => {
                // Otherwise the id has been reused for another conversation, which stays as it is.
                let is_same_asker =
                    !live.asker.is_empty() && live.asker == incarnations[index].state.asker;
                if !(is_in_working_set(repair, outline) && (outline.is_direct || is_same_asker)) {
                    continue;
                }
                Relation::Recreated
            }
            _ => Relation::Absent,
        };
        if relation != Relation::Same {
            pending_erasures.apply(&mut incarnations, live.as_slice());
        }
        let archived = incarnations.swap_remove(index);
        candidates.push(Candidate {
            archived,
            last_event_seq: outline.last_event_seq,
            live,
            relation,
        });
    }
    Ok(Some((candidates, last_id)))
}

fn may_lack_events(
    repair: &Repair<'_>,
    outline: &ConversationOutline,
    live: Option<&ConversationState>,
) -> bool {
    let Some(live) = live else { return is_in_working_set(repair, outline) };
    let version = repair.progress.repair.version;
    let has_no_new_events = parse_last_feed_entry(live).is_ok_and(|entry_id| entry_id.0 <= version);
    !(live.incarnation == outline.incarnation
        && has_no_new_events
        && live.last_seq >= outline.last_event_seq)
}

/// Whether Redis should hold the conversation. One that retention or eviction may have removed is
/// not lost.
fn is_in_working_set(repair: &Repair<'_>, outline: &ConversationOutline) -> bool {
    let is_within_retention = outline.updated_at.cast_signed() > repair.progress.retention_cutoff;
    let is_recent = outline.updated_at + RECENT_MS > repair.progress.repair.started_at;
    outline.is_open_consultation || (is_within_retention && (outline.is_direct || is_recent))
}
