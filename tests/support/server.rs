//! The API over HTTP: in process with a manual clock, or as the harness binary.

use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use chat_rounds::websocket::{
    LocalTransport, SocketLimits, WebSocketServer, with_default_socket_url,
};
use chat_rounds_archive::ArchivePool;
use chat_rounds_shared::{App, Clock};
use chat_rounds_sweep::{Report, Sweep, SweepError};
use tempfile::TempDir;
use tokio::task::JoinSet;

use crate::mock_server::bind_loopback;
use crate::wait::TEST_TIMEOUT;
use crate::{Env, Port, Process, Signal, create_isolated_command, get_binary_directory};

/// A manual clock. It starts at the current time, truncated to a whole second.
#[derive(Clone)]
pub struct TestClock(Arc<AtomicU64>);

impl Default for TestClock {
    fn default() -> Self {
        Self(Arc::new(AtomicU64::new(jiff::Timestamp::now().as_second() as u64 * 1000)))
    }
}

impl TestClock {
    /// Returns milliseconds since the Unix epoch.
    pub fn now(&self) -> u64 {
        self.0.load(Ordering::SeqCst)
    }

    pub fn set(&self, milliseconds: u64) {
        self.0.store(milliseconds, Ordering::SeqCst);
    }

    pub fn advance(&self, seconds: u64) {
        self.set(self.now() + seconds * 1000);
    }

    /// Formats the time `seconds` after [`Self::now`] as the API does.
    pub fn format_after(&self, seconds: u64) -> String {
        format_rfc3339(self.now() + seconds * 1000)
    }

    pub fn to_clock(&self) -> Clock {
        let clock = self.clone();
        Clock::new(move || clock.now())
    }
}

pub fn format_rfc3339(milliseconds: u64) -> String {
    format!("{:.3}", jiff::Timestamp::from_millisecond(milliseconds as i64).unwrap())
}

/// The API on the test's Tokio runtime. The sweep runs only when the test calls it.
pub struct TestServer {
    pub url: String,
    pub clock: TestClock,
    sweep: Sweep,
    _server_task: JoinSet<()>,
}

impl TestServer {
    pub async fn start(env: &Env) -> Self {
        Self::with_clock(env, TestClock::default()).await
    }

    pub async fn with_clock(env: &Env, clock: TestClock) -> Self {
        Self::new(env, clock, SocketLimits::default()).await
    }

    /// Overrides the socket limits, which default to API Gateway's.
    pub async fn with_limits(env: &Env, limits: SocketLimits) -> Self {
        Self::new(env, TestClock::default(), limits).await
    }

    async fn new(env: &Env, clock: TestClock, limits: SocketLimits) -> Self {
        let settings = with_default_socket_url(env.settings());
        let transport = Arc::new(LocalTransport::new(&settings).unwrap());
        let archive = ArchivePool::from_settings(&settings).unwrap();
        let app = App::with_backend(&settings, clock.to_clock(), |backend| {
            backend.with_push_transport(transport.clone()).with_archive(archive)
        })
        .unwrap();
        let sweep = Sweep::new(&env.settings(), clock.to_clock()).unwrap();
        let listener = bind_loopback().await;
        let address = listener.local_addr().unwrap();
        let sockets =
            WebSocketServer::new(app.clone(), transport, &settings, address).with_limits(limits);
        let (url, routes) =
            (format!("http://{address}"), chat_rounds::api(app).merge(sockets.into_router()));
        let mut server_task = JoinSet::new();
        server_task.spawn(chat_rounds::serve(listener, routes, std::future::pending()));
        Self { url, clock, sweep, _server_task: server_task }
    }

    /// Runs the sweep once, and asserts that it succeeds and finishes.
    pub async fn run_sweep(&self) -> Report {
        let report = self.try_run_sweep().await.unwrap();
        assert!(report.finished, "the sweep reached its deadline");
        report
    }

    pub async fn try_run_sweep(&self) -> Result<Report, SweepError> {
        self.sweep.run(tokio::time::Instant::now() + TEST_TIMEOUT).await
    }
}

/// `chat-rounds serve` as a child process, with a temporary home and working directory.
pub struct Harness {
    pub url: String,
    pub process: Process,
    pub port: Port,
    command: Command,
    pub home: TempDir,
}

impl Harness {
    pub async fn start(env: &Env) -> Self {
        // Without `REDIS_URL` the harness starts a Redis, and must not pull a Docker image for it.
        let mut env = env.clone();
        env.0.entry("CHAT_ROUNDS_REDIS".into()).or_insert("path".into());
        if let Ok(thread_count) = std::env::var("TEST_SERVER_THREADS") {
            env.0.entry("CHAT_ROUNDS_THREADS".into()).or_insert(thread_count);
        }
        Self::from_command(create_isolated_command(
            get_binary_directory().join("chat-rounds"),
            &env,
        ))
        .await
    }

    /// Appends `serve --listen ADDRESS` to `command` and starts it.
    pub async fn from_command(mut command: Command) -> Self {
        let (port, home) = (Port::reserve(), tempfile::tempdir().unwrap());
        command.args(["serve", "--listen", &port.address()]);
        command.current_dir(&home).env("HOME", home.path());
        let mut process = Process::spawn(&mut command);
        process.wait_until_listening(&port).await;
        Self { url: format!("http://{}", port.address()), process, port, command, home }
    }

    /// Sends `SIGKILL` if the harness is running, and starts it on the same port.
    pub async fn restart(&mut self) {
        self.process.stop(Signal::KILL);
        self.process = Process::spawn(&mut self.command);
        self.process.wait_until_listening(&self.port).await;
    }
}
