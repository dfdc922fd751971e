//! A cache of the key set (JWKS) that an identity provider publishes at a URL.
//!
//! Timers do not run while Lambda has a function frozen, so requests trigger the refreshes. One
//! fetch runs at a time, and a failed fetch leaves the cached keys in use.

use std::{sync::Arc, time::Duration};

use tokio::sync::{Mutex, OwnedMutexGuard, watch};

use super::{
    claims::Claims,
    jwks_document::parse_key_set,
    keys::{VerificationKey, diagnose_malformed_token, verify_signature},
};
use crate::{
    Clock, Code, Error, Result,
    http_client::{self, HttpClient, HttpError, Url},
};

/// Bounds how long a revoked key is still accepted.
const REFRESH_INTERVAL: Duration = Duration::from_mins(5);
/// Replaces `REFRESH_INTERVAL` while fetches fail.
const RETRY_INTERVAL: Duration = Duration::from_mins(1);
/// Limits the fetches for unknown keys, since anyone can send a token with an arbitrary `kid`.
const UNKNOWN_KEY_COOLDOWN: Duration = Duration::from_secs(5);
const FETCH_TIMEOUT: Duration = Duration::from_secs(3);
const MAX_RESPONSE_BYTES: usize = 1024 * 1024;

pub(super) struct JwksCache {
    url: Url,
    client: HttpClient,
    clock: Clock,
    state: watch::Sender<CacheState>,
    /// Held by the fetch that is in progress.
    fetch_lock: Arc<Mutex<()>>,
}

#[derive(Default)]
struct CacheState {
    keys: Vec<VerificationKey>,
    fetch_count: u64,
    /// When the last fetch ended, whether or not it succeeded.
    fetched_at: u64,
    fetch_error: Option<HttpError>,
    /// When a fetch last ended without the key that it was started for.
    missed_at: u64,
}

impl CacheState {
    /// A token without a `kid` matches every key.
    fn find_keys(&self, key_id: Option<&str>) -> impl Iterator<Item = &VerificationKey> {
        self.keys.iter().filter(move |key| key_id.is_none() || key.id.as_deref() == key_id)
    }

    fn has_key(&self, key_id: Option<&str>) -> bool {
        self.find_keys(key_id).next().is_some()
    }

    fn needs_fetch(&self, key_id: Option<&str>, now_ms: u64) -> bool {
        let (since, interval) = match (self.has_key(key_id), &self.fetch_error) {
            (false, _) => (self.missed_at, UNKNOWN_KEY_COOLDOWN),
            (true, None) => (self.fetched_at, REFRESH_INTERVAL),
            (true, Some(_)) => (self.fetched_at, RETRY_INTERVAL),
        };
        Duration::from_millis(now_ms.abs_diff(since)) >= interval
    }
}

impl JwksCache {
    pub fn new(url: Url, client: HttpClient, clock: Clock) -> Arc<Self> {
        let (state, fetch_lock) = Default::default();
        Arc::new(Self { url, client, clock, state, fetch_lock })
    }

    pub async fn verify_signature(self: &Arc<Self>, token: &str) -> Result<Claims> {
        let header =
            jsonwebtoken::decode_header(token).map_err(|_| diagnose_malformed_token(token))?;
        let key_id = header.kid;
        if let Some(guard) = self.lock_if_fetch_needed(key_id.as_deref()).await {
            // Spawned, so that a client that disconnects does not cancel the fetch.
            let _ = tokio::spawn(self.clone().refresh_keys(key_id.clone(), guard)).await;
        }
        let (state, key_id) = (self.state.borrow(), key_id.as_deref());
        match &state.fetch_error {
            _ if state.has_key(key_id) => verify_signature(token, state.find_keys(key_id)),
            Some(fetch_error) => Err(Error::unavailable(
                "The keys of the token's issuer could not be fetched. Retry the request.",
                fetch_error,
            )),
            None => {
                Err(Error::new(Code::Unauthorized, "The token's `kid` is not a key of its issuer."))
            }
        }
    }

    /// Returns a number that changes with every fetch, or `None` if a refresh is due.
    pub fn get_key_version(&self) -> Option<u64> {
        let state = self.state.borrow();
        (!state.needs_fetch(None, self.clock.now())).then_some(state.fetch_count)
    }

    /// Waits for another request's fetch only if `key_id` is not cached.
    async fn lock_if_fetch_needed(&self, key_id: Option<&str>) -> Option<OwnedMutexGuard<()>> {
        let needs_fetch = || self.state.borrow().needs_fetch(key_id, self.clock.now());
        if !needs_fetch() {
            return None;
        }
        let is_cached = self.state.borrow().has_key(key_id);
        let lock = self.fetch_lock.clone();
        let guard = if is_cached { lock.try_lock_owned().ok()? } else { lock.lock_owned().await };
        needs_fetch().then_some(guard)
    }

    async fn refresh_keys(self: Arc<Self>, key_id: Option<String>, _guard: OwnedMutexGuard<()>) {
        let result = self.fetch_keys().await;
        if let Err(error) = &result {
            tracing::warn!(host = self.url.host_str(), cause = %error, "cannot fetch a key set");
        }
        self.state.send_modify(|state| {
            state.fetch_error = result.map(|keys| state.keys = keys).err();
            state.fetch_count += 1;
            state.fetched_at = self.clock.now();
            if !state.has_key(key_id.as_deref()) {
                state.missed_at = state.fetched_at;
            }
        });
    }

    async fn fetch_keys(&self) -> Result<Vec<VerificationKey>, HttpError> {
        let response = self.client.get(self.url.clone()).timeout(FETCH_TIMEOUT).send().await?;
        if !response.status().is_success() {
            return Err(HttpError::new(format!("the key set URL returned {}", response.status())));
        }
        let body = http_client::read_body(response, MAX_RESPONSE_BYTES).await?;
        parse_key_set(&body).map_err(HttpError::new)
    }
}
