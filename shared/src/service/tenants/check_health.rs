//! Checks that Redis is reachable and can run the scripts.

use chat_rounds_schema::scripts::tenants::CheckHealth;
use tokio::time::Instant;

use crate::{Result, db::REDIS_TIMEOUT, service::Backend};

pub async fn check_health(backend: &Backend) -> Result<()> {
    backend.redis.run_global_script(&CheckHealth {}, Instant::now() + REDIS_TIMEOUT).await
}
