//! Positions in a stream or a list, and the opaque strings in which clients receive them.
//!
//! A string is URL-safe Base64 of a type tag, the postcard-encoded position and a checksum. Clients
//! store these strings, so the encoding must not change.

use std::{fmt, str::FromStr};

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use serde::{Serialize, de::DeserializeOwned};

use crate::{Code, Error, Result, digest::compute_digest};

/// The id of a Redis stream entry: milliseconds and a sequence number. The default sorts before
/// every entry.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct EntryId(pub u64, pub u64);

impl fmt::Display for EntryId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}-{}", self.0, self.1)
    }
}

impl FromStr for EntryId {
    type Err = std::num::ParseIntError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (milliseconds, sequence) = text.split_once('-').unwrap_or((text, ""));
        Ok(Self(milliseconds.parse()?, sequence.parse()?))
    }
}

/// A position in an inbox or the feed.
#[derive(Debug, PartialEq)]
pub(crate) struct Cursor {
    /// Identifies the stream, since entries of different streams can have the same id.
    pub stream_digest: [u8; 4],
    pub entry_id: EntryId,
}

impl Cursor {
    const TAG: u8 = b'c';

    pub fn decode(text: &str) -> Result<Self> {
        let detail = "`after` must be a `cursor` that this API returned, unchanged.";
        let (stream_digest, milliseconds, sequence) = decode_position(Self::TAG, text)
            .ok_or_else(|| Error::new(Code::InvalidCursor, detail))?;
        Ok(Self { stream_digest, entry_id: EntryId(milliseconds, sequence) })
    }

    pub fn encode(&self) -> String {
        encode_position(Self::TAG, &(self.stream_digest, self.entry_id.0, self.entry_id.1))
    }
}

/// The `next_page` of a user's conversation list: the score of the page's last conversation.
#[derive(Debug, PartialEq)]
pub(crate) struct UserListCursor {
    pub score: u64,
}

impl UserListCursor {
    const TAG: u8 = b'p';

    pub fn decode(text: &str) -> Result<Self> {
        Ok(Self { score: decode_page_position(Self::TAG, text)? })
    }

    pub fn encode(&self) -> String {
        encode_position(Self::TAG, &self.score)
    }
}

/// The `next_page` of a user's list once it has reached the archive: the sort key of the page's
/// last conversation.
#[derive(Debug, Clone, PartialEq)]
pub struct ArchiveListCursor {
    pub opened_at: u64,
    pub conversation_id: String,
    pub incarnation: u64,
}

impl ArchiveListCursor {
    const TAG: u8 = b'a';
    /// The position before every conversation: the start of the year 10000.
    pub(crate) const START: Self =
        Self { opened_at: 253_402_300_800_000, conversation_id: String::new(), incarnation: 0 };

    /// Returns `None` if `text` is any other string, such as a [`UserListCursor`].
    pub(crate) fn decode(text: &str) -> Option<Self> {
        let (opened_at, conversation_id, incarnation): (_, String, _) =
            decode_position(Self::TAG, text)?;
        // PostgreSQL would reject either with an error.
        let is_valid = opened_at <= Self::START.opened_at && !conversation_id.contains('\0');
        is_valid.then_some(Self { opened_at, conversation_id, incarnation })
    }

    pub(crate) fn encode(&self) -> String {
        encode_position(Self::TAG, &(self.opened_at, &self.conversation_id, self.incarnation))
    }
}

/// The `next_page` of a search: the sort key of the page's last result.
#[derive(Debug, Clone, PartialEq)]
pub struct SearchCursor {
    pub at: u64,
    pub conversation_id: String,
    pub incarnation: u64,
    pub seq: u32,
}

impl SearchCursor {
    const TAG: u8 = b's';

    pub(crate) fn decode(text: &str) -> Result<Self> {
        let position: Option<(_, String, _, _)> = decode_position(Self::TAG, text);
        // PostgreSQL would reject either with an error.
        let (at, conversation_id, incarnation, seq) = position
            .filter(|(at, id, ..)| *at <= ArchiveListCursor::START.opened_at && !id.contains('\0'))
            .ok_or_else(|| {
                let detail = "`page` must be a `next_page` that a search returned, unchanged.";
                Error::new(Code::InvalidCursor, detail)
            })?;
        Ok(Self { at, conversation_id, incarnation, seq })
    }

