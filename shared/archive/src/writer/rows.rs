//! Builds one tenant's JSON input rows for the statements in `sql/`.
//!
//! An application's `data` and `metadata` are passed as JSON strings, because PostgreSQL cannot
//! decompose JSON that contains `\u0000`.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use base64::{Engine, prelude::BASE64_STANDARD};
use chat_rounds_shared::{
    Result,
    model::{Conversation, EntryId, Event, EventKind, Time},
    service::{
        events::ConversationEvents,
        feed::{Backfill, ErasedAnswer, Gap, Tombstone, VoidedRound},
        recovery::ArchivedPolicy,
    },
};
use serde::Serialize;
use serde_json::{json, value::RawValue};

use super::{checkpoint::Checkpoint, event_columns::EventColumns, statement::Statement};
use crate::search::DocumentColumns;

pub struct Rows {
    pub tenant: String,
    /// Each statement's rows, as comma-separated JSON objects.
    json_rows: BTreeMap<Statement, String>,
}

#[derive(Serialize)]
struct Row<'a, Columns> {
    tenant: &'a str,
    #[serde(flatten)]
    columns: Columns,
}

#[derive(Serialize)]
struct ConversationColumns<'a> {
    #[serde(flatten)]
    conversation: Conversation,
    incarnation: u64,
    metadata_text: Option<&'a str>,
    updated_at: Time,
    first_entry: [u64; 2],
    state_base64: Option<String>,
    open_digest_base64: String,
}

#[derive(Serialize)]
struct SearchDocumentColumns<'a> {
    conversation: &'a str,
    incarnation: u64,
    seq: u32,
    at: Time,
    #[serde(flatten)]
    document: DocumentColumns,
}

impl Rows {
    pub fn new(tenant: &str) -> Self {
        Self { tenant: tenant.into(), json_rows: BTreeMap::new() }
    }

    pub fn iter(&self) -> impl Iterator<Item = (Statement, &str)> {
        self.json_rows.iter().map(|(statement, rows)| (*statement, rows.as_str()))
    }

    fn add_row(&mut self, statement: Statement, columns: impl Serialize) {
        let row = Row { tenant: &self.tenant, columns };
        let rows = self.json_rows.entry(statement).and_modify(|rows| rows.push(',')).or_default();
        rows.push_str(&serde_json::to_string(&row).expect("`columns` serializes as an object"));
    }

    pub fn add_checkpoint_update(
        &mut self,
        expected: Checkpoint,
        next: Checkpoint,
        policy: &ArchivedPolicy,
    ) {
        let columns = json!({
            "expected_entry": expected.entry_id.to_string(),
            "expected_is_listed": expected.is_scan_complete,
            "entry": next.entry_id.to_string(),
            "is_listed": next.is_scan_complete,
            "expected_version": expected.version,
            "version": next.version,
            "policy": policy.0,
        });
        self.add_row(Statement::AdvanceCheckpoints, columns);
    }

