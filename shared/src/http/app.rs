//! The state that all handlers share, built once per process.

use std::{ops::Deref, sync::Arc, time::Duration};

use tower_http::cors::CorsLayer;

use super::cors::build_cors_layer;
use crate::{Clock, Settings, SettingsError, auth::Verifier, service::Backend};

/// A shared handle to the [`AppState`].
#[derive(Clone)]
pub struct App(Arc<AppState>);

pub struct AppState {
    pub backend: Backend,
    pub(super) verifier: Verifier,
    pub(super) cors_layer: Option<CorsLayer>,
    /// The longest that a poll may wait for events.
    pub(super) max_wait: Duration,
}

impl App {
    /// Validates `settings`. It opens no connection.
    pub fn new(settings: &Settings, clock: Clock) -> Result<Self, SettingsError> {
        Self::with_backend(settings, clock, |backend| backend)
    }

    /// Like [`Self::new`], but passes the backend through `configure_backend`.
    pub fn with_backend(
        settings: &Settings,
        clock: Clock,
        configure_backend: impl FnOnce(Backend) -> Backend,
    ) -> Result<Self, SettingsError> {
        Ok(Self(Arc::new(AppState {
            verifier: Verifier::new(settings, clock.clone())?,
            backend: configure_backend(Backend::new(settings, clock)?),
            cors_layer: build_cors_layer(settings)?,
            max_wait: parse_max_wait(settings)?,
        })))
    }

    /// Makes current and future polls return without waiting, so that the server can shut down.
    pub fn begin_shutdown(&self) {
        self.backend.begin_shutdown();
    }
}

impl Deref for App {
    type Target = AppState;

    fn deref(&self) -> &AppState {
        &self.0
    }
}

fn parse_max_wait(settings: &Settings) -> Result<Duration, SettingsError> {
    const NAME: &str = "MAX_WAIT_SECONDS";
    // Capped at 25 s, because API Gateway times out after 30 s.
    match settings.get(NAME).map_or(Ok(25), str::parse) {
        Ok(seconds @ 0..=25) => Ok(Duration::from_secs(seconds)),
        _ => Err(SettingsError::new(NAME, "must be a whole number from 0 to 25")),
    }
}
