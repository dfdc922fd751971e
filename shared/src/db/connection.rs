//! Opens connections to Redis nodes, and caches them.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use redis::{
    AsyncConnectionConfig, Client, ConnectionAddr, ConnectionInfo, ErrorKind, IntoConnectionInfo,
    RedisResult, TlsCertificates, aio::MultiplexedConnection, io::tcp::TcpSettings,
};
use rustls::pki_types::{CertificateDer, pem::PemObject};
use tokio::sync::OnceCell;

use super::{cluster::Node, handshake::Handshakes};
use crate::{Settings, SettingsError, aws::redis_iam::IamAuthenticator};

/// The endpoint, credentials and TLS settings with which connections are opened.
pub(super) struct Connector {
    connection_info: ConnectionInfo,
    private_ca: Option<TlsCertificates>,
    iam_authenticator: Option<IamAuthenticator>,
    handshakes: Arc<Handshakes>,
}

impl Connector {
    pub fn from_settings(settings: &Settings) -> Result<Self, SettingsError> {
        let url_error = |message| SettingsError::new("REDIS_URL", message);
        let info = settings.get("REDIS_URL").and_then(|url| url.into_connection_info().ok());
        let info = info.ok_or_else(|| {
            url_error(
                "must look like redis://HOST:PORT or rediss://USER:PASSWORD@HOST:PORT, \
                 with the password percent-encoded",
            )
        })?;
        let iam_authenticator =
            IamAuthenticator::from_settings(settings, info.redis_settings().username())?;
        let private_ca = match info.addr() {
            ConnectionAddr::TcpTls { insecure: false, .. } => load_private_ca(settings)?,
            ConnectionAddr::TcpTls { .. } => {
                return Err(url_error(
                    "cannot disable certificate verification; put the CA in REDIS_CA_PEM",
                ));
            }
            _ if iam_authenticator.is_some() || settings.get("REDIS_CA_PEM").is_some() => {
                return Err(url_error(
                    "must start with rediss:// when REDIS_IAM or REDIS_CA_PEM is set",
                ));
            }
            _ => None,
        };
        // Skipping `CLIENT SETINFO` saves a round trip.
        let redis_settings = info.redis_settings().clone().set_skip_set_lib_name();
        let connection_info = info
            .set_redis_settings(redis_settings)
            .set_tcp_settings(TcpSettings::default().set_nodelay(true));
        Ok(Self { connection_info, private_ca, iam_authenticator, handshakes: Handshakes::new() })
    }

    pub fn endpoint(&self) -> ConnectionAddr {
        self.connection_info.addr().clone()
    }

    /// Neither this call nor the connection has a timeout. The caller applies one.
    async fn connect(&self, node: &Node) -> RedisResult<MultiplexedConnection> {
        let mut info = self.connection_info.clone().set_addr(ConnectionAddr::clone(node));
        if let Some(authenticator) = &self.iam_authenticator {
            let token = authenticator.generate_token().ok_or((
                ErrorKind::InvalidClientConfig,
                "REDIS_IAM needs AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY",
            ))?;
            let redis_settings = info.redis_settings().clone().set_password(token);
            info = info.set_redis_settings(redis_settings);
        }
        let client = match self.private_ca.clone() {
            Some(certificates) => Client::build_with_tls(info, certificates)?,
            None => Client::open(info)?,
        };
        let config =
            AsyncConnectionConfig::new().set_connection_timeout(None).set_response_timeout(None);
        let handshake =
            async move { client.get_multiplexed_async_connection_with_config(&config).await };
        self.handshakes.connect(node, handshake).await
    }
}

/// Loads the CA certificates to trust instead of the public CAs. The public CAs are compiled in, so
/// that a cold start does not read and parse the system's trust store.
fn load_private_ca(settings: &Settings) -> Result<Option<TlsCertificates>, SettingsError> {
    let pem = match settings.get_pem("REDIS_CA_PEM") {
        Some(pem) if CertificateDer::from_pem_slice(pem.as_bytes()).is_ok() => {
            Some(pem.into_bytes())
        }
        Some(_) => {
            let message = "must be the PEM text of a certificate, not a path";
            return Err(SettingsError::new("REDIS_CA_PEM", message));
        }
        None => settings.read_ca_file()?,
    };
    Ok(pem.map(|pem| TlsCertificates { client_tls: None, root_cert: Some(pem) }))
}

/// Concurrent requests that find the cell empty share one connection attempt.
type LazyConnection = Arc<OnceCell<MultiplexedConnection>>;

/// One connection to each node that has been used. The set is discarded as a whole, because a
/// Lambda freeze that breaks one connection breaks all of them.
#[derive(Default)]
pub(super) struct ConnectionSet(Mutex<Vec<(Node, LazyConnection)>>);

impl ConnectionSet {
    /// Whether any connection has been established.
    pub fn is_connected(&self) -> bool {
        lock(&self.0).iter().any(|(_, connection)| connection.initialized())
    }

    pub async fn get_or_connect(
        &self,
        node: &Node,
        connector: &Connector,
    ) -> RedisResult<MultiplexedConnection> {
        // Boxed, so that this large future does not add to the size of every request's future.
        let connect = || Box::pin(connector.connect(node));
        self.get_or_insert(node).get_or_try_init(connect).await.cloned()
    }

    fn get_or_insert(&self, node: &Node) -> LazyConnection {
        let mut connections = lock(&self.0);
        let index = connections.iter().position(|(known, _)| known == node).unwrap_or_else(|| {
            connections.push((node.clone(), LazyConnection::default()));
            connections.len() - 1
        });
        connections[index].1.clone()
    }
}

/// Locks `mutex`, ignoring poisoning: it guards a cache that stays valid after a panic.
pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