    /// Adds conversations and their events. Call it only once for a page, because an upsert may
    /// have only one row for each conversation.
    pub fn add_conversations<'a>(
        &mut self,
        groups: impl IntoIterator<Item = &'a ConversationEvents>,
    ) -> Result<()> {
        let mut added_conversations = HashSet::new();
        for group in groups {
            let (conversation, incarnation) = (group.render_conversation()?, group.incarnation());
            let mut metadata_text = None;
            for event in group.render_events()? {
                if let EventKind::Opened { metadata, .. } = event.kind {
                    metadata_text = metadata.map(RawValue::get);
                }
                self.add_side_effects(&event, incarnation, conversation.asker.as_deref());
                self.add_event(event, incarnation);
            }
            if added_conversations.insert((conversation.id.clone(), incarnation)) {
                let columns = ConversationColumns {
                    conversation,
                    incarnation,
                    metadata_text,
                    updated_at: group.updated_at(),
                    first_entry: to_sql_array(group.first_entry_id),
                    open_digest_base64: BASE64_STANDARD.encode(group.get_open_digest()),
                    state_base64: group
                        .pack_anonymous_state()
                        .map(|state| BASE64_STANDARD.encode(state)),
                };
                self.add_row(Statement::UpsertConversations, columns);
            }
        }
        Ok(())
    }

    pub fn add_event(&mut self, event: Event<'_>, incarnation: u64) {
        if let Some(document) = DocumentColumns::new(&self.tenant, event.list_searchable_fields()) {
            let Event { conversation, seq, at, .. } = event;
            let columns = SearchDocumentColumns { conversation, incarnation, seq, at, document };
            self.add_row(Statement::UpsertSearchDocuments, columns);
        }
        self.add_row(Statement::InsertEvents, EventColumns::new(event, incarnation));
    }

    /// Adds the rows for what an event changes besides its own row in `events`.
    fn add_side_effects(&mut self, event: &Event<'_>, incarnation: u64, asker: Option<&str>) {
        let Event { conversation, seq, at, from, spent_round, .. } = *event;
        let is_consultation = event.expires_at.is_some();
        match event.kind {
            EventKind::Message { free: false, .. }
                if is_consultation && from.is_some() && from != asker =>
            {
                let columns = json!({
                    "conversation": conversation, "incarnation": incarnation, "seq": seq, "at": at,
                    "responder": from, "asker": asker, "spent_round": spent_round,
                });
                self.add_row(Statement::InsertRounds, columns);
            }
            EventKind::Retracted { target, round_voided } => {
                // A backfill has only the event, and not its feed entry.
                if round_voided {
                    let (conversation_id, answer_seq) = (conversation.into(), target);
                    self.add_voided_round(&VoidedRound {
                        conversation_id,
                        incarnation,
                        answer_seq,
                        voided_at: at,
                    });
                }
                let columns = json!({
                    "conversation": conversation, "incarnation": incarnation, "target": target, "at": at,
                });
                self.add_row(Statement::MarkRetractions, columns);
            }
            EventKind::Erased => {
                self.add_row(Statement::ApplyErasures, json!({"conversation": conversation}));
            }
            _ => {}
        }
    }

    /// Bills the rounds of answers that have no event left.
    pub fn add_erased_answers(&mut self, answers: &[ErasedAnswer]) {
        for ErasedAnswer { conversation_id, incarnation, seq, created_at, responder } in answers {
            let columns = json!({
                "conversation": conversation_id, "incarnation": incarnation, "seq": seq,
                "at": created_at, "responder": responder, "spent_round": true,
            });
            self.add_row(Statement::InsertRounds, columns);
        }
    }

    pub fn add_voided_round(&mut self, round: &VoidedRound) {
        let columns = json!({
            "conversation": round.conversation_id, "incarnation": round.incarnation,
            "seq": round.answer_seq, "voided_at": round.voided_at,
        });
        self.add_row(Statement::DeleteVoidedRounds, columns);
    }

    pub fn add_tombstones(&mut self, tombstones: &[Tombstone]) {
        for Tombstone { entry_id, conversation_id, live_incarnation, created_at, actor } in
            tombstones
        {
            let columns = json!({
                "conversation": conversation_id, "live_incarnation": live_incarnation,
                "entry": to_sql_array(*entry_id), "at": created_at, "actor": actor,
            });
            self.add_row(Statement::ApplyTombstones, columns);
            self.add_row(Statement::ApplyErasures, json!({"conversation": conversation_id}));
        }
    }

    pub fn add_gaps(&mut self, conversation_ids: &BTreeSet<String>) {
        for conversation_id in conversation_ids {
            self.add_row(Statement::InsertGaps, json!({"conversation": conversation_id}));
        }
    }

    /// `backfill` is the result of reading `gaps`.
    pub fn add_backfill(&mut self, gaps: &[Gap], backfill: &Backfill) -> Result<()> {
        for (gap, next_seq) in gaps.iter().zip(&backfill.next_seqs) {
            self.add_copied_range(&gap.conversation_id, gap.next_seq, *next_seq);
        }
        self.add_conversations(&backfill.conversations)
    }

    /// Shrinks the gaps by the events of a feed page, so that the backfill does not read them again.
    pub fn add_gap_coverage(&mut self, groups: &[ConversationEvents]) -> Result<()> {
        let mut copied_ranges = BTreeMap::new();
        for group in groups {
            let last_seq = group.render_conversation()?.last_seq;
            for Event { conversation, seq, .. } in group.render_events()? {
                let (_, next_seq) = copied_ranges.entry(conversation).or_insert((seq, None));
                *next_seq = (seq < last_seq).then_some(seq + 1);
            }
        }
        for (conversation_id, (first_seq, next_seq)) in copied_ranges {
            self.add_copied_range(conversation_id, first_seq, next_seq);
        }
        Ok(())
    }

    /// Records that `first_seq..next_seq` is copied. `None` means through the last event.
    fn add_copied_range(&mut self, conversation_id: &str, first_seq: u32, next_seq: Option<u32>) {
        let columns =
            json!({"conversation": conversation_id, "first_seq": first_seq, "next_seq": next_seq});
        self.add_row(Statement::ShrinkGaps, columns);
    }
}

/// Converts a stream entry id to a `bigint[]`, which PostgreSQL orders as Redis orders the ids.
pub fn to_sql_array(EntryId(milliseconds, sequence): EntryId) -> [u64; 2] {
    [milliseconds, sequence]
}
