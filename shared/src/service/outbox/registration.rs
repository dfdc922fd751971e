//! Enables and disables webhooks, by registering them as a consumer of the feed.

use chat_rounds_schema::keys;
use futures_util::TryStreamExt;

use crate::{
    Result,
    concurrency::map_concurrently,
    model::{EntryId, Time},
    service::{
        Backend,
        feed::{WEBHOOKS_CONSUMER, add_consumer, get_consumers, remove_consumer},
        tenants::list_tenants,
    },
};

const TENANT_CONCURRENCY: usize = 16;

/// Returns `None` while webhooks are disabled.
pub async fn get_webhooks_enabled_at(backend: &Backend) -> Result<Option<Time>> {
    Ok(get_consumers(backend).await?.get_start(WEBHOOKS_CONSUMER).map(|start| Time(start.0)))
}

/// Enables webhooks for the events after `start`, unless they are enabled already. Returns the time
/// from which they are enabled.
pub async fn enable_webhooks(backend: &Backend, start: Time) -> Result<Time> {
    loop {
        match get_webhooks_enabled_at(backend).await? {
            Some(enabled_at) => return Ok(enabled_at),
            None => add_consumer(backend, WEBHOOKS_CONSUMER, EntryId(start.0, 0)).await?,
        }
    }
}

/// Also deletes every outbox. One that a failure leaves behind is reset when webhooks are enabled.
pub async fn disable_webhooks(backend: &Backend) -> Result<()> {
    remove_consumer(backend, WEBHOOKS_CONSUMER).await?;
    let tenants = list_tenants(backend).await?;
    let deletions =
        map_concurrently(tenants, TENANT_CONCURRENCY, |tenant| delete_outbox(backend, tenant));
    deletions.try_collect().await
}

async fn delete_outbox(backend: &Backend, tenant: String) -> Result<()> {
    let context = backend.system_context(&tenant);
    let outbox_keys = [
        keys::OUTBOX,
        keys::OUTBOX_SCHEDULE,
        keys::OUTBOX_PENDING,
        keys::OUTBOX_DEFERRED,
        keys::OUTBOX_CONVERSATIONS,
    ]
    .map(|kind| context.build_key(kind, ""));
    context.query(redis::cmd("UNLINK").arg(&outbox_keys)).await
}
