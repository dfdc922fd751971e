//! The validated settings and the clients, which outlive a single run.

use std::sync::Arc;

use chat_rounds_shared::{
    Clock, Settings, SettingsError,
    http_client::{HttpClient, get_url_setting},
    model::Time,
    service::Backend,
};

use crate::{endpoint::Endpoint, kind_filter::KindFilter, signature::SigningKeys};

pub struct Config {
    pub backend: Backend,
    pub kind_filter: KindFilter,
    pub endpoint: Arc<Endpoint>,
    pub clock: Clock,
    /// From `ARCHIVE_URL`, or from `HAS_ARCHIVE` in a function that does not get the URL.
    pub has_archive: bool,
    /// When this process read the settings. Enabling webhooks never includes earlier events.
    pub created_at: Time,
}

impl Config {
    /// Returns `None` if `WEBHOOK_URL` is unset or `off`.
    pub fn new(settings: &Settings, clock: Clock) -> Result<Option<Self>, SettingsError> {
        if settings.is_off("WEBHOOK_URL") {
            return Ok(None);
        }
        let Some(url) = get_url_setting(settings, "WEBHOOK_URL")? else { return Ok(None) };
        let (signing_keys, client) = (SigningKeys::new(settings)?, HttpClient::new(settings)?);
        Ok(Some(Self {
            endpoint: Arc::new(Endpoint::new(url, signing_keys, client, clock.clone())),
            backend: Backend::new(settings, clock.clone())?,
            kind_filter: KindFilter::new(settings)?,
            has_archive: settings.get_flag("HAS_ARCHIVE")?
                || (settings.get("ARCHIVE_URL").is_some() && !settings.is_off("ARCHIVE_URL")),
            created_at: Time(clock.now()),
            clock,
        }))
    }
}
