//! Builds one page of search results.

use chat_rounds_schema::keys;

use super::{
    index::{SearchFilter, SearchIndex},
    verify_candidates::{VerifiedCandidate, verify_candidates},
};
use crate::{
    Error, Result,
    auth::Permission,
    db::stored_event::StoredEvent,
    model::{SearchCursor, SearchPage, SearchRequest, SearchResult},
    service::{RequestContext, archive::ArchiveSession, visibility::render_event},
};

/// How many of the user's most recently active conversations are read from Redis. An assignment
/// that the sweep has not archived is among them, unless this many others were active since.
const RECENT_CONVERSATION_COUNT: usize = 200;

/// A query after the first is needed only to replace candidates that Redis has overruled.
const MAX_QUERY_COUNT: usize = 32;

/// What each query costs in the read quota, in addition to the events that it returns.
const QUERY_COST_BYTES: usize = 256 * 1024;

/// Fails with 404 if the server has no archive.
pub async fn search_events(
    context: RequestContext<'_>,
    request: &SearchRequest,
    index: &impl SearchIndex,
) -> Result<SearchPage> {
    let after = request.page.as_deref().filter(|page| !page.is_empty());
    let after = after.map(SearchCursor::decode).transpose()?;
    let session = ArchiveSession::begin(context).await?;
    let result = build_page(&session, request, after, index).await;
    session.finish(result).await
}

async fn build_page(
    session: &ArchiveSession<'_>,
    request: &SearchRequest,
    after: Option<SearchCursor>,
    index: &impl SearchIndex,
) -> Result<SearchPage> {
    let context = session.context();
    let page_size = request.resolve_page_size();
    let viewer_id =
        (!context.principal.has_permission(Permission::ReadAll)).then_some(context.user_id);
    let mut filter = SearchFilter {
        request,
        viewer_id,
        included_ids: list_recent_conversations(context, viewer_id).await?,
        excluded_incarnations: Vec::new(),
        after,
        // The extra one shows whether there is a next page.
        count: page_size + 1,
    };

    let (mut page, mut last_position) = (SearchPage::default(), None);
    for _ in 0..MAX_QUERY_COUNT {
        session.add_cost(0, QUERY_COST_BYTES);
        let candidates = session.run_with_timeout(index.find_candidates(session, &filter)).await?;
        session.add_cost(
            candidates.len(),
            candidates.iter().map(|found| found.encoded_event.len()).sum(),
        );
        let is_exhausted = candidates.len() < filter.count;
        filter.after = candidates.last().map(|candidate| candidate.position.clone());

        let verified =
            verify_candidates(session, candidates, &mut filter.excluded_incarnations).await?;
        for candidate in &verified {
            let Some(result) = render_result(candidate, index)? else { continue };
            if page.results.is_full(page_size) {
                // The cursor is always a returned result, so it reveals nothing of a hidden one.
                page.next_page = last_position.as_ref().map(SearchCursor::encode);
                return Ok(page);
            }
            page.results.push(&result);
            last_position = Some(candidate.position.clone());
        }
        if is_exhausted {
            return Ok(page);
        }
        filter.count = (2 * filter.count).min(100).max(filter.count);
    }
    let cause = "Redis overruled too many candidates of a search";
    Err(Error::unavailable("The archive is applying recent changes. Retry the request.", cause))
}

async fn list_recent_conversations(
    context: RequestContext<'_>,
    viewer_id: Option<&str>,
) -> Result<Vec<String>> {
    let Some(user_id) = viewer_id else { return Ok(Vec::new()) };
    let mut command = redis::cmd("ZRANGE");
    let key = context.build_key(keys::CONVERSATION_LIST, user_id);
    command.arg(key).arg(0).arg(RECENT_CONVERSATION_COUNT - 1).arg("REV");
    context.query(&command).await
}

/// Returns `None` if the matching text is masked for the caller.
fn render_result<'a>(
    VerifiedCandidate { position, encoded_event, state, view }: &'a VerifiedCandidate,
    index: &impl SearchIndex,
) -> Result<Option<SearchResult<'a>>> {
    let stored = StoredEvent::decode(encoded_event)?;
    let Some(event) = render_event(stored, &position.conversation_id, state, *view)? else {
        return Ok(None);
    };
    let snippet = index.build_snippet(&event.list_searchable_fields());
    Ok((!snippet.is_empty()).then_some(SearchResult { event, snippet }))
}
