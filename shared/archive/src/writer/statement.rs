//! The SQL statements that write a page. Each takes its input rows as one JSON array.

/// The variants are in execution order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Statement {
    AdvanceCheckpoints,
    UpsertConversations,
    InsertEvents,
    UpsertSearchDocuments,
    InsertRounds,
    DeleteVoidedRounds,
    MarkRetractions,
    ApplyTombstones,
    ApplyErasures,
    InsertGaps,
    ShrinkGaps,
}

impl Statement {
    pub fn get_sql(self) -> &'static str {
        match self {
            Self::AdvanceCheckpoints => include_str!("sql/advance_checkpoints.sql"),
            Self::UpsertConversations => include_str!("sql/upsert_conversations.sql"),
            Self::InsertEvents => include_str!("sql/insert_events.sql"),
            Self::UpsertSearchDocuments => crate::search::UPSERT_DOCUMENTS,
            Self::InsertRounds => include_str!("sql/insert_rounds.sql"),
            Self::DeleteVoidedRounds => include_str!("sql/delete_voided_rounds.sql"),
            Self::MarkRetractions => include_str!("sql/mark_retractions.sql"),
            Self::ApplyTombstones => include_str!("sql/apply_tombstones.sql"),
            Self::ApplyErasures => include_str!("sql/apply_erasures.sql"),
            Self::InsertGaps => include_str!("sql/insert_gaps.sql"),
            Self::ShrinkGaps => include_str!("sql/shrink_gaps.sql"),
        }
    }
}
