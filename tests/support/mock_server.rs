//! An in-process HTTP server for mocking an external service.

use axum::Router;
use tokio::net::TcpListener;
use tokio::task::JoinSet;

/// Serves a router on loopback until it is dropped.
pub struct MockServer {
    pub url: String,
    _server_task: JoinSet<()>,
}

impl MockServer {
    pub async fn start(router: Router) -> Self {
        Self::with_listener(bind_loopback().await, router)
    }

    /// For a router that needs the server's address before it can be built.
    pub(crate) fn with_listener(listener: TcpListener, router: Router) -> Self {
        let url = format!("http://{}", listener.local_addr().unwrap());
        let mut server_task = JoinSet::new();
        server_task.spawn(async { axum::serve(listener, router).await.unwrap() });
        Self { url, _server_task: server_task }
    }
}

/// Binds an ephemeral loopback port.
pub(crate) async fn bind_loopback() -> TcpListener {
    TcpListener::bind("127.0.0.1:0").await.unwrap()
}
