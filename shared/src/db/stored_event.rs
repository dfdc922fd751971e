//! The encoding of an event: `EVENT_MARKER`, the header's size in one byte, the header and the
//! content. Scripts write the header, and treat the content as bytes, so no JSON passes through Lua.

use std::convert::Infallible;

use chat_rounds_schema::{
    constants::EVENT_MARKER, layout::Layout, records::EventHeader,
    scripts::conversations::ErasureContents,
};
use postcard::{UnexpectedEnd, de_flavors::Flavor};
use serde::{Deserialize, Serialize};

use super::format_v1;
use crate::{Error, Result};

pub struct StoredEvent<'a> {
    pub header: EventHeader,
    pub content: EventContent<'a>,
}

/// Encoded with postcard, which is positional.
#[derive(Serialize, Deserialize)]
pub struct EventContent<'a> {
    /// The admin who caused the event.
    pub actor: Option<&'a str>,
    pub payload: EventPayload<'a>,
}

/// The fields of an event that cannot be derived from the conversation's state. `metadata` and
/// `data` are JSON text.
///
/// Never reorder the variants or their fields. A new variant goes just before `Unknown`. A new
/// field goes at the end of its variant, and decodes as zero, false, empty or `None` in older events.
#[derive(Serialize, Deserialize)]
pub enum EventPayload<'a> {
    Opened {
        metadata: Option<&'a str>,
    },
    Message {
        id: &'a str,
        /// `None` for `text`.
        r#type: Option<&'a str>,
        body: &'a str,
        data: Option<&'a str>,
        free: bool,
        // Format 1 ends here.
        replaces: Option<u32>,
        files: Vec<StoredAttachment<'a>>,
    },
    Granted {
        id: &'a str,
        rounds: u64,
        extend_seconds: u64,
    },
    Read {
        up_to: u64,
    },
    Closed,
    Erased,
    Assigned {
        metadata: Option<&'a str>,
    },
    Retracted {
        target: u32,
        // Format 2 ends here.
        round_voided: bool,
    },
    Notice {
        id: &'a str,
        author: &'a str,
        body: &'a str,
        data: Option<&'a str>,
        /// Only an imported notice has any, and those are never in Redis.
        #[serde(skip_serializing_if = "Vec::is_empty")]
        files: Vec<StoredAttachment<'a>>,
    },
    Expiring,
    Note {
        id: &'a str,
        /// `None` for the responder's.
        author: Option<&'a str>,
        body: &'a str,
        data: Option<&'a str>,
    },
    /// A kind that a later version wrote.
    #[serde(other)]
    Unknown,
}

/// A file in a message. These are items of a list, so adding a field requires a new format version.
#[derive(Serialize, Deserialize)]
pub struct StoredAttachment<'a> {
    pub file_id: &'a str,
    pub name: &'a str,
    pub content_type: &'a str,
    pub size: u32,
    pub object_key: &'a str,
}

impl<'a> StoredEvent<'a> {
    pub fn decode(encoded: &'a [u8]) -> Result<Self> {
        let (header, content) =
            split_event(encoded).ok_or_else(|| Error::decode("malformed event header"))?;
        Ok(Self { header, content: EventContent::decode(content)? })
    }

    pub fn encode(&self) -> Vec<u8> {
        let header = self.header.pack();
        [&[EVENT_MARKER, header.len() as u8], &header[..], &self.content.encode()].concat()
    }

    /// Decodes only the header, and returns its `seq`.
    pub fn decode_seq(encoded: &[u8]) -> Option<u32> {
        split_event(encoded).map(|(header, _)| header.seq)
    }

    /// Returns a conversation's metadata, if `first_event` is still its `opened` event.
    pub fn decode_metadata(first_event: Option<&'a [u8]>) -> Result<Option<&'a str>> {
        match first_event.map(Self::decode).transpose()?.map(|event| event.content.payload) {
            Some(EventPayload::Opened { metadata }) => Ok(metadata),
            _ => Ok(None),
        }
    }
}

impl<'a> EventContent<'a> {
    pub fn encode(&self) -> Vec<u8> {
        let mut encoded = Vec::with_capacity(320);
        postcard::to_extend(self, &mut encoded).expect("encoding into a `Vec` cannot fail");
        encoded
    }

