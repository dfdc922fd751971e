//! Starts and stops what AWS would provide around the API: Redis, a bucket, and the scheduled sweep
//! and webhooks. `chat-rounds serve` and `chat-rounds exec` both run on a [`Runtime`].

mod data_directory;
mod erasure_gate;
pub mod log_buffer;
mod object_store;
mod port;
mod postgres;
mod redis;
mod server_directory;
mod tasks;

use std::{future::pending, net::SocketAddr, sync::Arc, time::Duration};

use axum::{Router, middleware::from_fn_with_state};
use chat_rounds_archive::ArchivePool;
use chat_rounds_shared::{
    App, Clock, Settings, SettingsError, auth::VERIFICATION_SETTINGS, logging,
};
use chat_rounds_sweep::Sweep;
use chat_rounds_webhooks::Webhooks;
use futures_util::future::OptionFuture;
use tokio::{net::TcpListener, task::JoinSet, time::timeout};
use tokio_util::sync::CancellationToken;

pub use self::data_directory::DataDirectory;
use self::{
    erasure_gate::rewrite_aof_before_done,
    object_store::ManagedObjectStore,
    postgres::{ManagedPostgres, PreparedPostgres},
    redis::{AofRewriter, ManagedRedis, RedisEndpoint, RedisOptions},
    tasks::{log_external_redis_status, run_sweep, run_webhooks},
};
use crate::{
    api::api,
    error::HarnessError,
    monitoring::{Metrics, MonitoringServer},
    server::serve,
    websocket::{LocalTransport, WebSocketServer, monitor_subscriptions, with_default_socket_url},
};

/// How long closing the sockets and removing their records may take.
const SOCKET_SHUTDOWN_TIMEOUT: Duration = Duration::from_secs(5);
/// How long background tasks may take to stop. A webhook whose request takes longer is sent again
/// after the next start.
const TASK_SHUTDOWN_TIMEOUT: Duration = Duration::from_secs(1);
const FINAL_REWRITE_TIMEOUT: Duration = Duration::from_secs(5);

#[derive(clap::Args)]
pub struct RuntimeOptions {
    #[command(flatten)]
    pub data_directory: DataDirectory,
    #[command(flatten)]
    redis: RedisOptions,
}

pub struct Runtime {
    /// The environment, with `REDIS_URL`, `JWT_SECRET`, `SOCKET_URL` and `FILES_*` added if unset.
    pub settings: Settings,
    /// Whether `JWT_SECRET` comes from the data directory instead of the environment.
    pub has_generated_secret: bool,
    pub app: App,
    pub metrics: Arc<Metrics>,
    /// `None` if `FILES_URL` names a bucket.
    pub object_store: Option<ManagedObjectStore>,
    /// `None` if `REDIS_URL` names an external Redis.
    redis: Option<ManagedRedis>,
    /// `None` unless `ARCHIVE_URL` is `local`.
    postgres: Option<ManagedPostgres>,
    /// `None` for an external Redis, unless `--rewrite-aof` is given.
    aof_rewriter: Option<Arc<AofRewriter>>,
    push_transport: Arc<LocalTransport>,
    background_tasks: JoinSet<()>,
    /// Stops `background_tasks`.
    shutdown: CancellationToken,
}

