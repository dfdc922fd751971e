//! Creates the archive's tables and applies pending migrations.
//!
//! This uses no migration library because each migration, with its lock and its version row, must
//! reach the server as one message: the server then completes it even if the sweep's deadline
//! passes, and it works through a transaction pooler.

use tokio_postgres::{Client, error::DbError};

use crate::{ArchiveError, connection::SET_TRANSACTION_LIMITS};

/// Applied in order, each once. A released migration never changes.
const MIGRATIONS: &[&str] = &[
    include_str!("../migrations/1.sql"),
    include_str!("../migrations/2.sql"),
    include_str!("../migrations/3.sql"),
];

const SELECT_VERSION: &str = "SELECT coalesce(max(version), 0) FROM chat_rounds.migrations";

pub async fn apply_pending(client: &Client) -> Result<(), ArchiveError> {
    let prepare = format!("{SET_TRANSACTION_LIMITS} {}", include_str!("prepare_migrations.sql"));
    client.batch_execute(&prepare).await?;
    let current_version: i32 = client.query_typed_one(SELECT_VERSION, &[]).await?.get(0);
    let pending = MIGRATIONS.get(current_version as usize..).ok_or(ArchiveError::NewerSchema)?;
    for (version, migration) in (current_version + 1..).zip(pending) {
        // The statements of one simple-query message run as one implicit transaction.
        let transaction = format!(
            "{prepare} SET LOCAL statement_timeout = 0;
             INSERT INTO chat_rounds.migrations VALUES ({version}); {migration}"
        );
        match client.batch_execute(&transaction).await {
            // A concurrent sweep has applied this version.
            Err(error) if is_duplicate_version(&error) => {}
            result => result?,
        }
    }
    Ok(())
}

/// Any other unique violation is a failure of the migration's own statements.
fn is_duplicate_version(error: &tokio_postgres::Error) -> bool {
    error.as_db_error().and_then(DbError::constraint) == Some("migrations_pkey")
}
