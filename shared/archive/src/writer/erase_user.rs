//! Erases a user from the conversations that only the archive holds.

use chat_rounds_shared::service::{Backend, erasure::Erasure};
use serde_json::json;
use tokio::time::timeout;
use tokio_postgres::types::Type;

use super::{batch::enqueue_erased_files, rows::to_sql_array, statement::Statement};
use crate::{
    ArchiveError, Connection,
    connection::{SET_TRANSACTION_LIMITS, TRANSACTION_TIMEOUT},
};

/// Erases up to 100 conversations in one transaction. Returns their number. Unless that is 0, there
/// may be more.
pub async fn erase_user_batch(
    connection: &mut Connection,
    backend: &Backend,
    tenant: &str,
    erasure: &Erasure,
) -> Result<u32, ArchiveError> {
    let input = json!({
        "tenant": tenant, "user_id": erasure.user_id, "actor": erasure.actor,
        "entry": to_sql_array(erasure.feed_entry_id), "requested_at": erasure.requested_at,
    });
    timeout(TRANSACTION_TIMEOUT, async {
        let transaction = connection.client.transaction().await?;
        transaction.batch_execute(SET_TRANSACTION_LIMITS).await?;
        let run_query =
            async |sql, json: String| transaction.query_typed(sql, &[(&json, Type::TEXT)]).await;
        let rows = run_query(include_str!("sql/anonymize_user.sql"), input.to_string()).await?;
        let (conversations, erased_count): (Option<String>, i32) = (rows[0].get(0), rows[0].get(1));
        if let Some(conversations) = conversations {
            let erased_files = run_query(Statement::ApplyErasures.get_sql(), conversations).await?;
            enqueue_erased_files(backend, &erased_files, Some(&erasure.user_id)).await?;
        }
        transaction.commit().await?;
        Ok(erased_count as u32)
    })
    .await?
}
