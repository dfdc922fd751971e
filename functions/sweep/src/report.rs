//! The statistics of one run. The field names appear in the log and in the function's response.

use serde::Serialize;

#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, Serialize)]
pub struct Report {
    /// Consultations closed at their deadline.
    pub closed: u64,
    /// Conversations restored from the archive, after Redis lost data.
    pub restored: u64,
    /// Events inserted into the archive.
    pub archived: u64,
    /// Conversations, direct messages, users, and inbox and feed entries purged from Redis.
    pub deleted: u64,
    /// The part of `deleted` that was purged because Redis was short of memory.
    pub evicted: u64,
    /// The age of the oldest event that the archive lacks.
    pub unarchived_seconds: u64,
    /// Objects deleted from the bucket. An erased object is deleted again later, and counts again.
    pub files_deleted: u64,
    /// False if a stage ran out of time.
    pub finished: bool,
}
