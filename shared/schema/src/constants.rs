//! Numbers that Rust and Lua share.

pub use crate::records::FORMAT_VERSION;
use crate::{
    layout::Layout,
    records::{Account, EventHeader},
};

/// The role of an event that neither participant caused.
pub const NO_ROLE: u8 = 0;
/// The role of the participant whose messages draw on the budget of rounds.
pub const ASKER: u8 = 1;
/// The role of the participant whose answers spend rounds.
pub const RESPONDER: u8 = 2;

/// A participant or an admin closed the conversation.
pub const CLOSE_REASON_ENDED: u8 = 1;
/// The deadline passed after at least one answer.
pub const CLOSE_REASON_EXPIRED: u8 = 2;
/// The deadline passed before the first answer.
pub const CLOSE_REASON_UNANSWERED: u8 = 3;

/// The first byte of a stored event, which the header's size in one byte, the header and the
/// content follow. No format 1 event begins with this byte.
pub const EVENT_MARKER: u8 = 255;
/// A format 1 event has a header of this fixed size, and then its content.
pub const FORMAT_V1_HEADER_SIZE: usize = EventHeader::DESCRIPTOR.offset_of("reply_invited");

/// A page ends with the item that takes it past this size. Escaped a second time, the page still
/// fits in Lambda's 6 MB response.
pub const MAX_PAGE_BYTES: usize = 1024 * 1024;

/// How long a presigned upload URL is valid.
pub const UPLOAD_URL_TTL_SECONDS: u64 = 15 * 60;

/// Returns the constants that any script may use, with their names in Lua.
pub fn list_lua_constants() -> Vec<(&'static str, usize)> {
    vec![
        ("FORMAT_VERSION", FORMAT_VERSION.into()),
        ("NO_ROLE", NO_ROLE.into()),
        ("ASKER", ASKER.into()),
        ("RESPONDER", RESPONDER.into()),
        ("CLOSE_REASON_ENDED", CLOSE_REASON_ENDED.into()),
        ("CLOSE_REASON_EXPIRED", CLOSE_REASON_EXPIRED.into()),
        ("CLOSE_REASON_UNANSWERED", CLOSE_REASON_UNANSWERED.into()),
        ("EVENT_MARKER", EVENT_MARKER.into()),
        ("FORMAT_V1_HEADER_SIZE", FORMAT_V1_HEADER_SIZE),
        ("MAX_PAGE_BYTES", MAX_PAGE_BYTES),
        ("UPLOAD_URL_TTL_SECONDS", UPLOAD_URL_TTL_SECONDS as usize),
        ("LAST_INBOX_ENTRY_OFFSET", Account::DESCRIPTOR.offset_of("last_inbox_entry")),
        ("ERASURE_REQUESTED_AT_OFFSET", Account::DESCRIPTOR.offset_of("erasure_requested_at")),
        ("SECOND_MS", 1000),
        ("MINUTE_MS", 60 * 1000),
        ("DAY_MS", 24 * 60 * 60 * 1000),
    ]
}
