//! Reports how full Redis is.

use redis::InfoDict;
use tokio::time::Instant;

use crate::{Result, db::REDIS_TIMEOUT, service::Backend};

/// Returns `used_memory` over `maxmemory`, or 0 without that limit. In a cluster, it is one node's.
pub async fn get_memory_ratio(backend: &Backend) -> Result<f64> {
    let deadline = Instant::now() + REDIS_TIMEOUT;
    let info: InfoDict = backend.redis.query(redis::cmd("INFO").arg("memory"), deadline).await?;
    let [used_bytes, max_bytes] =
        ["used_memory", "maxmemory"].map(|field| info.get::<f64>(field).unwrap_or(0.0));
    Ok(if max_bytes > 0.0 { used_bytes / max_bytes } else { 0.0 })
}
