//! The search index.
//!
//! # Data
//!
//! - `search_documents` has a row for each event with text: the normalized `content`, on which a
//!   match is decided, and the `lexemes`, by which a GIN index finds rare terms.
//! - The writer inserts a document in its event's transaction, and a trigger deletes it with the event.
//! - `search_index_progress` is the position of the background indexing, which visits every event
//!   once for each tokenizer version. Each batch commits with its position, so it can be interrupted.

mod background_indexing;
mod document;
mod find_candidates;

pub(crate) use self::document::{DocumentColumns, UPSERT_DOCUMENTS};
pub use self::{background_indexing::index_next_batch, find_candidates::ArchiveSearch};
