//! Finds the newest matches of a query.
//!
//! PostgreSQL cannot estimate how many documents a term matches, and a wrong plan reads the whole
//! tenant. So a first query takes a sample, and this module chooses a [`Strategy`] from it.

use chat_rounds_search::{Query, QueryError};
use chat_rounds_shared::{
    Code, Error, Result,
    model::{SearchCursor, SnippetPart, Time},
    service::{
        archive::ArchiveSession,
        search::{Candidate, SearchFilter, SearchIndex},
    },
};
use tokio_postgres::{Row, types::Type};

use super::document::derive_lexeme_prefix;
use crate::reader::{ArchivePool, encode_event, get_integer, get_time, to_timestamp};

/// The number of newest documents in which `sql/sample_documents.sql` counts the matches.
const SAMPLE_SIZE: i64 = 2000;
/// With this many matches in the sample, reading by time fills a page sooner than the GIN index does.
const MIN_COMMON_MATCH_COUNT: i64 = 10;

/// The SQL of each returns the keys of matching documents, newest first.
#[derive(Clone, Copy)]
enum Strategy {
    /// Reads every document of a few conversations.
    ScanConversations,
    /// Reads the tenant's documents from the newest until the page is full, but not all of a large tenant's.
    ScanNewest,
    /// Gets every match from the GIN index, and sorts them.
    LookUpLexemes,
}

impl Strategy {
    fn build_sql(self) -> String {
        let matches = match self {
            Self::ScanConversations => include_str!("sql/by_conversation.sql"),
            Self::ScanNewest => include_str!("sql/by_time.sql"),
            Self::LookUpLexemes => include_str!("sql/by_lexeme.sql"),
        };
        include_str!("sql/select_candidates.sql").replace("{matches}", matches)
    }
}

pub struct ArchiveSearch(Query);

impl ArchiveSearch {
    /// Fails with 400 if `query` is blank or exceeds a limit.
    pub fn parse(query: &str) -> Result<Self> {
        Query::parse(query).map(Self).map_err(|error| {
            let detail = match error {
                QueryError::Blank => "`query` is blank.".into(),
                QueryError::TooLong => {
                    format!("`query`: at most {} characters.", Query::MAX_CHARACTERS)
                }
                QueryError::TooManyTerms => format!("`query`: at most {} terms.", Query::MAX_TERMS),
            };
            Error::new(Code::InvalidRequest, detail)
        })
    }

    /// Every statement takes the parameters that `sql/select_candidates.sql` lists.
    async fn run_query(
        &self,
        session: &ArchiveSession<'_>,
        filter: &SearchFilter<'_>,
        sql: &str,
    ) -> Result<Vec<Row>> {
        let sql = sql
            .replace("{conversation_condition}", include_str!("sql/conversation_condition.sql"))
            .replace("{time_condition}", include_str!("sql/time_condition.sql"));
        let SearchFilter { request, viewer_id, included_ids, excluded_incarnations, after, count } =
            filter;
        let tenant = session.context().tenant();
        let convert_time = |time: Option<Time>| time.map(|Time(epoch_ms)| to_timestamp(epoch_ms));
        let excluded: Vec<_> =
            excluded_incarnations.iter().map(|number| number.cast_signed()).collect();
        let after = after.as_ref();
        ArchivePool::from_session(session)
            .query(
                &sql,
                &[
                    (&tenant, Type::TEXT),
                    (&self.0.to_like_patterns(), Type::TEXT_ARRAY),
                    (&self.0.to_tsquery(&derive_lexeme_prefix(tenant)), Type::TEXT),
                    (viewer_id, Type::TEXT),
                    (included_ids, Type::TEXT_ARRAY),
                    (&excluded, Type::INT8_ARRAY),
                    (&request.asker.as_deref(), Type::TEXT),
                    (&request.conversation.as_deref(), Type::TEXT),
                    (&convert_time(request.since), Type::TIMESTAMPTZ),
                    (&convert_time(request.until), Type::TIMESTAMPTZ),
                    (&after.map(|cursor| to_timestamp(cursor.at)), Type::TIMESTAMPTZ),
                    (&after.map(|cursor| &cursor.conversation_id), Type::TEXT),
                    (&after.map(|cursor| cursor.incarnation.cast_signed()), Type::INT8),
                    (&after.map(|cursor| i64::from(cursor.seq)), Type::INT8),
                    (&(*count as i64), Type::INT8),
                ],
            )
            .await
    }

    async fn select_rows(
        &self,
        session: &ArchiveSession<'_>,
        filter: &SearchFilter<'_>,
    ) -> Result<Vec<Row>> {
        let sample_sql = include_str!("sql/sample_documents.sql")
            .replace("{sample_size}", &SAMPLE_SIZE.to_string());
        let sample = &self.run_query(session, filter, &sample_sql).await?[0];
        let run_strategy =
            async |strategy: Strategy| self.run_query(session, filter, &strategy.build_sql()).await;
        if sample.get("has_few_conversations") {
            return run_strategy(Strategy::ScanConversations).await;
        }
        let is_small_tenant = sample.get::<_, i64>("document_count") < SAMPLE_SIZE;
        if is_small_tenant || sample.get::<_, i64>("match_count") >= MIN_COMMON_MATCH_COUNT {
            let rows = run_strategy(Strategy::ScanNewest).await?;
            if is_small_tenant || rows.len() == filter.count {
                return Ok(rows);
            }
        }
        run_strategy(Strategy::LookUpLexemes).await
    }
}

impl SearchIndex for ArchiveSearch {
    async fn find_candidates(
        &self,
        session: &ArchiveSession<'_>,
        filter: &SearchFilter<'_>,
    ) -> Result<Vec<Candidate>> {
        if self.0.is_empty() {
            return Ok(Vec::new());
        }
        self.select_rows(session, filter).await?.iter().map(decode_candidate).collect()
    }

    fn build_snippet(&self, fields: &[&str]) -> Vec<SnippetPart> {
        let parts = self.0.build_snippet(fields.iter().copied()).into_iter();
        parts.map(|part| SnippetPart { text: part.text, is_match: part.is_match }).collect()
    }
}

fn decode_candidate(row: &Row) -> Result<Candidate> {
    let position = SearchCursor {
        at: get_time(row, "at"),
        conversation_id: row.get("conversation"),
        incarnation: get_integer(row, "incarnation"),
        seq: get_integer(row, "seq"),
    };
    let encoded_event = encode_event(row)?
        .ok_or_else(|| Error::decode("a search found an unknown kind of event"))?;
    Ok(Candidate { position, encoded_event })
}
