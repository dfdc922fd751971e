//! The clients that operations use.

use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use crate::{
    Clock, Code, Error, Result, Settings, SettingsError,
    aws::{api_gateway::ApiGatewayTransport, s3::Bucket},
    db::{RedisClient, archive::ArchiveReader},
    push_transport::{PushTransport, SocketUrl},
};

/// Redis, the bucket, the push transport and the clock. A process creates one and shares it.
pub struct Backend {
    pub(super) redis: RedisClient,
    /// `None` without `FILES_URL`.
    pub(super) bucket: Option<Bucket>,
    /// `None` in a process that does not read the archive.
    pub(super) archive: Option<Arc<dyn ArchiveReader>>,
    pub(super) push_transport: Arc<dyn PushTransport>,
    pub(super) socket_url: SocketUrl,
    pub(super) clock: Clock,
    /// Cancelled when the server begins to shut down.
    pub(super) shutdown: CancellationToken,
}

impl Backend {
    /// Validates `settings`. It opens no connection.
    pub fn new(settings: &Settings, clock: Clock) -> Result<Self, SettingsError> {
        Ok(Self {
            push_transport: Arc::new(ApiGatewayTransport::new(settings)?),
            socket_url: SocketUrl::from_settings(settings)?,
            redis: RedisClient::new(settings)?,
            bucket: Bucket::new(settings)?,
            archive: None,
            clock,
            shutdown: CancellationToken::new(),
        })
    }

    /// Replaces API Gateway as the push transport.
    #[must_use]
    pub fn with_push_transport(self, push_transport: Arc<dyn PushTransport>) -> Self {
        Self { push_transport, ..self }
    }

    /// Makes reads continue into `archive`, if there is one.
    #[must_use]
    pub fn with_archive(self, archive: Option<Arc<impl ArchiveReader>>) -> Self {
        Self { archive: archive.map(|archive| archive as _), ..self }
    }

    /// The current time in epoch milliseconds.
    pub fn now(&self) -> u64 {
        self.clock.now()
    }

    /// Connects to Redis ahead of the first request.
    pub(crate) async fn warm_up(&self) {
        self.redis.warm_up().await;
    }

    /// Ends the waits of long polls, and keeps later polls from waiting.
    pub(crate) fn begin_shutdown(&self) {
        self.shutdown.cancel();
    }

    /// Fails with 404 if the server has no bucket.
    pub(super) fn require_bucket(&self) -> Result<&Bucket> {
        self.bucket.as_ref().ok_or_else(|| {
            Error::new(Code::NotFound, "This server stores no files: FILES_URL is not set.")
        })
    }
}
