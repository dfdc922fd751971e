//! A TLS terminator with a private CA, and a forward proxy.

use std::net::SocketAddr;
use std::sync::{Arc, Mutex};

use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, copy_bidirectional};
use tokio::net::TcpStream;
use tokio::task::JoinSet;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio_rustls::rustls::{ServerConfig, crypto};

use crate::Certificates;
use crate::mock_server::bind_loopback;

/// Serves plain HTTP servers over HTTPS, with a certificate from a new CA.
pub struct TlsTerminator {
    acceptor: TlsAcceptor,
    directory: TempDir,
    tasks: JoinSet<()>,
}

impl Default for TlsTerminator {
    fn default() -> Self {
        let directory = tempfile::tempdir().unwrap();
        Certificates::create(directory.path());
        let certificate = CertificateDer::from_pem_file(directory.path().join("server.pem"));
        let key = PrivateKeyDer::from_pem_file(directory.path().join("server.key"));
        let config =
            ServerConfig::builder_with_provider(crypto::aws_lc_rs::default_provider().into())
                .with_safe_default_protocol_versions()
                .unwrap()
                .with_no_client_auth()
                .with_single_cert(vec![certificate.unwrap()], key.unwrap());
        Self { acceptor: Arc::new(config.unwrap()).into(), directory, tasks: JoinSet::new() }
    }
}

impl TlsTerminator {
    /// Returns the value for `SSL_CERT_FILE`.
    pub fn get_ca_path(&self) -> String {
        self.directory.path().join("ca.pem").to_str().unwrap().into()
    }

    /// Returns an `https://127.0.0.1` URL that leads to `http_url`.
    pub async fn wrap_url(&mut self, http_url: &str) -> String {
        let upstream: SocketAddr = http_url.split('/').nth(2).unwrap().parse().unwrap();
        let (listener, acceptor) = (bind_loopback().await, self.acceptor.clone());
        let origin = format!("https://{}", listener.local_addr().unwrap());
        self.tasks.spawn(async move {
            let mut connections = JoinSet::new();
            while let Ok((stream, _)) = listener.accept().await {
                let handshake = acceptor.accept(stream);
                connections.spawn(async move {
                    let (mut client, mut server) =
                        (handshake.await?, TcpStream::connect(upstream).await?);
                    copy_bidirectional(&mut client, &mut server).await
                });
            }
        });
        http_url.replace(&format!("http://{upstream}"), &origin)
    }
}

/// An HTTP proxy that tunnels each `CONNECT` to the same port on loopback.
pub struct ForwardProxy {
    pub url: String,
    tunneled_ports: Arc<Mutex<Vec<u16>>>,
    _task: JoinSet<()>,
}

impl ForwardProxy {
    pub async fn start() -> Self {
        let (listener, tunneled_ports) = (bind_loopback().await, Arc::<Mutex<Vec<u16>>>::default());
        let url = format!("http://{}", listener.local_addr().unwrap());
        let (mut task, ports) = (JoinSet::new(), tunneled_ports.clone());
        task.spawn(async move {
            let mut connections = JoinSet::new();
            while let Ok((stream, _)) = listener.accept().await {
                connections.spawn(run_tunnel(stream, ports.clone()));
            }
        });
        Self { url, tunneled_ports, _task: task }
    }

    pub fn has_tunneled_to(&self, url: &str) -> bool {
        let port = url.parse::<reqwest::Url>().unwrap().port().unwrap();
        self.tunneled_ports.lock().unwrap().contains(&port)
    }
}

async fn run_tunnel(
    stream: TcpStream,
    tunneled_ports: Arc<Mutex<Vec<u16>>>,
) -> std::io::Result<()> {
    let (mut client, mut head) = (BufReader::new(stream), String::new());
    while !head.ends_with("\r\n\r\n") && client.read_line(&mut head).await? > 0 {}
    let authority = head.strip_prefix("CONNECT ").unwrap().split(' ').next().unwrap();
    let port: u16 = authority.rsplit_once(':').unwrap().1.parse().unwrap();
    tunneled_ports.lock().unwrap().push(port);
    let mut server = TcpStream::connect(("127.0.0.1", port)).await?;
    client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await?;
    copy_bidirectional(&mut client, &mut server).await.map(drop)
}
