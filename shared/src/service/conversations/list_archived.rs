//! The part of a user's list that follows the conversations in Redis: those that only the archive
//! holds, the most recently opened first.
//!
//! It starts from the user's newest row, whatever the earlier pages had, and skips what Redis holds
//! at that moment. A conversation that retention purges between two pages is therefore not missed.

use super::describe::DescribedBatch;
use crate::{
    Result,
    db::archive::ArchivedConversation,
    model::{ArchiveListCursor, Conversation, JsonItems},
    service::{archive::ArchiveSession, events::MAX_CONVERSATIONS_PER_SCRIPT},
};

/// The rows that one request skips are bounded by these. Its page is then short, or even empty.
const MAX_SCAN_COUNT: usize = 10;
const ROWS_PER_SCAN: usize = 500;

/// Returns the page after `cursor`, and the cursor of the next page.
pub(super) async fn fill_archived_page(
    session: &ArchiveSession<'_>,
    user_id: &str,
    mut cursor: ArchiveListCursor,
    limit: usize,
    filter: impl Fn(&Conversation) -> bool,
) -> Result<(JsonItems, Option<ArchiveListCursor>)> {
    let mut page = JsonItems::default();
    // The extra row shows whether there is a next page.
    let mut row_count = limit + 1;
    for _ in 0..MAX_SCAN_COUNT {
        let mut positions = session.list_conversations(user_id, &cursor, row_count).await?;
        let is_last_scan = positions.len() < row_count;
        let candidates = remove_live_conversations(session, user_id, &positions).await?;
        for chunk in candidates.chunks(limit.min(MAX_CONVERSATIONS_PER_SCRIPT)) {
            let ids: Vec<_> = chunk.iter().map(|position| &*position.conversation_id).collect();
            let conversations = load_listed_conversations(session, user_id, &ids, chunk).await?;
            let batch = DescribedBatch::from_archive(session, &ids, conversations).await?;
            for overview in batch.render_overviews() {
                let (index, overview) = overview?;
                if filter(&overview.conversation) {
                    page.push(&overview);
                }
                if page.is_full(limit) {
                    let is_end = is_last_scan && positions.last() == Some(chunk[index]);
                    return Ok((page, (!is_end).then(|| chunk[index].clone())));
                }
            }
        }
        match positions.pop() {
            Some(last_position) if !is_last_scan => cursor = last_position,
            _ => return Ok((page, None)),
        }
        row_count = ROWS_PER_SCAN;
    }
    Ok((page, Some(cursor)))
}

/// Omits each conversation that Redis holds, or whose id the user has again in Redis.
async fn remove_live_conversations<'a>(
    session: &ArchiveSession<'_>,
    user_id: &str,
    positions: &'a [ArchiveListCursor],
) -> Result<Vec<&'a ArchiveListCursor>> {
    let ids: Vec<_> = positions.iter().map(|position| &*position.conversation_id).collect();
    let mut candidates = Vec::new();
    for (position, live_state) in positions.iter().zip(session.get_live_states(&ids).await?) {
        if live_state.is_none_or(|state| {
            state.incarnation != position.incarnation && !state.is_participant(user_id)
        }) {
            candidates.push(position);
        }
    }
    Ok(candidates)
}

/// Returns, with its index in `positions`, each conversation that is the user's latest with its id.
async fn load_listed_conversations(
    session: &ArchiveSession<'_>,
    user_id: &str,
    ids: &[&str],
    positions: &[&ArchiveListCursor],
) -> Result<Vec<(usize, ArchivedConversation)>> {
    let mut rows = session.load_conversations(ids).await?;
    rows.retain(|row| row.state.is_participant(user_id));
    let mut listed = Vec::new();
    for (index, position) in positions.iter().enumerate() {
        if let Some(latest) = rows.iter().position(|row| row.id == position.conversation_id)
            && rows[latest].state.incarnation == position.incarnation
        {
            listed.push((index, rows.remove(latest)));
            rows.retain(|row| row.id != position.conversation_id);
        }
    }
    Ok(listed)
}
