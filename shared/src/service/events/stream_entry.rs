//! The entries of an inbox or the feed, and the cursors that name them.

use chat_rounds_schema::{
    keys::Key, records::EventPointer, script::FlatList, scripts::events::RawStreamEntry,
};
use redis::{FromRedisValue, ParsingError, Value};

use crate::{
    Error, Result,
    digest::compute_digest,
    model::{Cursor, EntryId},
};

#[derive(Clone, PartialEq)]
pub(in crate::service) struct StreamEntry {
    pub id: EntryId,
    pub pointer: EventPointer,
    /// Only a tombstone has one.
    pub actor: Option<String>,
}

/// Decodes an entry as `XREAD` returns it: the id, and a list of alternating names and values.
impl FromRedisValue for StreamEntry {
    fn from_redis_value(value: Value) -> Result<Self, ParsingError> {
        let (id, fields): (EntryId, Vec<Value>) = FromRedisValue::from_redis_value(value)?;
        let mut values = fields.into_iter().skip(1).step_by(2);
        let pointer = EventPointer::from_redis_value(values.next().unwrap_or_default())?;
        let actor = values.next().map(String::from_redis_value).transpose()?;
        Ok(Self { id, pointer, actor })
    }
}

impl FromRedisValue for EntryId {
    fn from_redis_value(value: Value) -> Result<Self, ParsingError> {
        String::from_redis_value(value)?.parse().map_err(|_| "malformed stream entry id".into())
    }
}

/// Converts the result of `flatten_entries` in `lua/lib/streams.lua`.
pub(super) fn decode_entries(entries: FlatList<RawStreamEntry>) -> Result<Vec<StreamEntry>> {
    let decode_entry = |RawStreamEntry { id, pointer, actor }| {
        Ok(StreamEntry { id: parse_entry_id(&id)?, pointer, actor })
    };
    entries.0.into_iter().map(decode_entry).collect()
}

/// Parses an entry id that Redis returned.
pub(in crate::service) fn parse_entry_id(text: &str) -> Result<EntryId> {
    text.parse().map_err(Error::decode)
}

/// Formats the `after_id` of `get_entries_after` in `lua/lib/streams.lua`, which is empty for the
/// start of the stream.
pub(in crate::service) fn format_after_id(entry_id: EntryId) -> String {
    if entry_id == EntryId::default() { String::new() } else { entry_id.to_string() }
}

/// Returns the value by which a cursor identifies its stream.
pub(super) fn compute_stream_digest(stream_key: Key<'_>) -> [u8; 4] {
    compute_digest(&stream_key.to_parts())
}

pub(in crate::service) fn encode_cursor(stream_key: Key<'_>, entry_id: EntryId) -> String {
    Cursor { stream_digest: compute_stream_digest(stream_key), entry_id }.encode()
}
