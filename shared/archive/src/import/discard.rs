//! Discards the staging rows of abandoned imports, and of users who are being erased.
//!
//! An object's row is first detached from its import in a transaction of its own. The object is
//! queued for deletion only after that has committed, so no import can still attach it.

use chat_rounds_shared::{
    model::Time,
    service::{Backend, files::enqueue_deletions},
};
use serde_json::{Value, json};
use tokio::time::timeout;
use tokio_postgres::types::Type;

use crate::{
    ArchiveError, Connection,
    connection::{SET_TRANSACTION_LIMITS, TRANSACTION_TIMEOUT},
};

/// Much longer than an upload URL is valid, so that no object can appear after its deletion.
const STAGING_TTL_MS: u64 = 24 * 60 * 60 * 1000;

pub async fn discard_expired_staging(
    connection: &mut Connection,
    backend: &Backend,
) -> Result<(), ArchiveError> {
    let cutoff = Time(backend.now().saturating_sub(STAGING_TTL_MS));
    discard_staging(connection, backend, json!({"cutoff": cutoff})).await
}

/// Call it before the erasure's other steps, which then wait for the objects' deletion.
pub async fn discard_user_staging(
    connection: &mut Connection,
    backend: &Backend,
    tenant: &str,
    user_id: &str,
) -> Result<(), ArchiveError> {
    discard_staging(connection, backend, json!({"tenant": tenant, "asker": user_id})).await
}

async fn discard_staging(
    connection: &mut Connection,
    backend: &Backend,
    filter: Value,
) -> Result<(), ArchiveError> {
    timeout(TRANSACTION_TIMEOUT, async {
        let transaction = connection.client.transaction().await?;
        transaction.batch_execute(SET_TRANSACTION_LIMITS).await?;
        let sql = include_str!("sql/detach_staging.sql");
        let detached_rows =
            transaction.query_typed(sql, &[(&filter.to_string(), Type::TEXT)]).await?;
        transaction.commit().await?;
        if detached_rows.is_empty() {
            return Ok(());
        }
        let transaction = connection.client.transaction().await?;
        transaction.batch_execute(SET_TRANSACTION_LIMITS).await?;
        for row in transaction.query_typed(include_str!("sql/delete_detached.sql"), &[]).await? {
            let (tenant, asker): (&str, &str) = (row.get("tenant"), row.get("asker"));
            let object_keys: Vec<String> = row.get("object_keys");
            enqueue_deletions(backend.system_context(tenant), &object_keys, &[asker]).await?;
        }
        Ok(transaction.commit().await?)
    })
    .await?
}
