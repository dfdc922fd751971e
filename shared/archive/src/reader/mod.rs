//! Reads conversations and events for the API, and converts them to the forms that Redis stores.
//! Permissions and masking are applied afterwards, by the code that applies them to Redis's data.

mod columns;
mod conversation_row;
mod event_row;
mod pool;
mod queries;
mod replay;

pub(crate) use self::columns::{get_integer, get_time, to_timestamp};
pub use self::{
    conversation_row::decode_conversation,
    event_row::encode_event,
    pool::{ArchivePool, PooledConnection},
};
