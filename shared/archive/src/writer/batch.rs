//! Writes the pages of several tenants in one transaction.

use std::{
    collections::{BTreeMap, HashMap},
    pin::pin,
};

use chat_rounds_shared::service::{Backend, feed::Gap, files::enqueue_deletions};
use futures_util::{
    TryStreamExt,
    future::{join, join_all},
};
use tokio::time::timeout;
use tokio_postgres::{Row, Transaction, error::SqlState, types::Type};

use super::{progress::Page, statement::Statement};
use crate::{
    ArchiveError, Connection,
    connection::{SET_TRANSACTION_LIMITS, TRANSACTION_TIMEOUT},
};

/// Runs before the writes, to distinguish a table lock, which blocks every tenant, from a lock on
/// one tenant's row.
const LOCK_TABLES: &str = "LOCK chat_rounds.positions, chat_rounds.conversations, \
    chat_rounds.events, chat_rounds.search_documents, \
    chat_rounds.rounds, chat_rounds.gaps IN ROW EXCLUSIVE MODE";

/// The result of a committed transaction.
pub struct BatchResult {
    pub inserted_event_count: u64,
    /// The first of the remaining gaps, by tenant.
    pub next_gaps: HashMap<String, Vec<Gap>>,
    /// The tenants for which erased files were added to the deletion queue.
    pub tenants_with_deletions: Vec<String>,
}

#[derive(Default)]
struct StatementResult {
    affected_row_count: u64,
    returned_rows: Vec<Row>,
}

/// Writes the pages atomically. They must belong to different tenants. Returns `None`, and writes
/// nothing, if a concurrent sweep has moved one of their checkpoints.
pub async fn write_batch(
    connection: &mut Connection,
    backend: &Backend,
    pages: &[&Page],
) -> Result<Option<BatchResult>, ArchiveError> {
    timeout(TRANSACTION_TIMEOUT, async {
        let transaction = connection.client.transaction().await?;
        let mut results = execute_statements(&transaction, pages).await?;
        let mut take_result = |statement| results.remove(&statement).unwrap_or_default();
        if take_result(Statement::AdvanceCheckpoints).affected_row_count != pages.len() as u64 {
            return Ok(None);
        }
        let next_gaps = select_next_gaps(&transaction, pages).await?;
        let erased_files = take_result(Statement::ApplyErasures).returned_rows;
        let tenants_with_deletions = enqueue_erased_files(backend, &erased_files, None).await?;
        transaction.commit().await?;
        let inserted_event_count = take_result(Statement::InsertEvents).affected_row_count;
        Ok(Some(BatchResult { inserted_event_count, next_gaps, tenants_with_deletions }))
    })
    .await?
}

/// Adds the object keys that `apply_erasures.sql` returned to the deletion queues, and returns their
/// tenants. Must precede the commit, after which the archive has no record of those keys.
///
/// A null owner has been anonymized, and is `erased_user_id` if that is known.
pub(super) async fn enqueue_erased_files(
    backend: &Backend,
    rows: &[Row],
    erased_user_id: Option<&str>,
) -> Result<Vec<String>, ArchiveError> {
    let mut tenants = Vec::new();
    for row in rows {
        let (tenant, object_keys): (String, Vec<String>) =
            (row.get("tenant"), row.get("object_keys"));
        let owners: Vec<Option<&str>> = row.get("owners");
        // With an unknown owner the objects are queued with none, so that every erasure waits.
        let owners: Option<Vec<_>> = owners.into_iter().map(|id| id.or(erased_user_id)).collect();
        let context = backend.system_context(&tenant);
        enqueue_deletions(context, &object_keys, &owners.unwrap_or_default()).await?;
        tenants.push(tenant);
    }
    Ok(tenants)
}

/// Pipelines the statements that have input rows.
async fn execute_statements(
    transaction: &Transaction<'_>,
    pages: &[&Page],
) -> Result<BTreeMap<Statement, StatementResult>, ArchiveError> {
    let mut inputs = BTreeMap::<_, Vec<&str>>::new();
    for (statement, json_rows) in pages.iter().flat_map(|page| page.rows.iter()) {
        inputs.entry(statement).or_default().push(json_rows);
    }
    let executions = inputs.into_iter().map(|(statement, json_rows)| async move {
        let parameters = [(format!("[{}]", json_rows.join(",")), Type::TEXT)];
        let mut stream = pin!(transaction.query_typed_raw(statement.get_sql(), parameters).await?);
        let returned_rows = stream.as_mut().try_collect().await?;
        let affected_row_count = stream.rows_affected().unwrap_or(0);
        Ok((statement, StatementResult { affected_row_count, returned_rows }))
    });
    let setup = format!("{SET_TRANSACTION_LIMITS} {LOCK_TABLES}");
    let (setup_result, results) =
        join(transaction.batch_execute(&setup), join_all(executions)).await;
    setup_result.map_err(|error| match error.code() {
        Some(&SqlState::LOCK_NOT_AVAILABLE) => ArchiveError::TablesLocked,
        _ => error.into(),
    })?;
    results.into_iter().collect()
}

async fn select_next_gaps(
    transaction: &Transaction<'_>,
    pages: &[&Page],
) -> Result<HashMap<String, Vec<Gap>>, ArchiveError> {
    let pages_with_gaps = pages.iter().filter(|page| page.progress.checkpoint.has_gaps);
    let tenants: Vec<_> = pages_with_gaps.map(|page| &page.rows.tenant).collect();
    let mut gaps = HashMap::<_, Vec<_>>::new();
    if !tenants.is_empty() {
        let query = include_str!("sql/select_gaps.sql");
        for row in transaction.query_typed(query, &[(&tenants, Type::TEXT_ARRAY)]).await? {
            let next_seq = row.get::<_, i64>("next_seq") as u32;
            let gap = Gap { conversation_id: row.get("conversation"), next_seq };
            gaps.entry(row.get("tenant")).or_default().push(gap);
        }
    }
    Ok(gaps)
}