    pub(crate) fn encode(&self) -> String {
        encode_position(Self::TAG, &(self.at, &self.conversation_id, self.incarnation, self.seq))
    }
}

/// The `next_page` of a tenant-wide list: the index entry of the page's last conversation.
#[derive(Debug, PartialEq)]
pub(crate) struct IndexCursor {
    pub since: u64,
    pub conversation_id: String,
}

impl IndexCursor {
    const TAG: u8 = b't';

    pub fn decode(text: &str) -> Result<Self> {
        let (since, conversation_id) = decode_page_position(Self::TAG, text)?;
        Ok(Self { since, conversation_id })
    }

    pub fn encode(&self) -> String {
        encode_position(Self::TAG, &(self.since, &self.conversation_id))
    }
}

/// Appends a checksum, so that a truncated or mistyped string is rejected instead of misread.
fn encode_position(tag: u8, position: &impl Serialize) -> String {
    let mut bytes = vec![tag];
    postcard::to_extend(position, &mut bytes).expect("a position has only integers and strings");
    bytes.extend(compute_digest::<3>(&[&bytes]));
    BASE64_URL_SAFE_NO_PAD.encode(bytes)
}

/// Verifies the tag and the checksum by encoding the decoded position again.
fn decode_position<T: Serialize + DeserializeOwned>(tag: u8, text: &str) -> Option<T> {
    let bytes = BASE64_URL_SAFE_NO_PAD.decode(text).ok()?;
    let position = postcard::from_bytes(bytes.get(1..)?).ok()?;
    (encode_position(tag, &position) == text).then_some(position)
}

fn decode_page_position<T: Serialize + DeserializeOwned>(tag: u8, text: &str) -> Result<T> {
    let detail = "`page` must be a `next_page` that this list returned, unchanged.";
    decode_position(tag, text).ok_or_else(|| Error::new(Code::InvalidCursor, detail))
}

#[cfg(test)]
mod tests {
    use super::*;

    const CURSOR: Cursor =
        Cursor { stream_digest: [1, 2, 3, 4], entry_id: EntryId(1_700_000_000_000, 7) };

    #[test]
    fn encodings_are_stable() {
        assert_eq!(CURSOR.encode(), "YwECAwSA0JX_vDEHWIen");
        assert_eq!(Cursor::decode("YwECAwSA0JX_vDEHWIen").unwrap(), CURSOR);

        let user_list_cursor = UserListCursor { score: 300 };
        assert_eq!(user_list_cursor.encode(), "cKwCUlK5");
        assert_eq!(UserListCursor::decode("cKwCUlK5").unwrap(), user_list_cursor);

        let index_cursor = IndexCursor { since: 300, conversation_id: "order-1".into() };
        assert_eq!(index_cursor.encode(), "dKwCB29yZGVyLTGCO4k");
        assert_eq!(IndexCursor::decode("dKwCB29yZGVyLTGCO4k").unwrap(), index_cursor);
    }

    #[test]
    fn truncated_extended_or_modified_cursor_is_rejected() {
        let text = CURSOR.encode();
        for index in 0..text.len() {
            let (prefix, suffix) = (&text[..index], &text[index + 1..]);
            let replacement = if text[index..].starts_with('A') { 'B' } else { 'A' };
            for invalid in [prefix.into(), format!("{prefix}{replacement}{suffix}")] {
                assert_eq!(Cursor::decode(&invalid).unwrap_err().code, Code::InvalidCursor);
            }
        }
        assert!(Cursor::decode(&format!("{text}AAAA")).is_err());
    }

    #[test]
    fn cursor_of_another_type_is_rejected() {
        let index_cursor = IndexCursor { since: 1, conversation_id: "a".into() };
        assert!(UserListCursor::decode(&index_cursor.encode()).is_err());
        assert!(UserListCursor::decode(&CURSOR.encode()).is_err());
    }

    #[test]
    fn entry_ids_parse_and_sort_numerically() {
        let parse_id = |text: &str| text.parse::<EntryId>();
        assert!(parse_id("5-9").unwrap() < parse_id("5-10").unwrap());
        assert_eq!(parse_id("5-10").unwrap().to_string(), "5-10");
        for text in ["", "5", "5-", "-1", "5-1-1"] {
            assert!(parse_id(text).is_err(), "{text}");
        }
    }
}
