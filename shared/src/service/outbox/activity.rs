//! Finds the tenants that have webhooks to deliver, without polling each one.
//!
//! # Data structures
//!
//! `keys::ACTIVE_TENANTS` has every tenant that is not idle. It is in another slot than the tenant,
//! so a write cannot update it, and the tenant's `activity_epoch` says whether it is a member. A
//! write to an idle tenant is rejected with `tenant_idle`; the service adds the tenant to the set,
//! marks it active and retries. All later writes only test a field that they read anyway.
//!
//! A worker that finds nothing to do reverses the steps: it marks the tenant idle, then removes it
//! from the set. The epoch and the member's version make each second step a compare-and-swap, so no
//! interleaving leaves an active tenant outside the set.
//!
//! # Recovery
//!
//! The set can be unreachable or lost. Each sweep therefore adds the tenants whose outbox is behind.

use chat_rounds_schema::{
    keys,
    scripts::activity::{AddActiveTenant, MarkTenantIdle, RemoveActiveTenant},
};
use tokio::time::Instant;

use crate::{Result, db::REDIS_TIMEOUT, service::Backend};

pub struct ActiveTenant {
    pub name: String,
    /// Higher for each later activation of any tenant.
    pub version: u64,
}

pub struct ActiveTenantPage {
    pub tenants: Vec<ActiveTenant>,
    /// The `min_version` that continues after this page.
    pub next_version: u64,
    pub is_last: bool,
}

const PAGE_SIZE: usize = 500;

pub async fn list_active_tenants(backend: &Backend, min_version: u64) -> Result<ActiveTenantPage> {
    let mut command = redis::cmd("ZRANGE");
    command.arg(keys::ACTIVE_TENANTS.build_key("", ""));
    command.arg((min_version, "+inf", "BYSCORE", "LIMIT", 0, PAGE_SIZE, "WITHSCORES"));
    let members: Vec<(String, f64)> =
        backend.redis.query(&command, Instant::now() + REDIS_TIMEOUT).await?;
    let is_last = members.len() < PAGE_SIZE;
    // The empty member shares its version with a tenant, which may be on the next page.
    let next_version =
        members.last().map_or(min_version, |(_, last)| *last as u64 + u64::from(is_last));
    let tenants = (members.into_iter().filter(|(name, _)| !name.is_empty()))
        .map(|(name, version)| ActiveTenant { name, version: version as u64 })
        .collect();
    Ok(ActiveTenantPage { tenants, next_version, is_last })
}

pub async fn add_active_tenant(backend: &Backend, tenant: &str) -> Result<()> {
    let script = AddActiveTenant { name: tenant.into() };
    backend.redis.run_global_script(&script, Instant::now() + REDIS_TIMEOUT).await
}

/// Returns `false`, and changes nothing, if the tenant has a webhook to deliver.
pub async fn deactivate_tenant(backend: &Backend, tenant: &ActiveTenant) -> Result<bool> {
    let is_idle = backend.system_context(&tenant.name).run_script(&MarkTenantIdle {}).await?;
    if is_idle {
        let script = RemoveActiveTenant { name: tenant.name.clone(), version: tenant.version };
        backend.redis.run_global_script(&script, Instant::now() + REDIS_TIMEOUT).await?;
    }
    Ok(is_idle)
}
