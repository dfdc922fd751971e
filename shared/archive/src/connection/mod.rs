//! Connections to PostgreSQL, and the timeouts that apply to them.

mod tls;
mod url;

use std::time::Duration;

use chat_rounds_shared::{Settings, SettingsError};
use tokio::{task::JoinSet, time::timeout};
use tokio_postgres::{Client, Config};
use tokio_postgres_rustls::MakeRustlsConnect;

use crate::ArchiveError;

/// Total timeout for connecting, over all of the URL's hosts and addresses.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// Client-side timeout for one transaction.
pub const TRANSACTION_TIMEOUT: Duration = Duration::from_secs(30);

/// The first statements of every transaction. The server needs timeouts of its own, because it
/// does not notice a client that has timed out. They are `LOCAL` because poolers share a session
/// among clients.
pub const SET_TRANSACTION_LIMITS: &str = "SET LOCAL lock_timeout = '2s'; \
    SET LOCAL statement_timeout = '25s'; \
    SET LOCAL idle_in_transaction_session_timeout = '20s'; SET LOCAL jit = off;";

/// Validated connection parameters.
pub struct Connector {
    config: Config,
    tls: MakeRustlsConnect,
}

/// One connection to the archive. Dropping it closes the socket, even during a statement.
pub struct Connection {
    pub(crate) client: Client,
    /// The task that performs the socket's I/O. A `JoinSet` aborts its tasks when dropped.
    _io_task: JoinSet<Result<(), tokio_postgres::Error>>,
}

impl Connector {
    pub fn new(url: &str, settings: &Settings) -> Result<Self, SettingsError> {
        let parsed = url::parse_url(url, settings.get_pem("ARCHIVE_CA_PEM").map(Vec::from))?;
        let tls = tls::build_client_config(parsed.verification, parsed.ca_pem.as_deref())?;
        Ok(Self { config: parsed.config, tls: MakeRustlsConnect::new(tls) })
    }

    pub async fn connect(&self) -> Result<Connection, ArchiveError> {
        let (client, io_task) =
            timeout(CONNECT_TIMEOUT, self.config.connect(self.tls.clone())).await??;
        Ok(Connection { client, _io_task: JoinSet::from_iter([io_task]) })
    }
}
