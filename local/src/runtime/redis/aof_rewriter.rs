//! Removes deleted data from Redis's append-only file (AOF).
//!
//! The AOF is a log of commands, so it retains erased text until Redis rewrites it. A rewrite runs:
//!
//! - after Redis deletes or trims a key that holds personal data, whichever process caused that;
//! - at startup and at shutdown, so that a deletion just before a stop or a crash is not missed;
//! - before an erasure is reported as `done`; see `runtime::erasure_gate`.

use std::{convert::Infallible, io, pin::pin, time::Duration};

use chat_rounds_schema::keys::{self, KeyKind};
use futures_util::{FutureExt, StreamExt, future::ready};
use redis::{AsyncConnectionConfig, Client, InfoDict, RedisResult, aio::MultiplexedConnection};
use tokio::{
    sync::Mutex,
    time::{Instant, sleep},
};

/// The keys whose deletion removes message text, a file's name or a user's id.
const PERSONAL_KEY_KINDS: [KeyKind; 3] = [keys::EVENTS, keys::FILES, keys::ACCOUNT];
/// The delay after a rewrite, as a multiple of its duration. It bounds the cost of steady deletions.
const DELAY_FACTOR: u32 = 10;
const RETRY_DELAY: Duration = Duration::from_secs(5);
const COMMAND_TIMEOUT: Duration = Duration::from_secs(10);
const STATUS_POLL_INTERVAL: Duration = Duration::from_millis(25);

pub struct AofRewriter {
    client: Client,
    /// When the last successful rewrite started. Locked during a rewrite.
    last_rewrite_started_at: Mutex<Option<Instant>>,
}

impl AofRewriter {
    pub fn new(redis_url: &str) -> RedisResult<Self> {
        Ok(Self { client: Client::open(redis_url)?, last_rewrite_started_at: Mutex::default() })
    }

    /// Rewrites the AOF after deletions, until the future is dropped.
    pub async fn run(&self) {
        loop {
            let Err(error) = self.rewrite_after_deletions().await;
            tracing::warn!(%error, "cannot rewrite Redis's append-only file; retrying");
            sleep(RETRY_DELAY).await;
        }
    }

    /// Returns once the AOF lacks everything that was deleted before this call. Concurrent calls
    /// share a rewrite.
    pub async fn rewrite(&self) -> RedisResult<()> {
        let requested_at = Instant::now();
        let mut last_started_at = self.last_rewrite_started_at.lock().await;
        if last_started_at.is_some_and(|started_at| started_at > requested_at) {
            return Ok(());
        }
        let mut connection = self.connect().await?;
        let started_at = loop {
            // Without an AOF, `BGREWRITEAOF` would create one.
            if wait_until_idle(&mut connection).await?.get("aof_enabled") == Some(0) {
                return Ok(());
            }
            let started_at = Instant::now();
            match redis::cmd("BGREWRITEAOF").exec_async(&mut connection).await {
                Ok(()) => break started_at,
                Err(error) if error.to_string().contains("already in progress") => {}
                Err(error) => return Err(error),
            }
        };
        let status = wait_until_idle(&mut connection).await?.get("aof_last_bgrewrite_status");
        if status != Some("ok".to_owned()) {
            return Err(io::Error::other("BGREWRITEAOF failed; Redis's log has the cause").into());
        }
        *last_started_at = Some(started_at);
        Ok(())
    }

    async fn rewrite_after_deletions(&self) -> RedisResult<Infallible> {
        // Key events (E) of generic commands (g) and of list commands (l).
        let enable_events =
            redis::cmd("CONFIG").arg(("SET", "notify-keyspace-events", "Egl")).clone();
        enable_events.exec_async(&mut self.connect().await?).await?;
        let database = self.client.get_connection_info().redis_settings().db();
        let mut subscriber = self.client.get_async_pubsub().await?;
        for event in ["del", "ltrim"] {
            subscriber.subscribe(format!("__keyevent@{database}__:{event}")).await?;
        }
        let events = subscriber.into_on_message();
        let mut deletions =
            pin!(events.filter(|event| ready(is_personal_key(event.get_payload_bytes()))).fuse());
        loop {
            let started_at = Instant::now();
            self.rewrite().await?;
            sleep(started_at.elapsed() * DELAY_FACTOR).await;
            if deletions.next().await.is_none() {
                return Err(io::Error::other("Redis closed the subscription").into());
            }
            // The next rewrite covers every deletion so far.
            while deletions.next().now_or_never().flatten().is_some() {}
        }
    }

    async fn connect(&self) -> RedisResult<MultiplexedConnection> {
        let config = AsyncConnectionConfig::new()
            .set_connection_timeout(Some(COMMAND_TIMEOUT))
            .set_response_timeout(Some(COMMAND_TIMEOUT));
        self.client.get_multiplexed_async_connection_with_config(&config).await
    }
}

/// Waits until no rewrite is running or scheduled, and returns `INFO persistence`.
async fn wait_until_idle(connection: &mut MultiplexedConnection) -> RedisResult<InfoDict> {
    loop {
        let info: InfoDict = redis::cmd("INFO").arg("persistence").query_async(connection).await?;
        let is_set = |field| info.get(field) == Some(1);
        if !is_set("aof_rewrite_in_progress") && !is_set("aof_rewrite_scheduled") {
            return Ok(info);
        }
        sleep(STATUS_POLL_INTERVAL).await;
    }
}

fn is_personal_key(key: &[u8]) -> bool {
    // A tenant's name cannot contain a brace, so the first one ends the hash tag.
    let Some(tag_end) = key.iter().position(|&byte| byte == b'}') else { return false };
    PERSONAL_KEY_KINDS.iter().any(|kind| {
        let [_, _, tag_suffix, kind_prefix, _] = kind.build_key("", "").to_parts();
        key[tag_end..].strip_prefix(tag_suffix).is_some_and(|rest| rest.starts_with(kind_prefix))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn routine_deletions_cause_no_rewrite() {
        for key in ["cr:{clinic}:e:order-1", "cr:{clinic}:f:order-1", "cr:{clinic}:a:patient"] {
            assert!(is_personal_key(key.as_bytes()), "{key}");
        }
        for key in
            ["cr:{clinic}:tickets", "cr:{clinic}:feed", "cr:{clinic}:p:}:e:", "cr:socket:Qx7="]
        {
            assert!(!is_personal_key(key.as_bytes()), "{key}");
        }
    }
}
