//! The indexed columns of `search_documents`.

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use chat_rounds_search::Document;
use chat_rounds_shared::digest::compute_digest;
use serde::Serialize;

/// Takes a JSON array of rows, each with an event's key and its [`DocumentColumns`].
pub const UPSERT_DOCUMENTS: &str = include_str!("sql/upsert_documents.sql");

#[derive(Serialize)]
pub struct DocumentColumns {
    content: String,
    /// Separated by spaces.
    lexemes: String,
}

impl DocumentColumns {
    /// `fields` are a body and file names. Returns `None` if they have nothing to search for.
    pub fn new<'a>(tenant: &str, fields: impl IntoIterator<Item = &'a str>) -> Option<Self> {
        let document = Document::new(fields);
        let mut lexemes = document.list_lexemes();
        lexemes.sort_unstable();
        lexemes.dedup();
        let prefix = derive_lexeme_prefix(tenant);
        let lexemes = format!("{prefix}{}", lexemes.join(&format!(" {prefix}")));
        (!document.content.is_empty()).then_some(Self { content: document.content, lexemes })
    }
}

/// Each tenant's lexemes have their own prefix, so that a search does not read the index entries of
/// other tenants. It is only an optimization: every query also compares the `tenant` column.
pub fn derive_lexeme_prefix(tenant: &str) -> String {
    BASE64_URL_SAFE_NO_PAD.encode(compute_digest::<2>(&[tenant.as_bytes()]))
}
