//! Structured logging, as one JSON object per line.

use tracing::level_filters::LevelFilter;
use tracing_subscriber::{
    filter::Targets,
    fmt::{self, MakeWriter},
    prelude::*,
};

use crate::Settings;

/// The `tracing` target of audit records, which are written at every `LOG_LEVEL` except `off`.
pub(crate) const AUDIT_TARGET: &str = "audit";

/// Installs the global subscriber, filtered by `LOG_LEVEL`.
pub fn init(settings: &Settings, writer: impl for<'a> MakeWriter<'a> + Send + Sync + 'static) {
    let parsed_level = settings.get("LOG_LEVEL").map_or(Ok(LevelFilter::INFO), str::parse);
    let level = *parsed_level.as_ref().unwrap_or(&LevelFilter::INFO);
    let audit_level = if level == LevelFilter::OFF { level } else { LevelFilter::INFO };
    // Libraries are capped at `warn`. At more verbose levels they log whole Lambda events and SQL
    // parameters, which contain tokens and message text.
    let filter = Targets::new()
        .with_default(level.min(LevelFilter::WARN))
        .with_target("chat_rounds", level)
        .with_target(AUDIT_TARGET, audit_level);
    let json_layer = fmt::layer()
        .json()
        .flatten_event(true)
        .with_current_span(false)
        .with_span_list(false)
        .with_target(false)
        .with_writer(writer);
    tracing_subscriber::registry().with(filter).with(json_layer).init();
    if parsed_level.is_err() {
        tracing::warn!("LOG_LEVEL must be off, error, warn, info, debug or trace; using info");
    }
}
