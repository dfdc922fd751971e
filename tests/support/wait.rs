//! Polling for a condition.

use std::time::{Duration, Instant};

/// Timeout for anything that a test waits for. It allows for a loaded machine, and only a failing
/// test reaches it.
pub(crate) const TEST_TIMEOUT: Duration = Duration::from_mins(1);

const MIN_POLL_INTERVAL: Duration = Duration::from_millis(5);
const MAX_POLL_INTERVAL: Duration = Duration::from_millis(100);

/// Calls `check` with backoff until it returns `Some`. Panics with `condition` after a minute.
pub async fn wait_until<T>(condition: &str, mut check: impl AsyncFnMut() -> Option<T>) -> T {
    let started_at = Instant::now();
    loop {
        if let Some(value) = check().await {
            return value;
        }
        let elapsed = started_at.elapsed();
        assert!(elapsed < TEST_TIMEOUT, "timed out waiting until {condition}");
        tokio::time::sleep((MIN_POLL_INTERVAL + elapsed / 10).min(MAX_POLL_INTERVAL)).await;
    }
}
