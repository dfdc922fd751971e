//! The connections with which requests query the archive.

use std::{
    any::Any,
    ops::{Deref, DerefMut},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use chat_rounds_shared::{Result, Settings, SettingsError, service::archive::ArchiveSession};
use futures_util::future::join3;
use tokio::{
    sync::{Semaphore, SemaphorePermit},
    time::{Instant, timeout},
};
use tokio_postgres::{
    Client, Row,
    types::{ToSql, Type},
};

use crate::{
    ArchiveError,
    connection::{Connection, Connector},
};

const DEFAULT_MAX_CONNECTIONS: usize = 16;
/// Timeout for getting a connection, whether by waiting for one or by opening one.
const ACQUIRE_TIMEOUT: Duration = Duration::from_secs(2);
/// Client-side timeout for one query. It is longer than `statement_timeout` below.
const QUERY_TIMEOUT: Duration = Duration::from_millis(2500);
/// A connection that has been idle for longer is not reused. A NAT gateway drops one after 350 s
/// without notice, and a query on it would then wait for its timeout.
const MAX_IDLE_TIME: Duration = Duration::from_secs(120);

/// The settings are `LOCAL`, because a transaction pooler shares a session among clients.
const BEGIN_READ: &str = "BEGIN READ ONLY; SET LOCAL statement_timeout = '2s'; SET LOCAL jit = off";

/// At most `ARCHIVE_CONNECTIONS` connections, each opened when it is first needed.
pub struct ArchivePool {
    connector: Connector,
    /// Each with the time of its release. The most recent is last.
    idle_connections: Mutex<Vec<(Connection, Instant)>>,
    semaphore: Semaphore,
    /// On Lambda each instance has its own pool, so the limit must be enforced across them.
    pub(super) shared_limit: Option<usize>,
}

/// Dropping it closes the connection, which rolls back an open transaction.
pub struct PooledConnection<'a> {
    connection: Connection,
    pool: &'a ArchivePool,
    _permit: SemaphorePermit<'a>,
}

impl ArchivePool {
    /// Validates the settings without connecting. Returns `None` if `ARCHIVE_URL` is unset or `off`.
    pub fn from_settings(settings: &Settings) -> Result<Option<Arc<Self>>, SettingsError> {
        const LIMIT_SETTING: &str = "ARCHIVE_CONNECTIONS";
        let Ok(limit @ 1..=1000) =
            settings.get(LIMIT_SETTING).map_or(Ok(DEFAULT_MAX_CONNECTIONS), str::parse)
        else {
            return Err(SettingsError::new(LIMIT_SETTING, "must be a whole number from 1 to 1000"));
        };
        let Some(url) = settings.get("ARCHIVE_URL").filter(|_| !settings.is_off("ARCHIVE_URL"))
        else {
            return Ok(None);
        };
        Ok(Some(Arc::new(Self {
            connector: Connector::new(url, settings)?,
            idle_connections: Mutex::default(),
            semaphore: Semaphore::new(limit),
            shared_limit: settings.get("AWS_LAMBDA_RUNTIME_API").map(|_| limit),
        })))
    }

    /// Returns the pool behind `session`, for queries that the service does not know.
    pub fn from_session<'a>(session: &ArchiveSession<'a>) -> &'a Self {
        let reader: &dyn Any = session.reader();
        reader.downcast_ref().expect("`ArchivePool` is the only `ArchiveReader`")
    }

    pub async fn acquire(&self) -> Result<PooledConnection<'_>, ArchiveError> {
        timeout(ACQUIRE_TIMEOUT, async {
            let permit = self.semaphore.acquire().await.expect("the semaphore is never closed");
            let connection = match self.take_idle_connection() {
                Some(connection) => connection,
                None => self.connector.connect().await?,
            };
            Ok(PooledConnection { connection, pool: self, _permit: permit })
        })
        .await?
    }

    /// Runs one statement in a read-only transaction, in one round trip.
    pub async fn query(
        &self,
        sql: &str,
        parameters: &[(&(dyn ToSql + Sync), Type)],
    ) -> Result<Vec<Row>> {
        match self.query_once(sql, parameters).await {
            // The server may have closed its connections while Lambda had this process frozen.
            Err(error @ ArchiveError::Postgres(_)) if error.is_outage() => {
                self.close_idle_connections();
                Ok(self.query_once(sql, parameters).await?)
            }
            result => Ok(result?),
        }
    }

    async fn query_once(
        &self,
        sql: &str,
        parameters: &[(&(dyn ToSql + Sync), Type)],
    ) -> Result<Vec<Row>, ArchiveError> {
        let connection = self.acquire().await?;
        // `query_typed` uses the unnamed statement, which a transaction pooler supports.
        let pipeline = join3(
            connection.batch_execute(BEGIN_READ),
            connection.query_typed(sql, parameters),
            connection.batch_execute("COMMIT"),
        );
        let (begin_result, rows, commit_result) = timeout(QUERY_TIMEOUT, pipeline).await?;
        begin_result?;
        if commit_result.is_ok() {
            connection.release();
        }
        Ok(rows?)
    }

    pub fn close_idle_connections(&self) {
        self.lock_idle_connections().clear();
    }

    fn take_idle_connection(&self) -> Option<Connection> {
        let mut idle_connections = self.lock_idle_connections();
        idle_connections.retain(|(connection, released_at)| {
            released_at.elapsed() < MAX_IDLE_TIME && !connection.client.is_closed()
        });
        idle_connections.pop().map(|(connection, _)| connection)
    }

    fn lock_idle_connections(&self) -> MutexGuard<'_, Vec<(Connection, Instant)>> {
        self.idle_connections.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl PooledConnection<'_> {
    /// Returns the connection to the pool. It must have no open transaction.
    pub fn release(self) {
        self.pool.lock_idle_connections().push((self.connection, Instant::now()));
    }
}

impl Deref for PooledConnection<'_> {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.connection.client
    }
}

impl DerefMut for PooledConnection<'_> {
    fn deref_mut(&mut self) -> &mut Client {
        &mut self.connection.client
    }
}
