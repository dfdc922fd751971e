//! What the sweep reads to decide how much to evict from a Redis that is short of memory.

use chat_rounds_schema::{
    keys,
    scripts::retention::{GetMemoryUsage, MemoryUsage},
};

use crate::{Result, service::RequestContext};

const MIN_AGE_MS: u64 = 24 * 3_600_000;
const BATCH_SIZE: usize = 100;

/// Returns the memory usage of the tenant's shard.
pub async fn get_memory_usage(context: RequestContext<'_>) -> Result<MemoryUsage> {
    context.run_script(&GetMemoryUsage {}).await
}

/// Returns the tenant's earliest retention starts from `min_time` on, in ascending order. None is
/// within the last 24 hours.
pub async fn list_evictable_times(context: RequestContext<'_>, min_time: u64) -> Result<Vec<u64>> {
    let max_time = context.now().saturating_sub(MIN_AGE_MS);
    let mut command = redis::cmd("ZRANGE");
    command.arg(context.build_key(keys::RETENTION_INDEX, ""));
    command.arg((min_time, max_time, "BYSCORE", "LIMIT", 0, BATCH_SIZE, "WITHSCORES"));
    let members: Vec<(Vec<u8>, f64)> = context.query(&command).await?;
    Ok(members.into_iter().map(|(_, time)| time as u64).collect())
}
