//! Polls an inbox or the feed.
//!
//! A script authorizes the poll, validates its cursor and returns entries, whose events are then
//! fetched. If there are no entries, a long poll waits in `XREAD BLOCK` and runs the script again.

use std::time::Duration;

use chat_rounds_schema::{
    keys::{self, Key},
    records::WaitingPoll,
    scripts::events::PollStream,
};
use redis::{FromRedisValue, Value};
use tokio::time::Instant;

use super::{
    fetch_events::{EventBatch, fetch_events, truncate_to_size},
    stream_entry::{
        StreamEntry, compute_stream_digest, decode_entries, encode_cursor, format_after_id,
    },
};
use crate::{
    Result,
    model::{Cursor, EntryId, EventPage, JsonItems, Limit, PollQuery},
    service::RequestContext,
};

/// An empty response that took less than this has it as `retry_after_ms`, so that no client spins.
const MIN_POLL_INTERVAL: Duration = Duration::from_secs(1);
/// How many batches of entries that yield no event one poll skips, before it returns an empty page.
const MAX_SKIPPED_BATCHES: usize = 4;
/// A poll skips a further batch only if this much of its Redis timeout remains.
const MIN_TIME_TO_SKIP: Duration = Duration::from_secs(2);
/// The `max_bytes` of a page that only the usual limits end.
const UNLIMITED_BYTES: usize = u32::MAX as usize;

pub async fn poll_inbox(
    context: RequestContext<'_>,
    query: PollQuery,
    max_wait: Duration,
) -> Result<EventPage> {
    Poller::new(context, Some(context.user_id), &query, max_wait)?.run().await
}

pub async fn poll_feed(
    context: RequestContext<'_>,
    query: PollQuery,
    max_wait: Duration,
) -> Result<EventPage> {
    Poller::new(context, None, &query, max_wait)?.run().await
}

/// Reads a page of the inbox whose events fit in `max_bytes` of JSON, without waiting. If the first
/// event does not fit, the page is empty and has `more`.
pub(in crate::service) async fn read_inbox_page(
    context: RequestContext<'_>,
    after: Option<String>,
    max_bytes: usize,
) -> Result<EventPage> {
    let query = PollQuery { after, wait: None, limit: None };
    let poller = Poller::new(context, Some(context.user_id), &query, Duration::ZERO)?;
    Poller { max_bytes, ..poller }.run().await
}

/// One poll in progress.
struct Poller<'a> {
    context: RequestContext<'a>,
    stream_key: Key<'a>,
    /// `None` for the feed.
    inbox_owner: Option<&'a str>,
    poll_id: u64,
    started_at: Instant,
    wait_deadline: Instant,
    /// The limits on the page's events.
    max_count: usize,
    max_bytes: usize,

    /// The last entry that has been processed.
    position: EntryId,
    /// The request's cursor is another stream's, or its entry is missing.
    is_reset: bool,
    /// The tenant has an erasure of a user that is not done.
    has_active_erasures: bool,
    events: JsonItems,
    /// The next event would exceed `max_bytes`.
    is_over_max_bytes: bool,
}

impl<'a> Poller<'a> {
    fn new(
        context: RequestContext<'a>,
        inbox_owner: Option<&'a str>,
        query: &PollQuery,
        max_wait: Duration,
    ) -> Result<Self> {
        let stream_key = match inbox_owner {
            Some(owner_id) => context.build_key(keys::INBOX, owner_id),
            None => context.build_key(keys::FEED, ""),
        };
        let (position, is_reset) = match query.after.as_deref().map(Cursor::decode).transpose()? {
            Some(cursor) if cursor.stream_digest == compute_stream_digest(stream_key) => {
                (cursor.entry_id, false)
            }
            Some(_) => (EntryId::default(), true),
            None => (EntryId::default(), false),
        };
        let started_at = Instant::now();
        let requested_wait = Duration::from_secs(query.wait.map_or(0, Into::into));
        Ok(Self {
            context,
            stream_key,
            inbox_owner,
            // A record stores 48 bits.
            poll_id: fastrand::u64(..1 << 48),
            started_at,
            wait_deadline: started_at + requested_wait.min(max_wait),
            max_count: Limit::resolve_page_size(query.limit),
            max_bytes: UNLIMITED_BYTES,
            position,
            is_reset,
            has_active_erasures: false,
            events: JsonItems::default(),
            is_over_max_bytes: false,
        })
    }

    async fn run(mut self) -> Result<EventPage> {
        let has_more = self.fill_page().await?;
        let is_empty = !has_more && self.events.items.is_empty();
        let is_too_fast = is_empty && self.started_at.elapsed() < MIN_POLL_INTERVAL;
        Ok(EventPage {
            events: self.events,
            cursor: encode_cursor(self.stream_key, self.position),
            more: has_more,
            reset: self.is_reset,
            retry_after_ms: if is_too_fast { MIN_POLL_INTERVAL.as_millis() as u64 } else { 0 },
        })
    }

