//! Decides what to copy next from one tenant, and reads it from Redis. The phases are: scan for
//! gaps if necessary, copy the feed, then backfill the remaining gaps.

use chat_rounds_shared::{
    Result,
    model::EntryId,
    service::{
        RequestContext,
        feed::{
            FeedPage, Gap, ScanCursor, ensure_feed_entry, read_erased_events, read_feed_page,
            read_gaps, scan_conversation_ids,
        },
        recovery::advance_archive_version,
        tenants::PendingWork,
    },
};

use super::{checkpoint::Checkpoint, rows::Rows};

/// One tenant's progress within one sweep run.
#[derive(Clone, Default)]
pub struct Progress {
    pub(super) checkpoint: Checkpoint,
    /// The feed's last entry at the start of the run. `None` if the feed was empty.
    feed_end: Option<EntryId>,
    is_at_feed_end: bool,
    /// Whether this run has found the checkpoint's entry in the feed. A restored Redis may lack it.
    is_checkpoint_verified: bool,
    /// Whether the stored policy may be outdated, so that a commit is due even without events.
    has_outdated_policy: bool,
    scan_cursor: ScanCursor,
    next_gaps: Vec<Gap>,
}

/// The rows of one step, and the progress that applies once they are committed.
pub struct Page {
    pub(super) rows: Rows,
    pub(super) progress: Progress,
}

impl Progress {
    pub fn for_tenant(checkpoint: Checkpoint, pending: &PendingWork) -> Self {
        // A higher version in Redis was raised for a commit that failed.
        let has_outdated_policy = pending.has_policy_changes
            || checkpoint.version == 0
            || pending.archive_version > checkpoint.version;
        Self { has_outdated_policy, ..Self::new(checkpoint, pending.feed_end) }
    }

    fn new(checkpoint: Checkpoint, feed_end: Option<EntryId>) -> Self {
        let is_at_feed_end = checkpoint.entry_id == feed_end.unwrap_or_default();
        Self {
            checkpoint,
            feed_end,
            is_at_feed_end,
            is_checkpoint_verified: is_at_feed_end,
            ..Self::default()
        }
    }

    pub fn is_done(&self) -> bool {
        self.is_at_feed_end && !self.may_have_gaps() && !self.has_outdated_policy
    }

    /// Returns the feed entry through which the archive has every event, or `None` if that is not
    /// known yet.
    pub fn get_committable_offset(&self) -> Option<EntryId> {
        match self.may_have_gaps() {
            true => Some(EntryId::default()),
            false => self.is_checkpoint_verified.then_some(self.checkpoint.entry_id),
        }
    }

    fn may_have_gaps(&self) -> bool {
        !self.checkpoint.is_scan_complete || self.checkpoint.has_gaps
    }

    /// `max_bytes` bounds the stored size of the page's events. As JSON rows they can be six times as
    /// large, since a control character is escaped as `\u0001`.
    pub async fn read_next_page(
        &self,
        context: RequestContext<'_>,
        max_bytes: usize,
    ) -> Result<Page> {
        let mut page = Page { rows: Rows::new(context.tenant()), progress: self.clone() };
        // The feed may have been trimmed before a copy that starts at its first entry.
        let starts_at_first_entry =
            self.checkpoint.entry_id == EntryId::default() && !self.is_at_feed_end;
        if !self.checkpoint.is_scan_complete || starts_at_first_entry {
            page.scan_for_gaps(context).await?;
        }
        let context = context.with_new_deadline();
        match (page.progress.checkpoint.is_scan_complete, page.progress.is_at_feed_end) {
            (false, _) => {}
            (true, false) => page.copy_feed(context, max_bytes).await?,
            (true, true) => {
                let backfill = read_gaps(context, &self.next_gaps, max_bytes).await?;
                page.rows.add_backfill(&self.next_gaps, &backfill)?;
            }
        }
        let (version, policy) =
            advance_archive_version(context.with_new_deadline(), self.checkpoint.version).await?;
        (page.progress.checkpoint.version, page.progress.has_outdated_policy) = (version, false);
        page.rows.add_checkpoint_update(self.checkpoint, page.progress.checkpoint, &policy);
        Ok(page)
    }
}

impl Page {
    pub fn get_byte_count(&self) -> usize {
        self.rows.iter().map(|(_, json_rows)| json_rows.len()).sum()
    }

    /// Call after the page is committed, with the tenant's gaps that the transaction returned.
    pub fn into_progress(self, next_gaps: Vec<Gap>) -> Progress {
        let checkpoint = Checkpoint { has_gaps: !next_gaps.is_empty(), ..self.progress.checkpoint };
        Progress { checkpoint, next_gaps, ..self.progress }
    }

    async fn scan_for_gaps(&mut self, context: RequestContext<'_>) -> Result<()> {
        let progress = &mut self.progress;
        let (conversation_ids, next_cursor) =
            scan_conversation_ids(context, progress.scan_cursor).await?;
        self.rows.add_gaps(&conversation_ids);
        progress.checkpoint.has_gaps |= !conversation_ids.is_empty();
        progress.checkpoint.is_scan_complete = next_cursor.is_none();
        progress.scan_cursor = next_cursor.unwrap_or_default();
        // Retention compares feed offsets, so these conversations need an entry that follows them.
        if progress.checkpoint.has_gaps && progress.feed_end.is_none() {
            progress.feed_end = Some(ensure_feed_entry(context.with_new_deadline()).await?);
            progress.is_at_feed_end = false;
        }
        Ok(())
    }

    async fn copy_feed(&mut self, context: RequestContext<'_>, max_bytes: usize) -> Result<()> {
        let progress = &mut self.progress;
        match read_feed_page(context, progress.checkpoint.entry_id, max_bytes).await? {
            Some(FeedPage {
                is_reset: false,
                conversations,
                tombstones,
                erased_answers,
                voided_rounds,
                last_entry_id,
            }) => {
                if progress.checkpoint.has_gaps {
                    self.rows.add_gap_coverage(&conversations)?;
                }
                let erased = read_erased_events(context.with_new_deadline(), &tombstones).await?;
                self.rows.add_conversations(conversations.iter().chain(&erased))?;
                self.rows.add_erased_answers(&erased_answers);
                voided_rounds.iter().for_each(|round| self.rows.add_voided_round(round));
                self.rows.add_tombstones(&tombstones);
                progress.checkpoint.entry_id = last_entry_id;
                progress.is_checkpoint_verified = true;
                progress.is_at_feed_end = Some(last_entry_id) >= progress.feed_end;
            }
            // An earlier page has already passed `feed_end`.
            None if progress.feed_end.is_some() => progress.is_at_feed_end = true,
            // The checkpoint's entry is not in the feed, so start again with a scan.
            _ => {
                let has_gaps = progress.checkpoint.has_gaps;
                let checkpoint = Checkpoint { has_gaps, ..Checkpoint::default() };
                *progress = Progress::new(checkpoint, progress.feed_end);
            }
        }
        Ok(())
    }
}
