//! The HTTP/1.1 server. Timeouts keep a slow client from holding a connection or delaying shutdown.

use std::{io, pin::pin, sync::LazyLock, time::Duration};

use axum::Router;
use hyper::server::conn::http1::{self, UpgradeableConnection};
use hyper_util::{
    rt::{TokioIo, TokioTimer},
    service::TowerToHyperService,
};
use prometheus_client::metrics::counter::Counter;
use tokio::{
    net::{TcpListener, TcpStream},
    sync::mpsc,
    time::{sleep, timeout},
};
use tokio_util::sync::CancellationToken;

/// How long a client may stay idle, take to send a request head, or leave a response unread.
/// The code that reads a request body sets its own timeout.
const CLIENT_TIMEOUT: Duration = Duration::from_secs(10);
/// How long requests in flight may take at shutdown. It is longer than a request's Redis timeout.
const SHUTDOWN_TIMEOUT: Duration = Duration::from_secs(5);
const ACCEPT_RETRY_DELAY: Duration = Duration::from_millis(100);
const MAX_HEADER_BYTES: usize = 64 * 1024;

/// For the whole process, as is the file descriptor limit that usually causes them.
pub(crate) static ACCEPT_FAILURES: LazyLock<Counter> = LazyLock::new(Counter::default);

type Connection = UpgradeableConnection<TokioIo<TcpStream>, TowerToHyperService<Router>>;

/// Serves `router` until `shutdown` completes, and then waits for the requests in flight.
pub async fn serve(listener: TcpListener, router: Router, shutdown: impl Future<Output = ()>) {
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new())
        .header_read_timeout(CLIENT_TIMEOUT)
        .max_header_size(MAX_HEADER_BYTES)
        .max_buf_size(MAX_HEADER_BYTES);
    // `with_state` builds each handler's service once, instead of for every request.
    let service = TowerToHyperService::new(router.with_state(()));
    let draining = CancellationToken::new();
    // Each connection holds a sender, so the channel closes when the last connection has ended.
    let (connection_guard, mut open_connections) = mpsc::channel(1);

    let mut shutdown = pin!(shutdown);
    loop {
        let stream = tokio::select! {
            stream = accept_connection(&listener) => stream,
            () = &mut shutdown => break,
        };
        let connection =
            http.serve_connection(TokioIo::new(stream), service.clone()).with_upgrades();
        tokio::spawn(serve_connection(connection, draining.clone(), connection_guard.clone()));
    }

    drop((listener, connection_guard));
    draining.cancel();
    if timeout(SHUTDOWN_TIMEOUT, open_connections.recv()).await.is_err() {
        tracing::warn!("shutting down with requests unfinished");
    }
}

/// Also returns when the connection is upgraded, so a WebSocket does not delay shutdown.
async fn serve_connection(
    connection: Connection,
    draining: CancellationToken,
    _guard: mpsc::Sender<()>,
) {
    let mut connection = pin!(connection);
    if draining.run_until_cancelled(&mut connection).await.is_none() {
        connection.as_mut().graceful_shutdown();
        // A connection error affects only its client.
        let _ = connection.await;
    }
}

async fn accept_connection(listener: &TcpListener) -> TcpStream {
    loop {
        match listener.accept().await {
            Ok((stream, _)) if set_socket_options(&stream).is_ok() => return stream,
            Ok(_reset_by_client) => {}
            Err(error) => {
                // The usual cause is the file descriptor limit, which clears as connections close.
                tracing::error!(%error, "cannot accept a connection");
                ACCEPT_FAILURES.inc();
                sleep(ACCEPT_RETRY_DELAY).await;
            }
        }
    }
}

fn set_socket_options(stream: &TcpStream) -> io::Result<()> {
    #[cfg(target_os = "linux")]
    socket2::SockRef::from(stream).set_tcp_user_timeout(Some(CLIENT_TIMEOUT))?;
    stream.set_nodelay(true)
}