impl Runtime {
    /// Validates every setting before it starts a server.
    pub async fn start(options: &RuntimeOptions) -> Result<Self, HarnessError> {
        let mut settings = with_default_socket_url(Settings::from_env());
        logging::init(&settings, log_buffer::lock_writer);

        let redis_endpoint = configure_redis(&mut settings)?;
        let postgres = PreparedPostgres::configure(&mut settings, &options.data_directory)?;
        let object_store =
            ManagedObjectStore::configure(&mut settings, &options.data_directory).await?;
        let sweep = Sweep::new(&settings, Clock::system())?;
        let webhooks = Webhooks::new(&settings, Clock::system())?;
        let has_generated_secret = find_verification_setting(&settings).is_none();
        if has_generated_secret {
            let secret = options.data_directory.read_or_create_secret()?;
            settings = settings.with("JWT_SECRET", &secret);
        }
        let metrics = Arc::new(Metrics::default());
        let push_transport = LocalTransport::new(&settings)?;
        let push_transport =
            Arc::new(push_transport.with_failure_counter(metrics.push_failures.clone()));
        let archive = ArchivePool::from_settings(&settings)?;
        let app = App::with_backend(&settings, Clock::system(), |backend| {
            backend.with_push_transport(push_transport.clone()).with_archive(archive)
        })?;
        let sweep = sweep.with_push_transport(push_transport.clone());
        let should_rewrite_aof = redis_endpoint.is_some() || options.redis.rewrite_aof;
        let aof_rewriter =
            should_rewrite_aof.then(|| create_aof_rewriter(&settings)).transpose()?;

        let redis = match redis_endpoint {
            Some(endpoint) => {
                Some(ManagedRedis::start(&options.redis, &options.data_directory, &endpoint).await?)
            }
            None => None,
        };
        let postgres = match postgres {
            Some(postgres) => Some(postgres.start().await?),
            None => None,
        };
        let (object_store, object_store_listener) = object_store.unzip();
        let mut runtime = Self {
            settings,
            has_generated_secret,
            app,
            metrics,
            object_store,
            redis,
            postgres,
            aof_rewriter,
            push_transport,
            background_tasks: JoinSet::new(),
            shutdown: CancellationToken::new(),
        };
        if let Some(listener) = object_store_listener {
            runtime.spawn_server(listener, runtime.build_object_store_router());
        }
        runtime.spawn_background_tasks(sweep, webhooks);
        Ok(runtime)
    }

    fn spawn_background_tasks(&mut self, sweep: Sweep, webhooks: Option<Webhooks>) {
        if self.redis.is_none() {
            self.spawn_until_shutdown(log_external_redis_status(self.app.clone()));
        }
        self.spawn_until_shutdown(run_sweep(sweep, self.metrics.clone()));
        let (app, transport) = (self.app.clone(), self.push_transport.clone());
        self.spawn_until_shutdown(
            async move { monitor_subscriptions(&app.backend, &transport).await },
        );
        if let Some(rewriter) = self.aof_rewriter.clone() {
            self.spawn_until_shutdown(async move { rewriter.run().await });
        }
        if let Some(webhooks) = webhooks {
            let task = run_webhooks(webhooks, self.metrics.clone(), self.shutdown.clone());
            self.background_tasks.spawn(task);
        }
    }

    pub fn build_api_router(&self) -> Router {
        let router = api(self.app.clone());
        match self.aof_rewriter.clone() {
            Some(rewriter) => router.layer(from_fn_with_state(rewriter, rewrite_aof_before_done)),
            None => router,
        }
    }

    /// `listen_address` is where the server's router will be served.
    pub fn create_websocket_server(&self, listen_address: SocketAddr) -> WebSocketServer {
        let (app, transport) = (self.app.clone(), self.push_transport.clone());
        WebSocketServer::new(app, transport, &self.settings, listen_address)
            .with_error_counter(self.metrics.socket_errors.clone())
    }

    /// `/readyz` fails once `draining` is cancelled.
    pub fn build_monitoring_router(&self, draining: CancellationToken) -> Router {
        let (app, metrics) = (self.app.clone(), self.metrics.clone());
        let transport = self.push_transport.clone();
        MonitoringServer { app, metrics, transport, draining }.into_router()
    }

    /// The router is empty if `FILES_URL` names a bucket.
    pub fn build_object_store_router(&self) -> Router {
        self.object_store.as_ref().map(|managed| managed.store.to_router()).unwrap_or_default()
    }

    /// Serves `router` in the background until [`Self::stop`].
    pub fn spawn_server(&mut self, listener: TcpListener, router: Router) {
        let shutdown = self.shutdown.clone().cancelled_owned();
        self.background_tasks.spawn(serve(listener, router, shutdown));
    }

