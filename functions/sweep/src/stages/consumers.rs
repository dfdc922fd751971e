//! Applies `ARCHIVE_URL` and `WEBHOOK_URL` to the feed's consumers in Redis.
//!
//! Retention waits for every registered consumer. Only the value `off` removes one; a missing
//! variable may be an accident, and is reported as an error.

use std::sync::Arc;

use chat_rounds_archive::{ArchivePool, ArchiveSetting};
use chat_rounds_shared::{
    Result, Settings, SettingsError,
    model::EntryId,
    service::{
        Backend,
        feed::{
            ARCHIVE_CONSUMER, Consumers, WEBHOOKS_CONSUMER, add_consumer, get_consumers,
            remove_consumer,
        },
        outbox::{add_active_tenant, disable_webhooks, get_webhooks_enabled_at},
        tenants::PendingWork,
    },
};

use crate::{
    error::SweepError,
    run::{SweepRun, TenantWork, filter_map_tenants},
};

pub struct ConsumerSettings {
    pub(super) archive: ArchiveSetting,
    /// `Some` exactly if the archive is enabled.
    pub(super) archive_reader: Option<Arc<ArchivePool>>,
    pub(super) webhooks: WebhookSetting,
}

/// The state of `WEBHOOK_URL`. The sweep sends no webhooks, but it is what disables them, because
/// the webhooks function does not run once they are off.
pub enum WebhookSetting {
    Enabled,
    Unset,
    Disabled,
}

impl ConsumerSettings {
    pub fn new(settings: &Settings) -> Result<Self, SettingsError> {
        let webhooks = match settings.get("WEBHOOK_URL") {
            None => WebhookSetting::Unset,
            Some(_) if settings.is_off("WEBHOOK_URL") => WebhookSetting::Disabled,
            Some(_) => WebhookSetting::Enabled,
        };
        let archive_reader = ArchivePool::from_settings(settings)?;
        Ok(Self { archive: ArchiveSetting::new(settings)?, archive_reader, webhooks })
    }

    /// Whether the tenant's timers must wait, because Redis may lack events that the archive has.
    pub fn may_lack_events(&self, pending: &PendingWork) -> bool {
        let is_archived = self.archive_reader.is_some() || pending.archive_version > 0;
        pending.is_repairing || (is_archived && !pending.is_verified)
    }
}

pub async fn apply_webhook_setting(
    backend: &Backend,
    setting: &WebhookSetting,
) -> Result<(), SweepError> {
    match setting {
        WebhookSetting::Unset if get_webhooks_enabled_at(backend).await?.is_some() => {
            Err(SweepError::MissingWebhookUrl)
        }
        WebhookSetting::Disabled if get_webhooks_enabled_at(backend).await?.is_some() => {
            Ok(disable_webhooks(backend).await?)
        }
        _ => Ok(()),
    }
}

/// Returns the resulting consumers. The archive is registered before the first attempt to connect
/// to it, so that retention waits even if PostgreSQL is down from the start.
pub async fn apply_archive_setting(
    run: &SweepRun<'_>,
    setting: &ArchiveSetting,
) -> Result<Consumers> {
    let consumers = get_consumers(run.backend).await?;
    match (setting, consumers.contains(ARCHIVE_CONSUMER)) {
        (ArchiveSetting::Enabled(_), false) => {
            add_consumer(run.backend, ARCHIVE_CONSUMER, EntryId::default()).await?;
        }
        (ArchiveSetting::Disabled, true) => remove_consumer(run.backend, ARCHIVE_CONSUMER).await?,
        (ArchiveSetting::Unset, true) => {
            run.record_error(SweepError::MissingArchiveUrl);
            return Ok(consumers);
        }
        _ => return Ok(consumers),
    }
    get_consumers(run.backend).await
}

/// Adds the tenants that have undelivered webhooks to the active set, in case it has missed one.
pub async fn activate_lagging_tenants(
    run: &SweepRun<'_>,
    tenants: &[TenantWork],
    consumers: &Consumers,
) {
    let is_lagging = |TenantWork { pending, .. }: &&TenantWork| {
        let offset =
            consumers.find_lagging_offset(WEBHOOKS_CONSUMER, &pending.offsets, pending.feed_end);
        offset.is_some() || pending.has_pending_deliveries
    };
    let lagging_tenants: Vec<_> = tenants.iter().filter(is_lagging).collect();
    filter_map_tenants(lagging_tenants, |tenant| activate_tenant(run, &tenant.name)).await;
}

async fn activate_tenant(run: &SweepRun<'_>, tenant: &str) -> Option<()> {
    run.check_result(tenant, add_active_tenant(run.backend, tenant).await)
}
