//! Lists the tenants, for the background jobs.

use chat_rounds_schema::keys;
use tokio::time::Instant;

use crate::{Result, db::REDIS_TIMEOUT, service::Backend};

const PAGE_SIZE: usize = 1000;

/// Returns the name of every registered tenant.
pub async fn list_tenants(backend: &Backend) -> Result<Vec<String>> {
    let mut tenants = Vec::new();
    loop {
        let min = tenants.last().map_or("-".into(), |last| format!("({last}"));
        let mut command = redis::cmd("ZRANGE");
        command.arg((keys::TENANTS.build_key("", ""), min, "+", "BYLEX", "LIMIT", 0, PAGE_SIZE));
        let page: Vec<String> =
            backend.redis.query(&command, Instant::now() + REDIS_TIMEOUT).await?;
        let is_last_page = page.len() < PAGE_SIZE;
        tenants.extend(page);
        if is_last_page {
            return Ok(tenants);
        }
    }
}
