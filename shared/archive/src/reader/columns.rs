//! Conversions between SQL values and the numbers in stored records, where 0 stands for null.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use tokio_postgres::Row;

/// Reads a `timestamptz` as epoch milliseconds.
pub fn get_time(row: &Row, column: &str) -> u64 {
    let time = row.get::<_, Option<SystemTime>>(column).unwrap_or(UNIX_EPOCH);
    time.duration_since(UNIX_EPOCH).map_or(0, |elapsed| elapsed.as_millis() as u64)
}

pub fn to_timestamp(epoch_ms: u64) -> SystemTime {
    UNIX_EPOCH + Duration::from_millis(epoch_ms)
}

/// Reads a `bigint` that the writer took from a `T`.
pub fn get_integer<T: TryFrom<i64> + Default>(row: &Row, column: &str) -> T {
    let value: Option<i64> = row.get(column);
    value.and_then(|value| value.try_into().ok()).unwrap_or_default()
}
