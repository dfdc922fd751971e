//! `WEBHOOK_KINDS`: the event kinds to deliver.

use chat_rounds_shared::{Settings, SettingsError, model::EventKind};

use crate::payload::TYPE_PREFIX;

const SETTING_NAME: &str = "WEBHOOK_KINDS";

/// An empty list matches every kind.
pub struct KindFilter(Vec<&'static str>);

impl KindFilter {
    pub fn new(settings: &Settings) -> Result<Self, SettingsError> {
        let kinds: Option<_> = settings.get_list(SETTING_NAME).map(parse_kind_name).collect();
        kinds.map(Self).ok_or_else(|| {
            let names = EventKind::NAMES.join(", ");
            SettingsError::new(SETTING_NAME, format!("must be a comma-separated subset of {names}"))
        })
    }

    pub fn matches(&self, kind: &EventKind<'_>) -> bool {
        self.0.is_empty() || self.0.contains(&kind.name())
    }
}

/// Accepts a kind (`closed`) or a webhook's `type` (`conversation.closed`).
fn parse_kind_name(item: &str) -> Option<&'static str> {
    let name = item.strip_prefix(TYPE_PREFIX).unwrap_or(item);
    EventKind::NAMES.iter().copied().find(|kind| kind.eq_ignore_ascii_case(name))
}