    /// Reads until there are events or the wait is over. Returns whether further entries exist.
    async fn fill_page(&mut self) -> Result<bool> {
        let mut batch_size = self.max_count;
        let mut skipped_batch_count = 0;
        let mut wakeup_entries = Vec::new();
        loop {
            let (context, wait) = (self.context, self.get_remaining_wait());
            // Only the script can validate the login and the cursor. The entries that ended a wait
            // are likely to be its result, so their fetch shares its round trip. The extra entry
            // shows whether there are more.
            let (entries, prefetched) = tokio::try_join!(
                self.read_entries(batch_size + 1, wait),
                fetch_events(context, &wakeup_entries),
            )?;
            let Some(last_entry) = entries.last() else {
                if wait.is_zero() || self.is_reset {
                    return Ok(false);
                }
                wakeup_entries = self.wait_for_entries().await;
                self.context = context.with_new_deadline();
                continue;
            };

            let batch_entries = &entries[..entries.len().min(batch_size)];
            let batch_entries = truncate_to_size(batch_entries, self.max_bytes);
            let mut batch = if batch_entries == std::mem::take(&mut wakeup_entries) {
                prefetched
            } else {
                fetch_events(context, batch_entries).await?
            };
            if self.has_active_erasures {
                batch.hide_pending_erasures(context).await?;
            }
            self.add_events(&batch)?;
            let has_more = last_entry.id != self.position;
            if !self.events.items.is_empty() || self.is_over_max_bytes {
                return Ok(has_more);
            }

            // The entries were sentinels, or their events are deleted or hidden.
            if has_more {
                skipped_batch_count += 1;
                let remaining_time = context.deadline.saturating_duration_since(Instant::now());
                if skipped_batch_count > MAX_SKIPPED_BATCHES || remaining_time < MIN_TIME_TO_SKIP {
                    return Ok(true);
                }
            }
            batch_size = Limit::MAX_PAGE_SIZE;
        }
    }

    fn get_remaining_wait(&self) -> Duration {
        if self.is_reset || self.context.backend.shutdown.is_cancelled() {
            return Duration::ZERO;
        }
        self.wait_deadline.saturating_duration_since(Instant::now())
    }

    /// Runs the script, which records the poll as waiting for `wait` if it finds no entries.
    async fn read_entries(&mut self, count: usize, wait: Duration) -> Result<Vec<StreamEntry>> {
        let poll = WaitingPoll {
            is_inbox: self.inbox_owner.is_some(),
            poll_id: self.poll_id,
            expires_at: if wait.is_zero() {
                0
            } else {
                self.context.now() + wait.as_millis() as u64
            },
            after_entry: format_after_id(self.position),
        };
        let script = PollStream { poll, count, max_bytes: self.max_bytes };
        let reply = self.context.run_script(&script).await?;
        self.position = reply.after_entry.parse().unwrap_or_default();
        self.is_reset |= reply.is_reset;
        self.has_active_erasures = reply.has_active_erasures;
        decode_entries(reply.entries)
    }

    /// Returns the entries that ended the wait, or none after a timeout, an error or a shutdown.
    async fn wait_for_entries(&self) -> Vec<StreamEntry> {
        let (backend, after_id) = (self.context.backend, self.position.to_string());
        let build_xread = |timeout_ms| {
            let mut command = redis::cmd("XREAD");
            command.arg(("COUNT", self.max_count, "BLOCK", timeout_ms));
            command.arg(("STREAMS", self.stream_key, &after_id));
            command
        };
        let reply = tokio::select! {
            reply = backend.redis.query_blocking(build_xread, self.wait_deadline) => reply,
            () = backend.shutdown.cancelled() => return Vec::new(),
        };
        let streams = reply.into_sequence().unwrap_or_default().into_iter();
        streams
            .filter_map(|stream| <(Value, Vec<StreamEntry>)>::from_redis_value(stream).ok())
            .flat_map(|(_stream_key, entries)| entries)
            .collect()
    }

    /// Adds events until the page is full, and advances `position` past their entries.
    fn add_events(&mut self, batch: &EventBatch) -> Result<()> {
        for rendered in batch.render_events(self.inbox_owner, self.context.principal) {
            let (entry_id, event) = rendered?;
            if event.is_some_and(|event| !self.events.try_push(&event, self.max_bytes)) {
                self.is_over_max_bytes = true;
                break;
            }
            self.position = entry_id;
            if self.events.is_full(self.max_count) {
                break;
            }
        }
        Ok(())
    }
}
