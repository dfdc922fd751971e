//! The archive: a permanent copy of every tenant's conversations and events in PostgreSQL.
//!
//! | Module | Responsibility |
//! |---|---|
//! | `connection` | `ARCHIVE_URL` parsing, TLS verification, timeouts |
//! | [`import`] | Loading finished conversations from another system |
//! | `migrations` | Creating and upgrading the tables, from the files in `migrations/` |
//! | [`reader`] | The API's connection pool and queries |
//! | [`search`] | The search index and its queries |
//! | [`writer`] | Copying the feed into the tables, and erasing users from them |

mod connection;
mod error;
pub mod import;
mod migrations;
pub mod reader;
pub mod search;
pub mod writer;

use std::time::Duration;

use chat_rounds_shared::{Settings, SettingsError};
use tokio::{sync::Mutex, time::timeout};

use self::connection::{Connector, TRANSACTION_TIMEOUT};
pub use self::{connection::Connection, error::ArchiveError, reader::ArchivePool};

/// Timeout for the first query on an idle connection, whose socket may have been closed while
/// Lambda had the process frozen.
const IDLE_CHECK_TIMEOUT: Duration = Duration::from_secs(5);

/// The parsed value of `ARCHIVE_URL`.
pub enum ArchiveSetting {
    Enabled(Box<Archive>),
    /// The variable is missing, which may be an accident: retention still waits for an archive
    /// that is registered in Redis.
    Unset,
    /// `ARCHIVE_URL=off`: retention stops waiting for the archive.
    Disabled,
}

impl ArchiveSetting {
    /// Validates the settings without connecting.
    pub fn new(settings: &Settings) -> Result<Self, SettingsError> {
        Ok(match settings.get("ARCHIVE_URL") {
            None => Self::Unset,
            _ if settings.is_off("ARCHIVE_URL") => Self::Disabled,
            Some(url) => Self::Enabled(Box::new(Archive {
                connector: Connector::new(url, settings)?,
                idle_connection: Mutex::default(),
            })),
        })
    }
}

/// A handle to the database, which keeps at most one idle connection between sweep runs.
pub struct Archive {
    connector: Connector,
    idle_connection: Mutex<Option<Connection>>,
}

impl Archive {
    /// Returns the idle connection if it still works, or else a new one. Applies pending
    /// migrations first, so the tables are always at this binary's version.
    pub async fn acquire_connection(&self) -> Result<Connection, ArchiveError> {
        let idle_connection = self.idle_connection.lock().await.take();
        if let Some(connection) = idle_connection
            && let Ok(Ok(())) =
                timeout(IDLE_CHECK_TIMEOUT, migrations::apply_pending(&connection.client)).await
        {
            return Ok(connection);
        }
        let connection = self.connector.connect().await?;
        timeout(TRANSACTION_TIMEOUT, migrations::apply_pending(&connection.client)).await??;
        Ok(connection)
    }

    /// Stores a healthy connection for reuse. After an outage, drop the connection instead.
    pub async fn release_connection(&self, connection: Connection) {
        *self.idle_connection.lock().await = Some(connection);
    }
}
