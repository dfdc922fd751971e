//! Lists a user's conversations by latest activity, or an index of open consultations by age.
//!
//! One script returns a page of ids, and further scripts describe them. A conversation can change
//! in between, or be past its deadline, so the filter is applied again to the descriptions.

use std::cmp::Reverse;

use chat_rounds_schema::{
    keys::{self, Key, KeyScope},
    layout::Layout,
    members::IndexMember,
    records::IndexEntry,
    scripts::conversations::{
        IndexPageReply, ListResponderConversations, ListTenantConversations, ListUserConversations,
    },
};

use super::{describe::DescribedBatch, list_archived::fill_archived_page};
use crate::{
    Result,
    auth::Permission,
    model::{
        ArchiveListCursor, Conversation, ConversationList, ConversationStatus, IndexCursor,
        JsonItems, Limit, ListConversationsQuery, ParticipantRole, UserListCursor,
    },
    service::{
        RequestContext,
        archive::ArchiveSession,
        events::{MAX_CONVERSATIONS_PER_SCRIPT, encode_cursor, parse_entry_id},
    },
};

struct Page {
    conversations: JsonItems,
    /// How many of the ids the page covers, including those that it omits.
    processed_count: usize,
}

pub async fn list_conversations(
    context: RequestContext<'_>,
    query: ListConversationsQuery,
) -> Result<ConversationList> {
    context.principal.authorize_list(&query)?;
    query.validate()?;
    let limit = Limit::resolve_page_size(query.limit);
    // From an admin or a reader, `waiting_on` without `user` means the whole tenant.
    let is_privileged = context.principal.has_permission(Permission::ReadAll);
    let is_waiting_list = query.waiting_on.is_some();
    if query.is_tenant_wide() || (is_waiting_list && is_privileged && query.user.is_none()) {
        list_for_tenant(context, &query, limit).await
    } else if is_waiting_list {
        list_for_responder(context, &query, limit).await
    } else {
        list_for_user(context, &query, limit).await
    }
}

async fn list_for_user(
    context: RequestContext<'_>,
    query: &ListConversationsQuery,
    limit: usize,
) -> Result<ConversationList> {
    let user_id = query.user.as_deref().unwrap_or(context.user_id);
    let continues_in_archive =
        context.backend.archive.is_some() && query.status != Some(ConversationStatus::Open);
    let archive_cursor =
        query.page.as_deref().and_then(ArchiveListCursor::decode).filter(|_| continues_in_archive);
    let page_text = query.page.as_deref().filter(|_| archive_cursor.is_none());
    let page_cursor = page_text.map(UserListCursor::decode).transpose()?;
    let script = ListUserConversations {
        before_score: page_cursor.map_or(u64::MAX, |cursor| cursor.score).to_string(),
        // The extra id shows whether there is a next page. A page of the archive needs no ids.
        count: if archive_cursor.is_some() { 0 } else { limit + 1 },
        includes_open: query.status != Some(ConversationStatus::Closed),
        includes_closed: query.status != Some(ConversationStatus::Open),
        is_own_list: user_id == context.user_id,
    };
    let scope = KeyScope { subject_id: user_id, ..context.key_scope() };
    let reply = context.run_scoped_script(&script, scope).await?;
    let last_entry_id = reply.last_entry_id.as_deref().map(parse_entry_id).transpose()?;
    let inbox_key = context.build_key(keys::INBOX, user_id);
    let cursor = encode_cursor(inbox_key, last_entry_id.unwrap_or_default());
    let filter = |conversation: &Conversation| {
        let participants = [conversation.asker.as_deref(), conversation.responder.as_deref()];
        participants.contains(&Some(user_id))
            && query.status.is_none_or(|status| status == conversation.status)
    };

    if let Some(archive_cursor) = archive_cursor {
        let session = ArchiveSession::begin(context).await?;
        let result = fill_archived_page(&session, user_id, archive_cursor, limit, filter).await;
        let (conversations, next_cursor) = session.finish(result).await?;
        let next_page = next_cursor.as_ref().map(ArchiveListCursor::encode);
        return Ok(ConversationList { conversations, next_page, cursor });
    }

    let mut scored_ids: Vec<_> = (reply.open.iter().chain(&reply.closed))
        .map(|(id, score)| (id.as_str(), score.abs() as u64))
        .collect();
    scored_ids.sort_unstable_by_key(|&(_, score)| Reverse(score));
    let ids: Vec<_> = scored_ids.iter().take(limit).map(|&(id, _)| id).collect();
    let page = fill_page(context, &ids, filter).await?;

    let next_page = if page.processed_count < scored_ids.len() {
        let (_, score) = scored_ids[page.processed_count - 1];
        Some(UserListCursor { score }.encode())
    } else {
        // The archive starts on a page of its own, so that no page of Redis's depends on PostgreSQL.
        continues_in_archive.then(|| ArchiveListCursor::START.encode())
    };
    Ok(ConversationList { conversations: page.conversations, next_page, cursor })
}

