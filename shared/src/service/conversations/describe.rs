//! Reads conversations together with their last message and their participants.

use std::collections::HashMap;

use chat_rounds_schema::{
    ScriptError,
    keys::KeyScope,
    records::EventHeader,
    scripts::conversations::{ConversationDetails, DescribeConversations, DescribeReply},
};
use futures_util::future::try_join_all;
use serde_json::value::{RawValue, to_raw_value};

use super::{presence::PresenceMap, queue_positions::load_queue_positions};
use crate::{
    Result,
    db::{
        archive::ArchivedConversation,
        format_v1,
        stored_event::{EventContent, EventPayload, StoredEvent},
    },
    model::{ConversationId, ConversationOverview, ConversationSummary, ReadMark},
    service::{
        RequestContext,
        archive::ArchiveSession,
        erase_before_read::erase_before_read,
        transaction::upgrade_conversation,
        visibility::{View, render_conversation, render_event},
    },
};

/// The conversations that one call of the script, or one query of the archive, has read.
pub(super) struct DescribedBatch<'a> {
    context: RequestContext<'a>,
    ids: &'a [&'a str],
    /// How many of `ids` the batch covers. At least one.
    pub processed_count: usize,
    /// Omits the conversations that do not exist, or that the caller may not read.
    conversations: Vec<ConversationDetails>,
    presence: PresenceMap,
    /// By index in `ids`.
    queue_positions: HashMap<usize, u32>,
    is_archived: bool,
}

/// Returns a [`ConversationOverview`] as JSON.
pub async fn get_conversation(
    context: RequestContext<'_>,
    id: &ConversationId,
) -> Result<Box<RawValue>> {
    let ids = [&**id];
    let mut batch = DescribedBatch::load(context, &ids).await?;
    if batch.conversations.is_empty() && context.backend.archive.is_some() {
        let session = ArchiveSession::begin(context).await?;
        let result = async {
            let (conversation, _) = session.find_readable_conversation(id).await?;
            DescribedBatch::from_archive(&session, &ids, vec![(0, conversation)]).await
        }
        .await;
        batch = session.finish(result).await?;
    }
    let (_, overview) = batch.render_overviews().next().ok_or(ScriptError::NotFound)??;
    Ok(encode_json(&overview))
}

/// Returns the [`ConversationSummary`] of each of `ids` that exists, as JSON.
pub(in crate::service) async fn get_summaries<'i>(
    context: RequestContext<'_>,
    mut ids: &[&'i str],
) -> Result<HashMap<&'i str, Box<RawValue>>> {
    let mut summaries = HashMap::new();
    while !ids.is_empty() {
        let batch = DescribedBatch::load(context, ids).await?;
        for overview in batch.render_overviews() {
            let (index, ConversationOverview { conversation, participants, .. }) = overview?;
            let summary = ConversationSummary { conversation, participants };
            summaries.insert(ids[index], encode_json(&summary));
        }
        ids = &ids[batch.processed_count..];
    }
    Ok(summaries)
}

impl<'a> DescribedBatch<'a> {
    /// Reads as many of `ids` as fit in one reply.
    pub async fn load(context: RequestContext<'a>, ids: &'a [&'a str]) -> Result<Self> {
        let mut reply = read_upgraded_details(context, ids).await?;
        // The system's reads feed webhooks, which report the erasure when the sweep applies it.
        if reply.has_active_erasures && context.principal.user_id().is_some() {
            let details = reply.conversations.0.iter();
            let states: Vec<_> =
                details.map(|details| (ids[details.index], &details.state)).collect();
            if erase_before_read(context, &states).await? {
                reply = read_upgraded_details(context, ids).await?;
            }
        }
        let DescribeReply { shares_presence, processed_count, conversations, .. } = reply;
        let conversations = conversations.0;
        let (presence, queue_positions) = tokio::try_join!(
            PresenceMap::load(context, shares_presence, &conversations),
            load_queue_positions(context, ids, &conversations),
        )?;
        Ok(Self {
            context,
            ids,
            processed_count,
            conversations,
            presence,
            queue_positions,
            is_archived: false,
        })
    }

    /// `archived` pairs each conversation, which the caller must be allowed to read, with its index
    /// in `ids`.
    pub async fn from_archive(
        session: &ArchiveSession<'a>,
        ids: &'a [&'a str],
        archived: Vec<(usize, ArchivedConversation)>,
    ) -> Result<Self> {
        let context = session.context();
        let conversations: Vec<_> = archived.into_iter().map(describe_archived).collect();
        let presence = PresenceMap::load(context, session.shares_presence, &conversations).await?;
        Ok(Self {
            context,
            ids,
            processed_count: ids.len(),
            conversations,
            presence,
            queue_positions: HashMap::new(),
            is_archived: true,
        })
    }

