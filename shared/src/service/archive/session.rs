//! One request's use of the archive.

use std::{
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
    time::Duration,
};

use chat_rounds_schema::{
    ScriptError, records::ConversationState, scripts::archive::ChargeArchiveRead,
};
use futures_util::future::{OptionFuture, join};
use tokio::time::{Instant, timeout_at};

use super::{
    pending_erasures::{MAX_PENDING_COUNT, PendingErasures},
    permit::Permit,
};
use crate::{
    Code, Error, Result,
    db::archive::{ArchiveReader, ArchivedConversation, ConversationKey, EventRange, EventSlice},
    model::ArchiveListCursor,
    service::{RequestContext, visibility::View},
};

/// Total timeout for a session's queries. With Redis's calls, it stays inside the function's 10 s.
const SESSION_TIMEOUT: Duration = Duration::from_secs(5);

/// Created by [`Self::begin`]. Pass the request's result through [`Self::finish`], even an error.
pub struct ArchiveSession<'a> {
    context: RequestContext<'a>,
    reader: &'a dyn ArchiveReader,
    pending_erasures: PendingErasures,
    /// The policy's `share_presence`.
    pub(in crate::service) shares_presence: bool,
    permit: Option<Permit>,
    deadline: Instant,
    /// What is charged to the read quota.
    item_count: AtomicUsize,
    byte_count: AtomicUsize,
}

impl<'a> ArchiveSession<'a> {
    /// Checks the caller's login and read quota. Fails with 404 if the server has no archive.
    pub async fn begin(context: RequestContext<'a>) -> Result<Self> {
        let reader = context.backend.archive.as_deref().ok_or_else(|| {
            Error::new(Code::NotFound, "This server has no archive: ARCHIVE_URL is not set.")
        })?;
        let (pending_erasures, shares_presence) =
            PendingErasures::load(context, MAX_PENDING_COUNT).await?;
        let permit = match reader.get_shared_limit() {
            Some(max_permits) => Some(Permit::acquire(context, max_permits).await?),
            None => None,
        };
        Ok(Self {
            context,
            reader,
            pending_erasures,
            shares_presence,
            permit,
            deadline: Instant::now() + SESSION_TIMEOUT,
            item_count: AtomicUsize::new(0),
            byte_count: AtomicUsize::new(0),
        })
    }

    /// Releases the permit, charges the read quota, and returns `result`. A 404 is charged too, since
    /// it has cost a query.
    pub async fn finish<T>(self, result: Result<T>) -> Result<T> {
        let context = self.context();
        let script = ChargeArchiveRead {
            item_count: self.item_count.into_inner(),
            byte_count: self.byte_count.into_inner(),
        };
        let release = OptionFuture::from(self.permit.map(|permit| permit.release(context)));
        // The read is complete, so a failure to charge it does not fail the request.
        _ = join(release, context.run_script(&script)).await;
        result
    }

    /// Returns the request's context with a new deadline: PostgreSQL's time is not Redis's.
    pub fn context(&self) -> RequestContext<'a> {
        self.context.with_new_deadline()
    }

    pub fn reader(&self) -> &'a dyn ArchiveReader {
        self.reader
    }

    /// Adds to the read quota's charge.
    pub fn add_cost(&self, item_count: usize, byte_count: usize) {
        self.item_count.fetch_add(item_count, Relaxed);
        self.byte_count.fetch_add(byte_count, Relaxed);
    }

    /// Returns the state that Redis holds for each of `ids`. Call this before reading those rows: a
    /// conversation that is absent now is complete in the archive from now on.
    pub async fn get_live_states(&self, ids: &[&str]) -> Result<Vec<Option<ConversationState>>> {
        self.context().get_states(ids).await
    }

    /// Returns every incarnation of each of `ids`, the most recently opened first, with pending
    /// erasures applied. It checks no permission.
    pub async fn load_conversations(&self, ids: &[&str]) -> Result<Vec<ArchivedConversation>> {
        let erased_ids =
            ids.iter().copied().filter(|id| self.pending_erasures.needs_live_state(id));
        let erased_ids: Vec<_> = erased_ids.collect();
        let live_states: Vec<_> =
            self.get_live_states(&erased_ids).await?.into_iter().flatten().collect();

        let query = self.reader.load_conversations(self.context.tenant(), ids);
        let mut conversations = self.run_with_timeout(query).await?;
        self.pending_erasures.apply(&mut conversations, &live_states);
        for ArchivedConversation { metadata, last_message, .. } in &conversations {
            let metadata_size = metadata.as_ref().map_or(0, String::len);
            self.add_cost(1, metadata_size + last_message.as_ref().map_or(0, Vec::len));
        }
        Ok(conversations)
    }

    /// Returns the latest conversation with this id that only the archive holds and that the caller
    /// may read. Fails with 404 if there is none.
    pub async fn find_readable_conversation(
        &self,
        id: &str,
    ) -> Result<(ArchivedConversation, View)> {
        let live_state = self.get_live_states(&[id]).await?.pop().flatten();
        let live_incarnation = live_state.map(|state| state.incarnation);
        for conversation in self.load_conversations(&[id]).await? {
            if Some(conversation.state.incarnation) != live_incarnation
                && let Some(view) =
                    View::for_conversation(&conversation.state, self.context.principal)
            {
                return Ok((conversation, view));
            }
        }
        Err(ScriptError::NotFound.into())
    }

    pub(in crate::service) async fn list_conversations(
        &self,
        user_id: &str,
        after: &ArchiveListCursor,
        count: usize,
    ) -> Result<Vec<ArchiveListCursor>> {
        let query = self.reader.list_conversations(self.context.tenant(), user_id, after, count);
        let positions = self.run_with_timeout(query).await?;
        self.add_cost(positions.len(), 0);
        Ok(positions)
    }

    /// Reads the events of a conversation that only the archive holds. With `file_id`, the archive
    /// returns only those that have this file attached.
    pub(in crate::service) async fn read_events(
        &self,
        conversation: &ArchivedConversation,
        range: EventRange,
        file_id: Option<&str>,
    ) -> Result<EventSlice> {
        let ArchivedConversation { id, state, pending_erased_event, .. } = conversation;
        let Some(erased_event) = pending_erased_event else {
            return self.query_events(id, state, range, file_id).await;
        };
        let closed_range = range.restrict(state.closed_seq, state.closed_seq);
        let closed = self.query_events(id, state, closed_range, file_id).await?;
        let events =
            range.contains(state.last_seq).then(|| erased_event.clone()).into_iter().collect();
        Ok(closed.join(EventSlice { events, has_more: false }, range))
    }

    /// As [`Self::read_events`], but applies no pending erasure. For a conversation in Redis, `range`
    /// must exclude the events before `state.erased_seq`.
    pub(in crate::service) async fn query_events(
        &self,
        id: &str,
        state: &ConversationState,
        range: EventRange,
        file_id: Option<&str>,
    ) -> Result<EventSlice> {
        if range.is_empty() {
            return Ok(EventSlice::default());
        }
        let key =
            ConversationKey { tenant: self.context.tenant(), id, incarnation: state.incarnation };
        let slice = self.run_with_timeout(self.reader.read_events(key, range, file_id)).await?;
        self.add_cost(slice.events.len(), slice.events.iter().map(Vec::len).sum());
        Ok(slice)
    }

    pub(in crate::service) async fn run_with_timeout<T>(
        &self,
        query: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        timeout_at(self.deadline, query).await.map_err(|_| {
            Error::unavailable(
                "The archive is unavailable. Retry the request.",
                "archive: the request timed out",
            )
        })?
    }
}
