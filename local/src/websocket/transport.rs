//! The harness's push transport: a bounded frame queue for each socket in this process.

use std::{
    collections::HashMap,
    future::ready,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use axum::body::Bytes;
use chat_rounds_shared::{
    Settings, SettingsError,
    aws::api_gateway::ApiGatewayTransport,
    push_transport::{DeliveryError, PushTransport},
    service::push::Subscription,
};
use futures_util::{FutureExt, future::BoxFuture};
use prometheus_client::metrics::counter::Counter;
use tokio::sync::{
    mpsc::{self, error::TrySendError},
    watch,
};

/// How many frames may be queued for a client that reads slowly.
const MAX_QUEUED_FRAMES: usize = 128;

type SocketsById = HashMap<String, LocalSocket>;

struct LocalSocket {
    queue: mpsc::Sender<Bytes>,
    /// `None` until the socket's first valid frame.
    subscription: Option<Arc<Subscription>>,
}

pub struct LocalTransport {
    sockets: Mutex<SocketsById>,
    /// For sockets that API Gateway or another harness holds.
    remote: ApiGatewayTransport,
    /// Whether shutdown has begun. Each socket's task holds a receiver until it has cleaned up.
    is_shutting_down: watch::Sender<bool>,
    failure_counter: Counter,
}

impl LocalTransport {
    pub fn new(settings: &Settings) -> Result<Self, SettingsError> {
        Ok(Self {
            sockets: Mutex::default(),
            remote: ApiGatewayTransport::new(settings)?,
            is_shutting_down: watch::Sender::new(false),
            failure_counter: Counter::default(),
        })
    }

    /// Counts the frames that fail with `DeliveryError::Failed`.
    pub(crate) fn with_failure_counter(self, failure_counter: Counter) -> Self {
        Self { failure_counter, ..self }
    }

    /// Ends the queue of every socket, and of each one that is registered later.
    pub(crate) fn begin_shutdown(&self) {
        self.is_shutting_down.send_replace(true);
        self.lock_sockets().clear();
    }

    pub(crate) async fn wait_until_all_closed(&self) {
        self.is_shutting_down.closed().await;
    }

    pub(crate) fn socket_count(&self) -> usize {
        self.is_shutting_down.receiver_count()
    }

    /// Returns whether shutdown has begun. The socket counts as open while this value exists.
    pub(super) fn track_socket(&self) -> watch::Receiver<bool> {
        self.is_shutting_down.subscribe()
    }

    /// Returns the queue of frames for the socket. It ends when the socket is to be closed.
    pub(super) fn register_socket(&self, socket_id: &str) -> mpsc::Receiver<Bytes> {
        let (queue, receiver) = mpsc::channel(MAX_QUEUED_FRAMES);
        let mut sockets = self.lock_sockets();
        if !*self.is_shutting_down.borrow() {
            sockets.insert(socket_id.into(), LocalSocket { queue, subscription: None });
        }
        receiver
    }

    /// Ends the socket's queue, so that the socket closes after the frames already in it.
    pub(super) fn unregister_socket(&self, socket_id: &str) {
        self.lock_sockets().remove(socket_id);
    }

    pub(super) fn record_subscription(&self, subscription: Subscription) {
        if let Some(socket) = self.lock_sockets().get_mut(&subscription.socket_id) {
            socket.subscription = Some(Arc::new(subscription));
        }
    }

    pub(super) fn list_subscriptions(&self) -> Vec<Arc<Subscription>> {
        self.lock_sockets().values().filter_map(|socket| socket.subscription.clone()).collect()
    }

    pub(super) fn has_socket(&self, socket_id: &str) -> bool {
        self.lock_sockets().contains_key(socket_id)
    }

    /// Returns `None` if the socket is not in this process.
    pub(super) fn enqueue_frame(
        &self,
        socket_id: &str,
        frame: &Bytes,
    ) -> Option<Result<(), DeliveryError>> {
        let result = self.lock_sockets().get(socket_id)?.queue.try_send(frame.clone());
        Some(result.map_err(|error| match error {
            TrySendError::Closed(_) => DeliveryError::Gone,
            TrySendError::Full(_) => DeliveryError::failed(format_args!(
                "the client is not reading: {MAX_QUEUED_FRAMES} frames are queued"
            )),
        }))
    }

    fn lock_sockets(&self) -> MutexGuard<'_, SocketsById> {
        self.sockets.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl PushTransport for LocalTransport {
    fn send_frame<'a>(
        &'a self,
        socket_id: &'a str,
        frame: &'a Bytes,
    ) -> BoxFuture<'a, Result<(), DeliveryError>> {
        let count_failure = |result: &Result<(), DeliveryError>| {
            if let Err(DeliveryError::Failed { .. }) = result {
                self.failure_counter.inc();
            }
        };
        match self.enqueue_frame(socket_id, frame) {
            Some(result) => Box::pin(ready(result).inspect(count_failure)),
            None => Box::pin(self.remote.send_frame(socket_id, frame).inspect(count_failure)),
        }
    }

    fn close_socket<'a>(
        &'a self,
        socket_id: &'a str,
        last_frame: &'a Bytes,
    ) -> BoxFuture<'a, Result<(), DeliveryError>> {
        match self.enqueue_frame(socket_id, last_frame) {
            Some(result) => {
                self.unregister_socket(socket_id);
                Box::pin(ready(result))
            }
            None => self.remote.close_socket(socket_id, last_frame),
        }
    }
}

#[cfg(test)]
mod tests {
    use tokio::sync::mpsc::error::TryRecvError;

    use super::*;

    const FRAME: Bytes = Bytes::from_static(b"frame");

    fn create_transport() -> LocalTransport {
        LocalTransport::new(&Settings::default()).unwrap()
    }

    #[tokio::test]
    async fn full_queue_rejects_frames_until_the_client_reads() {
        let transport = create_transport();
        let mut queue = transport.register_socket("socket");
        for _ in 0..MAX_QUEUED_FRAMES {
            assert_eq!(transport.send_frame("socket", &FRAME).await, Ok(()));
        }
        let overflow = transport.send_frame("socket", &FRAME).await;
        assert!(matches!(overflow, Err(DeliveryError::Failed { .. })), "{overflow:?}");

        assert_eq!(queue.try_recv(), Ok(FRAME));
        assert_eq!(transport.send_frame("socket", &FRAME).await, Ok(()));
    }

    #[tokio::test]
    async fn socket_is_gone_once_its_connection_has_ended() {
        let transport = create_transport();
        drop(transport.register_socket("socket"));
        assert_eq!(transport.send_frame("socket", &FRAME).await, Err(DeliveryError::Gone));
    }

    #[tokio::test]
    async fn close_ends_the_queue_after_the_last_frame() {
        let transport = create_transport();
        let mut queue = transport.register_socket("socket");
        assert_eq!(transport.close_socket("socket", &FRAME).await, Ok(()));
        assert_eq!(queue.try_recv(), Ok(FRAME));
        assert_eq!(queue.try_recv(), Err(TryRecvError::Disconnected));
        assert!(!transport.has_socket("socket"));
    }
}