    /// Completes only if a managed server exits unexpectedly.
    pub async fn wait_for_server_exit(&mut self) -> HarnessError {
        let redis_exit = OptionFuture::from(self.redis.as_mut().map(ManagedRedis::wait_for_exit));
        let postgres_exit =
            OptionFuture::from(self.postgres.as_mut().map(ManagedPostgres::wait_for_exit));
        tokio::select! {
            Some(error) = redis_exit => error,
            Some(error) = postgres_exit => error,
            else => pending().await,
        }
    }

    /// Ends the waits of polls, and starts closing the sockets.
    pub fn begin_shutdown(&self) {
        self.app.begin_shutdown();
        self.push_transport.begin_shutdown();
    }

    /// Closes the sockets and stops the background tasks, and then the managed servers, which they use.
    pub async fn stop(self) -> Result<(), HarnessError> {
        self.begin_shutdown();
        // The next push to a remaining socket removes its record, or else its timer does.
        let _ = timeout(SOCKET_SHUTDOWN_TIMEOUT, self.push_transport.wait_until_all_closed()).await;
        self.shutdown.cancel();
        // On timeout, dropping the set aborts the remaining tasks.
        let _ = timeout(TASK_SHUTDOWN_TIMEOUT, self.background_tasks.join_all()).await;
        if let Some(rewriter) = self.aof_rewriter {
            // After a failure or a timeout, the rewrite at the next start makes up for this one.
            let _ = timeout(FINAL_REWRITE_TIMEOUT, rewriter.rewrite()).await;
        }
        let redis_result = OptionFuture::from(self.redis.map(ManagedRedis::stop)).await;
        let postgres_result = OptionFuture::from(self.postgres.map(ManagedPostgres::stop)).await;
        redis_result.into_iter().chain(postgres_result).collect()
    }

    fn spawn_until_shutdown(&mut self, task: impl Future<Output = ()> + Send + 'static) {
        let shutdown = self.shutdown.clone();
        self.background_tasks.spawn(async move { _ = shutdown.run_until_cancelled(task).await });
    }
}

/// Returns the name of the setting that selects how tokens are verified, if one is set.
pub fn find_verification_setting(settings: &Settings) -> Option<&'static str> {
    find_first_set(settings, &VERIFICATION_SETTINGS)
}

/// A flag that is `false` counts as unset.
fn find_first_set(settings: &Settings, names: &[&'static str]) -> Option<&'static str> {
    names.iter().copied().find(|name| !matches!(settings.get_flag(name), Ok(false)))
}

/// If `REDIS_URL` is unset, chooses an endpoint for a managed Redis and sets `REDIS_URL` to it.
fn configure_redis(settings: &mut Settings) -> Result<Option<RedisEndpoint>, HarnessError> {
    if settings.get("REDIS_URL").is_some() {
        return Ok(None);
    }
    if let Some(name) = find_first_set(settings, &["REDIS_IAM", "REDIS_CA_PEM"]) {
        return Err(HarnessError::RedisUrlRequired(name));
    }
    let endpoint = RedisEndpoint::allocate()?;
    *settings = settings.clone().with("REDIS_URL", &endpoint.to_url());
    Ok(Some(endpoint))
}

fn create_aof_rewriter(settings: &Settings) -> Result<Arc<AofRewriter>, SettingsError> {
    let rewriter = AofRewriter::new(settings.get("REDIS_URL").unwrap_or_default());
    rewriter
        .map(Arc::new)
        .map_err(|_| SettingsError::new("REDIS_URL", "must be a redis:// or rediss:// URL"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn false_flag_counts_as_unset() {
        let settings = Settings::default().with("A", "false").with("B", "").with("C", "value");
        assert_eq!(find_first_set(&settings, &["A", "B"]), None);
        assert_eq!(find_first_set(&settings, &["A", "B", "C"]), Some("C"));
    }
}
