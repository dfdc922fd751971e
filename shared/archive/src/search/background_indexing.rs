//! Indexes the events that an earlier release or tokenizer version archived.

use chat_rounds_search::TOKENIZER_VERSION;
use serde::Serialize;
use serde_json::Value;
use tokio::time::timeout;
use tokio_postgres::{
    Row, Transaction,
    types::{ToSql, Type},
};

use super::document::{DocumentColumns, UPSERT_DOCUMENTS};
use crate::{
    ArchiveError, Connection,
    connection::{SET_TRANSACTION_LIMITS, TRANSACTION_TIMEOUT},
};

/// Excludes other sweeps' batches, and the trigger that deletes documents.
const LOCK_DOCUMENTS: &str =
    "SELECT pg_advisory_xact_lock(hashtext('chat_rounds.search_documents'))";

/// Returns no row if there is nothing to do. A new version starts again from the first event.
const SELECT_PROGRESS: &str = "SELECT CASE WHEN tokenizer_version = $1 THEN last_event END
    FROM chat_rounds.search_index_progress
    WHERE tokenizer_version < $1 OR tokenizer_version = $1 AND NOT is_complete";

const UPDATE_PROGRESS: &str = "UPDATE chat_rounds.search_index_progress
    SET tokenizer_version = $1, is_complete = $2 IS NULL, last_event = $2";

const VERSION_PARAMETER: (&(dyn ToSql + Sync), Type) = (&TOKENIZER_VERSION, Type::INT4);

#[derive(Serialize)]
struct DocumentRow {
    #[serde(flatten)]
    event_key: Value,
    #[serde(flatten)]
    columns: DocumentColumns,
}

/// Indexes one batch of events in one transaction. Returns whether there may be more.
pub async fn index_next_batch(connection: &mut Connection) -> Result<bool, ArchiveError> {
    timeout(TRANSACTION_TIMEOUT, async {
        // Nearly every run stops here, without a lock.
        if connection.client.query_typed(SELECT_PROGRESS, &[VERSION_PARAMETER]).await?.is_empty() {
            return Ok(false);
        }
        let transaction = connection.client.transaction().await?;
        transaction.batch_execute(&format!("{SET_TRANSACTION_LIMITS} {LOCK_DOCUMENTS}")).await?;
        let progress = transaction.query_typed(SELECT_PROGRESS, &[VERSION_PARAMETER]).await?;
        let Some(progress) = progress.first() else { return Ok(false) };

        let last_event = index_events_after(&transaction, progress.get(0)).await?;
        let parameters = [VERSION_PARAMETER, (&last_event, Type::JSONB)];
        transaction.query_typed(UPDATE_PROGRESS, &parameters).await?;
        transaction.commit().await?;
        Ok(last_event.is_some())
    })
    .await?
}

/// Returns the key of the last event that it read, or `None` if none follows `event_key`.
async fn index_events_after(
    transaction: &Transaction<'_>,
    event_key: Option<Value>,
) -> Result<Option<Value>, ArchiveError> {
    let select_events = include_str!("sql/select_events_to_index.sql");
    let events = transaction.query_typed(select_events, &[(&event_key, Type::JSONB)]).await?;
    let documents: Vec<_> = events.iter().filter_map(build_document).collect();
    let input = serde_json::to_string(&documents).expect("an event's key is an object");
    transaction.query_typed(UPSERT_DOCUMENTS, &[(&input, Type::TEXT)]).await?;
    Ok(events.last().map(|event| event.get("key")))
}

fn build_document(event: &Row) -> Option<DocumentRow> {
    let body = str::from_utf8(event.get::<_, Option<&[u8]>>("body")?).ok()?;
    let fields = [body].into_iter().chain(event.get::<_, Vec<&str>>("file_names"));
    let columns = DocumentColumns::new(event.get("tenant"), fields)?;
    Some(DocumentRow { event_key: event.get("key"), columns })
}
