//! The interface to the search index, which `chat-rounds-archive` implements.

use crate::{
    Result,
    model::{SearchCursor, SearchRequest, SnippetPart},
    service::archive::ArchiveSession,
};

/// One parsed query, and the means to run it.
pub trait SearchIndex: Sync {
    /// Returns up to `filter.count` matching events, newest first.
    fn find_candidates(
        &self,
        session: &ArchiveSession<'_>,
        filter: &SearchFilter<'_>,
    ) -> impl Future<Output = Result<Vec<Candidate>>> + Send;

    /// Returns no parts if none of `fields` matches.
    fn build_snippet(&self, fields: &[&str]) -> Vec<SnippetPart>;
}

pub struct SearchFilter<'a> {
    /// Its `asker`, `conversation`, `since` and `until` apply.
    pub request: &'a SearchRequest,
    /// The user whose conversations are searched, or `None` for the whole tenant with its retracted
    /// originals.
    pub viewer_id: Option<&'a str>,
    /// Conversations to search even if the archive does not list the viewer as a participant.
    pub included_ids: Vec<String>,
    /// Conversations that Redis has shown to be erased or unreadable.
    pub excluded_incarnations: Vec<u64>,
    /// Only the events that sort after this one.
    pub after: Option<SearchCursor>,
    pub count: usize,
}

/// A matching event, as the archive has it.
pub struct Candidate {
    pub position: SearchCursor,
    /// An encoded `StoredEvent`.
    pub encoded_event: Vec<u8>,
}
