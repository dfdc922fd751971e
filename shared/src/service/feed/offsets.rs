//! The consumers' offsets in one tenant's feed.

use chat_rounds_schema::scripts::feed::{CommitOffset, EnsureFeedEntry};

use crate::{
    Result,
    model::EntryId,
    service::{RequestContext, events::parse_entry_id},
};

/// The last entry that each consumer has committed. A map would double the memory that a sweep run
/// needs for each tenant.
#[derive(Debug, Clone, Default)]
pub struct Offsets(Vec<(String, EntryId)>);

impl Offsets {
    /// Parses the fields and values of `keys::OFFSETS`.
    pub(crate) fn parse(fields: Vec<(String, String)>) -> Result<Self> {
        let mut offsets = Self::default();
        for (consumer, entry_id) in fields {
            offsets.set(&consumer, parse_entry_id(&entry_id)?);
        }
        Ok(offsets)
    }

    /// Returns the id before every entry if the consumer has committed nothing.
    pub fn get(&self, consumer: &str) -> EntryId {
        let found = self.0.iter().find(|(name, _)| name == consumer);
        found.map(|(_, offset)| *offset).unwrap_or_default()
    }

    /// Changes only this copy; see [`commit_offset`].
    pub fn set(&mut self, consumer: &str, offset: EntryId) {
        self.0.retain(|(name, _)| name != consumer);
        self.0.reserve_exact(1);
        self.0.push((consumer.into(), offset));
    }
}

/// Records that `consumer` has processed the feed through `offset`, so retention may purge that far.
pub async fn commit_offset(
    context: RequestContext<'_>,
    consumer: &str,
    offset: EntryId,
) -> Result<()> {
    context
        .run_script(&CommitOffset { consumer: consumer.into(), entry_id: offset.to_string() })
        .await
}

/// Returns an offset that follows every stored event, even if the feed has lost their entries. It
/// is the feed's last entry, which is a new sentinel if the feed was empty.
pub async fn ensure_feed_entry(context: RequestContext<'_>) -> Result<EntryId> {
    parse_entry_id(&context.run_script(&EnsureFeedEntry {}).await?)
}
