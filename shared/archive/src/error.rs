//! The errors of archive operations.

use std::error::Error as _;

use tokio::time::error::Elapsed;

/// SQLSTATE prefixes of failures that affect the whole server: connection exception, read-only
/// transaction, insufficient resources, shutdown and system error.
const OUTAGE_SQLSTATE_PREFIXES: [&str; 5] = ["08", "25006", "53", "57P", "58"];

#[derive(Debug, thiserror::Error)]
pub enum ArchiveError {
    #[error("archive: {}", format_without_row_data(.0))]
    Postgres(#[from] tokio_postgres::Error),
    #[error("archive: the operation timed out")]
    Timeout(#[from] Elapsed),
    #[error("archive: another session holds a lock on the tables; see pg_locks")]
    TablesLocked,
    #[error("archive: the schema was migrated by a newer chat-rounds; upgrade this deployment")]
    NewerSchema,
    /// A Redis command failed while a PostgreSQL transaction was open.
    #[error("Redis: {}", .0.describe_for_log())]
    Redis(#[from] chat_rounds_shared::Error),
}

impl ArchiveError {
    /// Whether the operation would fail for every other tenant too. The caller then drops the
    /// connection.
    pub fn is_outage(&self) -> bool {
        match self {
            Self::Postgres(error) => error.code().is_none_or(|state| {
                OUTAGE_SQLSTATE_PREFIXES.iter().any(|prefix| state.code().starts_with(prefix))
            }),
            Self::Timeout(_) | Self::TablesLocked => true,
            Self::NewerSchema | Self::Redis(_) => false,
        }
    }
}

impl From<ArchiveError> for chat_rounds_shared::Error {
    fn from(error: ArchiveError) -> Self {
        match error {
            ArchiveError::Redis(error) => error,
            _ => Self::unavailable("The archive is unavailable. Retry the request.", error),
        }
    }
}

/// Omits PostgreSQL's `DETAIL` field, which quotes the failing row and therefore message text.
fn format_without_row_data(error: &tokio_postgres::Error) -> String {
    match (error.as_db_error(), error.source()) {
        (Some(db_error), _) => format!("{} ({})", db_error.message(), db_error.code().code()),
        (None, Some(cause)) => format!("{error}: {cause}"),
        (None, None) => error.to_string(),
    }
}
