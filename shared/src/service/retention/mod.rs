//! Deletes from Redis what is older than the tenant's `retention_seconds`, or than the cutoff with
//! which the sweep evicts.
//!
//! No key has a TTL, because a TTL would not wait for the feed's consumers. Instead
//! `keys::RETENTION_INDEX` scores each conversation and user by the time from which its retention
//! counts. Each operation deletes one bounded batch and returns the number of items deleted.

mod bounds;
mod eviction;
mod purge_member;
mod trim_events;
mod trim_feed;

pub use chat_rounds_schema::{members::RetentionMember, scripts::retention::MemoryUsage};

pub use self::{
    bounds::PurgeBounds,
    eviction::{get_memory_usage, list_evictable_times},
    purge_member::purge_member,
    trim_feed::trim_feed,
};
