//! The Redis client.
//!
//! Connections often die undetected while Lambda has the process frozen. The first attempt of a
//! command therefore has a short timeout, and a failed attempt is retried on a new connection until
//! the caller's deadline. A command can run more than once, so it must be idempotent.

use std::{
    io,
    sync::{Arc, Mutex},
    time::Duration,
};

use redis::{Cmd, FromRedisValue, RedisError, RedisResult, Value};
use tokio::time::{Instant, sleep, timeout, timeout_at};

use super::{
    cluster::{Route, SlotMap, iterate_arguments},
    connection::{ConnectionSet, Connector, lock},
    retry::{Backoff, RetryAction},
};
use crate::{Error, Result, Settings, SettingsError};

/// Total timeout for one request's Redis commands, including retries and excluding `XREAD BLOCK`.
/// With a cold start added, a 503 is still returned within 3 s.
pub const REDIS_TIMEOUT: Duration = Duration::from_millis(2300);
/// A connection that sends no reply for this long is presumed dead.
const FIRST_ATTEMPT_TIMEOUT: Duration = Duration::from_millis(800);
/// A longer wait is split into several blocking commands, so that a dead connection is detected
/// before the whole wait has elapsed.
const MAX_BLOCK_DURATION: Duration = Duration::from_secs(5);
const MAX_BLOCKING_POOL_SIZE: usize = 256;
/// Prevents a redirect loop between nodes that disagree about the owner of a slot.
const MAX_REDIRECTS: usize = 3;

pub struct RedisClient {
    connector: Connector,
    slot_map: Mutex<SlotMap>,
    /// The multiplexed connections that all non-blocking commands use.
    shared_connections: Mutex<Arc<ConnectionSet>>,
    /// Idle connections for blocking commands. `None` on Lambda, where a process serves one request
    /// at a time and can block the shared connections.
    blocking_pool: Option<Mutex<Vec<Arc<ConnectionSet>>>>,
    /// Held while a script's source is being sent. Sources are large, so other requests that get
    /// `NOSCRIPT` wait for it and then retry their `EVALSHA`.
    script_load_lock: tokio::sync::Mutex<()>,
}

impl RedisClient {
    /// Validates the settings. Connections are opened on first use.
    pub fn new(settings: &Settings) -> Result<Self, SettingsError> {
        let connector = Connector::from_settings(settings)?;
        let is_lambda = settings.get("AWS_LAMBDA_RUNTIME_API").is_some();
        Ok(Self {
            slot_map: Mutex::new(SlotMap::new(connector.endpoint())),
            connector,
            shared_connections: Mutex::default(),
            blocking_pool: (!is_lambda).then(Mutex::default),
            script_load_lock: tokio::sync::Mutex::default(),
        })
    }

    /// Connects before the first request. An error is ignored, since that request will report it.
    pub async fn warm_up(&self) {
        let node = lock(&self.slot_map).default_node();
        let _ = self.get_shared_connections().get_or_connect(&node, &self.connector).await;
    }

    /// Sends `command`, with retries until `deadline`, and decodes its reply.
    pub async fn query<T: FromRedisValue>(&self, command: &Cmd, deadline: Instant) -> Result<T> {
        decode_reply(self.send_with_retries(|| command.clone(), None, deadline).await?)
    }

    /// Runs a script, with retries until `deadline`. `build_evalsha` is called once for each
    /// attempt. `source` is sent only if Redis has not cached the script.
    pub async fn eval_script(
        &self,
        build_evalsha: impl FnMut() -> Cmd,
        source: &str,
        deadline: Instant,
    ) -> Result<Value> {
        self.send_with_retries(build_evalsha, Some(source), deadline).await
    }

    /// Runs a blocking command until it returns data. `build_command` receives the `BLOCK` timeout
    /// in milliseconds. Returns nil at `deadline` and after a failure; the caller then reads again
    /// without blocking.
    pub async fn query_blocking(
        &self,
        build_command: impl Fn(u64) -> Cmd,
        deadline: Instant,
    ) -> Value {
        let connections = match &self.blocking_pool {
            Some(pool) => lock(pool).pop().unwrap_or_default(),
            None => self.get_shared_connections(),
        };
        let mut route = lock(&self.slot_map).route_command(&build_command(0));
        // Connect first, because the timeout below is too short for slow authentication.
        let _ =
            timeout_at(deadline, connections.get_or_connect(&route.node, &self.connector)).await;
        let mut reply = Value::Nil;
        while matches!(reply, Value::Nil)
            && let Some(remaining) = deadline.checked_duration_since(Instant::now())
        {
            let block_duration = remaining.min(MAX_BLOCK_DURATION);
            // Rounded up, because `BLOCK 0` has no timeout.
            let command = build_command(block_duration.as_millis() as u64 + 1);
            let attempt = self.send_attempt(&connections, &mut route, &command, None);
            match timeout(block_duration + FIRST_ATTEMPT_TIMEOUT, attempt).await {
                Ok(Ok(value)) => reply = value,
                failure => {
                    tracing::warn!(?failure, "a blocking Redis command failed");
                    self.discard_connections(&connections, &route);
                    self.blocking_pool.iter().for_each(|pool| lock(pool).clear());
                    sleep(remaining.min(Duration::from_millis(fastrand::u64(50..150)))).await;
                    return Value::Nil;
                }
            }
        }
        if let Some(mut pool) = self.blocking_pool.as_ref().map(lock)
            && pool.len() < MAX_BLOCKING_POOL_SIZE
        {
            pool.push(connections);
        }
        reply
    }

