//! The registry of the feed's consumers.

use std::collections::HashMap;

use chat_rounds_schema::{
    keys,
    scripts::feed::{AddConsumer, RemoveConsumer},
};
use tokio::time::Instant;

use super::offsets::Offsets;
use crate::{Result, db::REDIS_TIMEOUT, model::EntryId, service::Backend};

pub const WEBHOOKS_CONSUMER: &str = "webhooks";

/// The registered consumers, each with the entry id after which it starts in every tenant.
#[derive(Debug, Clone, Default)]
pub struct Consumers(HashMap<String, EntryId>);

impl Consumers {
    pub fn contains(&self, consumer: &str) -> bool {
        self.0.contains_key(consumer)
    }

    pub fn get_start(&self, consumer: &str) -> Option<EntryId> {
        self.0.get(consumer).copied()
    }

    /// Returns the offset of a consumer that is registered and has not reached `feed_end`.
    pub fn find_lagging_offset(
        &self,
        consumer: &str,
        offsets: &Offsets,
        feed_end: Option<EntryId>,
    ) -> Option<EntryId> {
        self.get_offset(consumer, offsets).filter(|offset| Some(*offset) < feed_end)
    }

    /// Returns the last entry that every consumer has processed: the highest possible id if there
    /// is no consumer.
    pub fn get_min_offset(&self, offsets: &Offsets) -> EntryId {
        let offsets = self.0.keys().filter_map(|consumer| self.get_offset(consumer, offsets));
        offsets.min().unwrap_or(EntryId(u64::MAX, u64::MAX))
    }

    fn get_offset(&self, consumer: &str, offsets: &Offsets) -> Option<EntryId> {
        self.get_start(consumer).map(|start| offsets.get(consumer).max(start))
    }
}

pub async fn get_consumers(backend: &Backend) -> Result<Consumers> {
    let mut command = redis::cmd("HGETALL");
    command.arg(keys::CONSUMERS.build_key("", ""));
    backend.redis.query(&command, Instant::now() + REDIS_TIMEOUT).await.map(Consumers)
}

/// A consumer that is already registered keeps its start.
pub async fn add_consumer(backend: &Backend, consumer: &str, start: EntryId) -> Result<()> {
    let script = AddConsumer { consumer: consumer.into(), start_id: start.to_string() };
    backend.redis.run_global_script(&script, Instant::now() + REDIS_TIMEOUT).await
}

pub async fn remove_consumer(backend: &Backend, consumer: &str) -> Result<()> {
    let script = RemoveConsumer { consumer: consumer.into() };
    backend.redis.run_global_script(&script, Instant::now() + REDIS_TIMEOUT).await
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::db::archive::ARCHIVE_CONSUMER;

    /// The archive starts at the beginning, and webhooks after the entry 50-0.
    fn create_consumers() -> Consumers {
        let starts = [(ARCHIVE_CONSUMER, EntryId::default()), (WEBHOOKS_CONSUMER, EntryId(50, 0))];
        Consumers(starts.map(|(consumer, start)| (consumer.into(), start)).into())
    }

    #[test]
    fn min_offset_is_that_of_the_slowest_registered_consumer() {
        let (consumers, mut offsets) = (create_consumers(), Offsets::default());
        assert_eq!(consumers.get_min_offset(&offsets), EntryId::default());

        offsets.set("unregistered", EntryId(1, 0));
        offsets.set(WEBHOOKS_CONSUMER, EntryId(10, 0));
        offsets.set(ARCHIVE_CONSUMER, EntryId(70, 0));
        assert_eq!(consumers.get_min_offset(&offsets), EntryId(50, 0));

        offsets.set(WEBHOOKS_CONSUMER, EntryId(90, 0));
        assert_eq!(consumers.get_min_offset(&offsets), EntryId(70, 0));
        assert_eq!(Consumers::default().get_min_offset(&offsets), EntryId(u64::MAX, u64::MAX));
    }

    #[test]
    fn consumer_lags_only_if_it_is_registered_and_before_the_feed_end() {
        let (consumers, offsets) = (create_consumers(), Offsets::default());
        let find = |consumer, feed_end| consumers.find_lagging_offset(consumer, &offsets, feed_end);
        assert_eq!(find(WEBHOOKS_CONSUMER, Some(EntryId(50, 1))), Some(EntryId(50, 0)));
        assert_eq!(find(WEBHOOKS_CONSUMER, Some(EntryId(50, 0))), None);
        assert_eq!(find(ARCHIVE_CONSUMER, None), None);
        assert_eq!(find("unregistered", Some(EntryId(50, 1))), None);
    }
}