async fn list_for_tenant(
    context: RequestContext<'_>,
    query: &ListConversationsQuery,
    limit: usize,
) -> Result<ConversationList> {
    let queue = query.queue.as_deref();
    let entry = String::new();
    let index_prefix = match queue {
        Some(queue) => IndexMember::Queue { queue: queue.into(), entry },
        None if query.waiting_on.is_some() => IndexMember::Waiting { entry },
        None => IndexMember::Open { entry },
    };
    let script = ListTenantConversations {
        index_prefix: index_prefix.to_string(),
        after_entry: decode_index_cursor(query)?,
        // The extra entry shows whether there is a next page.
        count: limit + 1,
    };
    let reply = context.run_script(&script).await?;
    let feed_key = context.build_key(keys::FEED, "");
    build_index_page(context, &reply, limit, feed_key, |conversation| {
        let is_queued = conversation.responder.is_none() && conversation.queue.as_deref() == queue;
        (query.waiting_on.is_none() || is_waiting(conversation)) && (queue.is_none() || is_queued)
    })
    .await
}

async fn list_for_responder(
    context: RequestContext<'_>,
    query: &ListConversationsQuery,
    limit: usize,
) -> Result<ConversationList> {
    let user_id = query.user.as_deref().unwrap_or(context.user_id);
    let after_entry = decode_index_cursor(query)?;
    let script =
        ListResponderConversations { user_id: user_id.into(), after_entry, count: limit + 1 };
    let scope = KeyScope { subject_id: user_id, ..context.key_scope() };
    let reply = context.run_scoped_script(&script, scope).await?;
    let inbox_key = context.build_key(keys::INBOX, user_id);
    build_index_page(context, &reply, limit, inbox_key, |conversation| {
        is_waiting(conversation) && conversation.responder.as_deref() == Some(user_id)
    })
    .await
}

fn is_waiting(conversation: &Conversation) -> bool {
    conversation.waiting_on == Some(ParticipantRole::Responder)
}

/// Returns the packed entry after which the page begins, or nothing for the first page.
fn decode_index_cursor(query: &ListConversationsQuery) -> Result<Vec<u8>> {
    let Some(page) = &query.page else { return Ok(Vec::new()) };
    let IndexCursor { since, conversation_id } = IndexCursor::decode(page)?;
    Ok(IndexEntry { since, conversation_id }.pack())
}

/// Describes the open consultations of `reply` that pass `filter`. `stream_key` is the stream whose
/// end the reply has.
async fn build_index_page(
    context: RequestContext<'_>,
    reply: &IndexPageReply,
    limit: usize,
    stream_key: Key<'_>,
    filter: impl Fn(&Conversation) -> bool,
) -> Result<ConversationList> {
    let ids: Vec<_> =
        reply.entries.iter().take(limit).map(|entry| &*entry.conversation_id).collect();
    let page = fill_page(context, &ids, move |conversation| {
        conversation.status == ConversationStatus::Open && filter(conversation)
    })
    .await?;

    let next_page = (page.processed_count < reply.entries.len()).then(|| {
        let IndexEntry { since, conversation_id } = reply.entries[page.processed_count - 1].clone();
        IndexCursor { since, conversation_id }.encode()
    });
    let last_entry_id = reply.last_entry_id.as_deref().map(parse_entry_id).transpose()?;
    let cursor = encode_cursor(stream_key, last_entry_id.unwrap_or_default());
    Ok(ConversationList { conversations: page.conversations, next_page, cursor })
}

/// Adds the overview of each of `ids` that passes `filter`, until the page is full.
async fn fill_page(
    context: RequestContext<'_>,
    ids: &[&str],
    filter: impl Fn(&Conversation) -> bool,
) -> Result<Page> {
    let mut conversations = JsonItems::default();
    let mut batch_start = 0;
    while batch_start < ids.len() {
        let batch_end = ids.len().min(batch_start + MAX_CONVERSATIONS_PER_SCRIPT);
        let batch = DescribedBatch::load(context, &ids[batch_start..batch_end]).await?;
        for overview in batch.render_overviews() {
            let (index, overview) = overview?;
            if filter(&overview.conversation) {
                conversations.push(&overview);
            }
            if conversations.is_full(ids.len()) {
                return Ok(Page { conversations, processed_count: batch_start + index + 1 });
            }
        }
        batch_start += batch.processed_count;
    }
    Ok(Page { conversations, processed_count: ids.len() })
}