    fn decode(encoded: &'a [u8]) -> Result<Self> {
        let mut deserializer = postcard::Deserializer::from_flavor(ZeroPadded(encoded));
        Self::deserialize(&mut deserializer).map_err(Error::decode)
    }
}

/// Encodes the events that an erasure by `actor` may write. An expiry has no actor.
pub fn encode_erasure_contents(actor: Option<&str>) -> ErasureContents {
    ErasureContents {
        closed_content: EventContent { actor, payload: EventPayload::Closed }.encode(),
        expired_content: EventContent { actor: None, payload: EventPayload::Closed }.encode(),
        erased_content: EventContent { actor, payload: EventPayload::Erased }.encode(),
    }
}

/// Returns the header and the encoded content.
fn split_event(encoded: &[u8]) -> Option<(EventHeader, &[u8])> {
    let (header, content) = match encoded {
        [EVENT_MARKER, header_size, rest @ ..] => rest.split_at_checked((*header_size).into())?,
        _ => format_v1::split_event(encoded)?,
    };
    Some((EventHeader::unpack(header)?, content))
}

/// A postcard input that yields zeros after its bytes, for the fields that were added later.
struct ZeroPadded<'a>(&'a [u8]);

impl<'a> Flavor<'a> for ZeroPadded<'a> {
    type Remainder = ();
    type PopError = UnexpectedEnd;
    type FinalizeError = Infallible;

    fn pop(&mut self) -> Result<u8, UnexpectedEnd> {
        Ok(self.0.split_off_first().copied().unwrap_or_default())
    }

    fn try_take_n(&mut self, count: usize) -> Result<&'a [u8], UnexpectedEnd> {
        self.0.split_off(..count).ok_or(UnexpectedEnd)
    }

    fn finalize(self) -> Result<(), Infallible> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use chat_rounds_schema::constants::FORMAT_V1_HEADER_SIZE;

    use super::*;

    /// No actor, then a free message with the id `m` and the body `hi`, as format 1 stored it.
    const FORMAT_V1_MESSAGE: &[u8] = &[0, 1, 1, b'm', 0, 2, b'h', b'i', 0, 1];

    fn pack_header() -> Vec<u8> {
        EventHeader { seq: 7, is_retracted: true, ..EventHeader::default() }.pack()
    }

    fn encode_event(header: &[u8], content: &[u8]) -> Vec<u8> {
        [&[EVENT_MARKER, header.len() as u8], header, content].concat()
    }

    #[test]
    fn format_v1_event_decodes_with_defaults_for_later_fields() {
        let encoded = [&pack_header()[..FORMAT_V1_HEADER_SIZE], FORMAT_V1_MESSAGE].concat();
        let StoredEvent { header, content } = StoredEvent::decode(&encoded).unwrap();
        assert_eq!((header.seq, header.is_retracted), (7, false));
        assert!(matches!(
            content.payload,
            EventPayload::Message { id: "m", body: "hi", free: true, replaces: None, files, .. }
                if files.is_empty()
        ));
    }

    #[test]
    fn later_version_may_add_header_fields_and_kinds() {
        let encoded = encode_event(&[pack_header(), vec![1, 2, 3]].concat(), &[0, 99, 5, 5]);
        let StoredEvent { header, content } = StoredEvent::decode(&encoded).unwrap();
        assert_eq!((header.seq, header.is_retracted), (7, true));
        assert!(matches!(content.payload, EventPayload::Unknown));
    }

    #[test]
    fn truncated_event_is_an_error() {
        let encoded = encode_event(&pack_header(), FORMAT_V1_MESSAGE);
        assert!(StoredEvent::decode(&encoded[..10]).is_err());
        assert!(StoredEvent::decode(&encoded[..encoded.len() - 3]).is_err());
    }
}