    async fn send_with_retries(
        &self,
        mut build_command: impl FnMut() -> Cmd,
        script_source: Option<&str>,
        deadline: Instant,
    ) -> Result<Value> {
        let mut attempt_deadline = deadline.min(Instant::now() + FIRST_ATTEMPT_TIMEOUT);
        let mut backoff = Backoff::default();
        // The last attempt may time out at `deadline`, which must not hide why the others failed.
        let mut previous_error = String::new();
        loop {
            let (connections, command) = (self.get_shared_connections(), build_command());
            let was_unconnected = !connections.is_connected();
            let mut route = lock(&self.slot_map).route_command(&command);
            let attempt = self.send_attempt(&connections, &mut route, &command, script_source);
            let error = match timeout_at(attempt_deadline, attempt).await {
                Ok(Ok(reply)) => {
                    lock(&self.slot_map).record_owner(route);
                    if was_unconnected {
                        self.restore_connections(connections);
                    }
                    return Ok(reply);
                }
                Ok(Err(error)) => {
                    previous_error = format!(", after: {error}");
                    error
                }
                Err(_) => {
                    let message = format!("timed out{previous_error}");
                    io::Error::new(io::ErrorKind::TimedOut, message).into()
                }
            };
            let action = RetryAction::for_error_code(error.code());
            if action == RetryAction::Reconnect {
                self.discard_connections(&connections, &route);
            }
            if action == RetryAction::Fail || Instant::now() + backoff.max_delay() >= deadline {
                return Err(convert_error(error));
            }
            sleep(backoff.next_delay()).await;
            attempt_deadline = deadline;
        }
    }

    /// Sends `command`, following `MOVED` and sending `script_source` after `NOSCRIPT`. On return,
    /// `route` names the last node that was tried.
    async fn send_attempt(
        &self,
        connections: &ConnectionSet,
        route: &mut Route,
        command: &Cmd,
        script_source: Option<&str>,
    ) -> RedisResult<Value> {
        let (mut eval_fallback, mut redirect_count) = (None, 0);
        loop {
            let mut connection = connections.get_or_connect(&route.node, &self.connector).await?;
            let current_command = eval_fallback.as_ref().map_or(command, |(eval, _guard)| eval);
            let error: RedisError = match connection.send_packed_command(current_command).await? {
                Value::ServerError(error) => error.into(),
                reply => return Ok(reply),
            };
            match script_source {
                // `EVAL` caches the script too, and `SCRIPT LOAD` would add a round trip.
                Some(source) if error.code() == Some("NOSCRIPT") && eval_fallback.is_none() => {
                    let Ok(guard) = self.script_load_lock.try_lock() else {
                        drop(self.script_load_lock.lock().await);
                        continue;
                    };
                    eval_fallback = Some((convert_to_eval(command, source), guard));
                }
                _ if redirect_count < MAX_REDIRECTS && route.follow_redirect(&error) => {
                    redirect_count += 1;
                }
                _ => return Err(error),
            }
        }
    }

    fn get_shared_connections(&self) -> Arc<ConnectionSet> {
        lock(&self.shared_connections).clone()
    }

    /// Shares `connections` again if another request timed out and discarded them while they were
    /// still authenticating, unless their replacement has connected.
    fn restore_connections(&self, connections: Arc<ConnectionSet>) {
        let mut shared_connections = lock(&self.shared_connections);
        if !shared_connections.is_connected() {
            *shared_connections = connections;
        }
    }

    fn discard_connections(&self, connections: &Arc<ConnectionSet>, failed_route: &Route) {
        lock(&self.slot_map).invalidate_node(&failed_route.node);
        let mut shared_connections = lock(&self.shared_connections);
        // Another request may have replaced them already.
        if Arc::ptr_eq(&shared_connections, connections) {
            *shared_connections = Arc::default();
        }
    }
}

pub fn decode_reply<T: FromRedisValue>(reply: Value) -> Result<T> {
    T::from_redis_value(reply).map_err(Error::decode)
}

/// Returns the `EVAL` of `source` with the keys and arguments of `evalsha`.
fn convert_to_eval(evalsha: &Cmd, source: &str) -> Cmd {
    let mut eval = redis::cmd("EVAL");
    eval.arg(source);
    for argument in iterate_arguments(evalsha).skip(2) {
        eval.arg(argument);
    }
    eval
}

fn convert_error(error: RedisError) -> Error {
    let detail = match error.code() {
        Some("OOM") => "Redis is full, and rejects writes until memory is freed.",
        _ => "Redis timed out or returned an error. Retry the request.",
    };
    Error::unavailable(detail, error)
}
