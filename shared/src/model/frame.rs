//! The types of the WebSocket protocol, which `docs/push.md` describes.

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Event, JsonItems, JsonObject};
use crate::{Code, Error, Result};

/// API Gateway's limit is 32 KB. This is within it whether a KB is 1,000 or 1,024 bytes.
const MAX_FRAME_BYTES: usize = 32_000;
/// Enough for a page frame's two cursors and its other fields.
const ENVELOPE_BYTES: usize = 256;
/// The limit on a page frame's `events`.
pub(crate) const MAX_FRAME_EVENT_BYTES: usize = MAX_FRAME_BYTES - ENVELOPE_BYTES;

#[derive(Serialize, ToSchema)]
#[schema(as = SocketAddress)]
pub struct SocketTicketResponse {
    /// A single-use WebSocket URL, valid for 30 s.
    pub url: String,
}

/// A frame that the server sends on a socket. Ignore types that you do not know.
#[derive(Serialize, ToSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Frame<'a> {
    /// A page of the inbox. Apply it only if `after` equals your cursor.
    Page {
        #[schema(required)]
        after: Option<&'a str>,
        cursor: &'a str,
        #[schema(value_type = Vec<Event>)]
        events: &'a JsonItems,
        more: bool,
        reset: bool,
    },
    /// Poll the inbox: it may have events that no frame has delivered.
    Behind,
    /// Your frame was rejected, or could not be processed.
    Error {
        /// One of `Code`, or a code that is newer than this document.
        #[schema(value_type = String)]
        code: Code,
        detail: &'a str,
    },
    /// The other participant is typing.
    Typing { conversation: &'a str, from: &'a str },
    /// The last frame. The server then closes the socket.
    Closing {
        /// One of `Closing`, or a code that is newer than this document.
        #[schema(value_type = String)]
        code: SocketCloseReason,
    },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = Closing)]
pub enum SocketCloseReason {
    TokenExpired,
    LoginReplaced,
    UnknownSocket,
    TooManySockets,
}

impl<'a> Frame<'a> {
    pub(crate) fn from_error(error: &'a Error) -> Self {
        Self::Error { code: error.code, detail: &error.detail }
    }

    pub(crate) fn to_json(&self) -> Bytes {
        // Sized in advance, because growth by doubling would waste up to half of a queued frame.
        let event_bytes = match self {
            Self::Page { events, .. } => {
                events.items.iter().map(|event| event.get().len() + 1).sum()
            }
            _ => 0,
        };
        let mut json = Vec::with_capacity(event_bytes + ENVELOPE_BYTES);
        serde_json::to_writer(&mut json, self).expect("every map in a frame has string keys");
        json.into()
    }
}

/// The only frame that a client sends. It requests the inbox's events after a cursor.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct SyncRequest {
    /// Required, but it may be `null`.
    #[serde(deserialize_with = "Option::deserialize")]
    pub after: Option<String>,
}

impl SyncRequest {
    pub fn parse(text: &str) -> Result<Self> {
        const DETAIL: &str = "A frame must be {\"after\": CURSOR}, with \"\" for the oldest \
            retained event. Send every other request over HTTP.";
        match serde_json::from_str(text) {
            Ok(JsonObject(request)) => Ok(request),
            Err(_) => Err(Error::new(Code::InvalidRequest, DETAIL)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sync_request_accepts_a_string_or_null() {
        let parse_after = |text| SyncRequest::parse(text).unwrap().after;
        assert_eq!(parse_after(r#"{"after": "cursor"}"#).as_deref(), Some("cursor"));
        assert_eq!(parse_after(r#"{"after": null}"#), None);
    }

    #[test]
    fn sync_request_rejects_every_other_shape() {
        for text in ["", "{}", r#"[""]"#, r#"{"after": 7}"#, r#"{"after": "", "body": "x"}"#] {
            let code = SyncRequest::parse(text).err().map(|error| error.code);
            assert_eq!(code, Some(Code::InvalidRequest), "{text}");
        }
    }

    #[test]
    fn frames_are_tagged_by_type() {
        assert_eq!(Frame::Behind.to_json(), r#"{"type":"behind"}"#);
        let closing = Frame::Closing { code: SocketCloseReason::TooManySockets };
        assert_eq!(closing.to_json(), r#"{"type":"closing","code":"too_many_sockets"}"#);
    }
}