    /// Yields each conversation's index in `ids`, and its overview.
    pub fn render_overviews(
        &self,
    ) -> impl Iterator<Item = Result<(usize, ConversationOverview<'_>)>> {
        self.conversations.iter().map(|details| Ok((details.index, self.render_overview(details)?)))
    }

    fn render_overview<'s>(
        &'s self,
        details: &'s ConversationDetails,
    ) -> Result<ConversationOverview<'s>> {
        let ConversationDetails { index, state, first_event, last_message, .. } = details;
        let (id, now) = (self.ids[*index], self.context.now());
        let view =
            View::for_conversation(state, self.context.principal).ok_or(ScriptError::NotFound)?;

        // The script reads by list index, which leads to another event if the list has lost some.
        let last_message = match last_message.as_deref().map(StoredEvent::decode).transpose()? {
            Some(event) if event.header.seq == state.last_message_seq => {
                render_event(event, id, state, view)?
            }
            _ => None,
        };
        let read_marks = [
            (&state.asker, details.asker_unread_count, state.asker_read_seq),
            (&state.responder, details.responder_unread_count, state.responder_read_seq),
        ];
        let participants = read_marks
            .into_iter()
            .filter(|(user_id, ..)| !user_id.is_empty())
            .map(|(user_id, unread, read_seq)| {
                let read_mark = ReadMark { unread, read_seq };
                (user_id.clone(), self.presence.render_participant(user_id, read_mark, now))
            })
            .collect();
        let mut conversation = render_conversation(id, state, first_event.as_deref(), Some(now))?;
        conversation.archived = self.is_archived;
        let is_open = conversation.closed_at.is_none();
        let queue_position = self.queue_positions.get(index).copied().filter(|_| is_open);
        Ok(ConversationOverview { conversation, last_message, participants, queue_position })
    }
}

/// An archived conversation has no unread messages, since its read marks cannot move.
fn describe_archived((index, conversation): (usize, ArchivedConversation)) -> ConversationDetails {
    let ArchivedConversation { state, metadata, last_message, .. } = conversation;
    let payload = EventPayload::Opened { metadata: metadata.as_deref() };
    let opened = StoredEvent {
        header: EventHeader::default(),
        content: EventContent { actor: None, payload },
    };
    ConversationDetails {
        index,
        state,
        first_event: Some(opened.encode()),
        last_message,
        asker_unread_count: 0,
        responder_unread_count: 0,
    }
}

/// Upgrades any format 1 conversation and reads again, because format 1 has no `waiting_since`.
async fn read_upgraded_details(context: RequestContext<'_>, ids: &[&str]) -> Result<DescribeReply> {
    let scope = KeyScope { each: ids, ..context.key_scope() };
    let reply = context.run_scoped_script(&DescribeConversations {}, scope).await?;
    let upgrades: Vec<_> = (reply.conversations.0.iter())
        .filter(|details| format_v1::needs_upgrade(&details.state))
        .map(|details| upgrade_conversation(context, ids[details.index]))
        .collect();
    if upgrades.is_empty() {
        return Ok(reply);
    }
    try_join_all(upgrades).await?;
    context.run_scoped_script(&DescribeConversations {}, scope).await
}

fn encode_json(value: &impl serde::Serialize) -> Box<RawValue> {
    to_raw_value(value).expect("all map keys are strings")
}
