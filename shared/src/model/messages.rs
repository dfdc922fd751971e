//! The requests that send, retract and mark messages, and their responses.

use std::{collections::HashSet, fmt::Display};

use icu_properties::{CodePointSetData, props::DefaultIgnorableCodePoint};
use serde::{Deserialize, Deserializer, Serialize, de};
use utoipa::ToSchema;

use super::{
    AppData, Author, ConversationId, FileId, IdempotencyKey, MessageType, Seq, SizeLimits, Time,
    UserId, WholeNumber,
    json::deserialize_objects,
    validation::{check_limit, reject_if},
};
use crate::{Code, Error, Result};

const MAX_BATCH_SIZE: usize = 100;
const MAX_BODY_BYTES: usize = 32 * 1024;
const MAX_FILES_PER_MESSAGE: usize = 10;

/// A batch of messages, which is stored atomically.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = Batch)]
pub struct SendMessagesRequest {
    /// The recipient. With `conversation` it may be omitted, which costs a second round trip to
    /// Redis.
    pub to: Option<UserId>,
    /// Omit it for a direct message.
    pub conversation: Option<ConversationId>,
    /// The participant on whose behalf an admin sends.
    pub from: Option<UserId>,
    #[serde(deserialize_with = "deserialize_messages")]
    #[schema(min_items = 1, max_items = 100)]
    pub messages: Vec<NewMessage>,
}

/// Requires `body`, `data` or `files`.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = Message)]
pub struct NewMessage {
    /// The idempotency key, chosen by the sender.
    pub id: IdempotencyKey,
    /// At most 32 KiB of UTF-8.
    #[serde(default, deserialize_with = "deserialize_null_as_default")]
    #[schema(value_type = Option<String>)]
    pub body: String,
    /// `text` by default.
    pub r#type: Option<MessageType>,
    pub data: Option<AppData>,
    /// The ids of files that the sender has uploaded to this conversation and has not yet sent.
    #[serde(default, deserialize_with = "deserialize_null_as_default")]
    #[schema(value_type = Option<Vec<FileId>>, max_items = 10)]
    pub files: Vec<FileId>,
    /// The message spends no round. For the responder or an admin; required with `from`.
    pub free: Option<bool>,
    /// The `seq` of a responder's message that this one retracts and corrects. For the responder;
    /// it implies `free`.
    pub replaces: Option<Seq>,
    /// As `replaces`, but names the message by its `id`, which stays correct after Redis is restored.
    /// An earlier request must have stored that message.
    pub replaces_id: Option<IdempotencyKey>,
    /// Lets the asker reply without a round. For a `free` message from the responder.
    pub invites_reply: Option<bool>,
}

impl NewMessage {
    pub(crate) fn is_free(&self) -> bool {
        self.free.unwrap_or(self.is_correction())
    }

    fn is_correction(&self) -> bool {
        self.replaces.is_some() || self.replaces_id.is_some()
    }

    /// Returns the first rule that the message violates, worded to follow "`messages[N]`".
    fn find_violation(&self, request: &SendMessagesRequest) -> Option<&'static str> {
        let invites_reply = self.invites_reply == Some(true);
        let is_free_unspecified = self.free.is_none() && !self.is_correction();
        if self.files.is_empty() && is_blank(&self.body, self.data.as_ref()) {
            Some("needs `files`, or a `body` or a `data` that is not blank")
        } else if self.replaces.is_some() && self.replaces_id.is_some() {
            Some("may have `replaces` or `replaces_id`, not both")
        } else if request.is_direct() && (invites_reply || self.is_correction()) {
            Some("is direct, so it takes none of `replaces`, `replaces_id` and `invites_reply`")
        } else if self.is_correction() && !self.is_free() {
            Some("has `replaces` or `replaces_id`, which makes it `free`")
        } else if invites_reply && !self.is_free() {
            Some("must be `free` to have `invites_reply`")
        } else if request.from.is_some() && !request.is_direct() && is_free_unspecified {
            Some("must state `free`, true or false, because an admin is sending with `from`")
        } else {
            None
        }
    }
}

impl SendMessagesRequest {
    pub(crate) fn is_direct(&self) -> bool {
        self.conversation.as_ref().map_or(self.to.is_some(), ConversationId::is_direct)
    }

    pub(crate) fn validate(&self, sender: &UserId) -> Result<()> {
        reject_if(
            self.to.is_none() && self.conversation.is_none(),
            "Specify `conversation`, or for a direct message, `to`.",
        )?;
        reject_if(self.to.as_ref() == Some(sender), "`to` must be a user other than the sender.")?;
        let mut message_ids = HashSet::new();
        for (index, message) in self.messages.iter().enumerate() {
            // The length check saves an allocation in the common case of one message.
            let is_duplicate = self.messages.len() > 1 && !message_ids.insert(&message.id);
            let violation = message
                .find_violation(self)
                .or(is_duplicate.then_some("has the same `id` as an earlier message of the batch"));
            if let Some(violation) = violation {
                let detail = format!("`messages[{index}]` {violation}.");
                return Err(Error::new(Code::InvalidRequest, detail));
            }
        }
        let mut seen_file_ids = HashSet::new();
        let mut file_ids = self.messages.iter().flat_map(|message| &message.files);
        reject_if(
            file_ids.any(|file_id| !seen_file_ids.insert(file_id)),
            "The batch's `files` list one file twice.",
        )
    }
}

impl SizeLimits for SendMessagesRequest {
    fn check_size_limits(&self) -> Result<()> {
        for (index, message) in self.messages.iter().enumerate() {
            let data = message.data.as_ref();
            check_body_size(&message.body, format_args!("messages[{index}].body"))?;
            AppData::check_size_limits(data, format_args!("messages[{index}].data"))?;
            check_file_count(message.files.len(), format_args!("messages[{index}].files"))?;
        }
        let limit = format_args!("{MAX_BATCH_SIZE} messages");
        check_limit(self.messages.len() > MAX_BATCH_SIZE, "messages", limit)
    }
}

#[derive(Serialize, ToSchema)]
#[schema(as = Sent)]
pub struct SendMessagesResponse {
    pub conversation: String,
    #[schema(required)]
    pub rounds_left: Option<u32>,
    #[schema(required)]
    pub expires_at: Option<Time>,
    pub messages: Vec<MessageReceipt>,
}

#[derive(Serialize, ToSchema)]
#[schema(as = Receipt)]
pub struct MessageReceipt {
    pub id: String,
    pub seq: u32,
    pub at: Time,
    /// An earlier request had already stored it, with this `seq`.
    pub duplicate: bool,
}

/// Requires `body` or `data`.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = Notice)]
pub struct CreateNoticeRequest {
    /// The idempotency key, chosen by the admin.
    pub id: IdempotencyKey,
    /// A label, such as `triage-bot`.
    pub author: Author,
    /// At most 32 KiB of UTF-8.
    #[serde(default, deserialize_with = "deserialize_null_as_default")]
    #[schema(value_type = Option<String>)]
    pub body: String,
    pub data: Option<AppData>,
}

impl CreateNoticeRequest {
    pub(crate) fn validate(&self) -> Result<()> {
        reject_if(
            is_blank(&self.body, self.data.as_ref()),
            "A notice needs a `body` or a `data` that is not blank.",
        )
    }
}

impl SizeLimits for CreateNoticeRequest {
    fn check_size_limits(&self) -> Result<()> {
        check_body_size(&self.body, "body")?;
        AppData::check_size_limits(self.data.as_ref(), "data")
    }
}

/// Requires `body` or `data`.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct CreateNoteRequest {
    /// The idempotency key, chosen by the caller.
    pub id: IdempotencyKey,
    /// A label, such as `triage-bot`. Required from an admin, and not accepted from the responder.
    pub author: Option<Author>,
    /// At most 32 KiB of UTF-8.
    #[serde(default, deserialize_with = "deserialize_null_as_default")]
    #[schema(value_type = Option<String>)]
    pub body: String,
    pub data: Option<AppData>,
}

impl CreateNoteRequest {
    pub(crate) fn validate(&self, is_admin: bool) -> Result<()> {
        reject_if(is_admin && self.author.is_none(), "An admin's note needs an `author`.")?;
        reject_if(
            is_blank(&self.body, self.data.as_ref()),
            "A note needs a `body` or a `data` that is not blank.",
        )
    }
}

impl SizeLimits for CreateNoteRequest {
    fn check_size_limits(&self) -> Result<()> {
        check_body_size(&self.body, "body")?;
        AppData::check_size_limits(self.data.as_ref(), "data")
    }
}

/// Requires `message_id` or `seq`.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = Retraction)]
pub struct RetractMessageRequest {
    /// The `seq` of a message, a notice or a note.
    pub seq: Option<Seq>,
    /// Its `id`, which unlike a `seq` stays correct after Redis is restored.
    pub message_id: Option<IdempotencyKey>,
    /// Also returns the round that the message spent. For its author while the consultation is
    /// open, and for an admin at any time.
    pub void_round: Option<bool>,
}

impl RetractMessageRequest {
    pub(crate) fn validate(&self) -> Result<()> {
        reject_if(
            self.seq.is_some() == self.message_id.is_some(),
            "Specify exactly one of `message_id` and `seq`.",
        )
    }
}

impl SizeLimits for RetractMessageRequest {}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = Reading)]
pub struct MarkReadRequest {
    /// The `seq` of the last event that the caller has seen.
    pub up_to: WholeNumber,
}

impl SizeLimits for MarkReadRequest {}

fn deserialize_messages<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Vec<NewMessage>, D::Error> {
    let messages = deserialize_objects(deserializer)?;
    if messages.is_empty() {
        return Err(de::Error::custom("expected at least one message"));
    }
    Ok(messages)
}

pub(super) fn deserialize_null_as_default<
    'de,
    D: Deserializer<'de>,
    T: Deserialize<'de> + Default,
>(
    deserializer: D,
) -> Result<T, D::Error> {
    Option::deserialize(deserializer).map(Option::unwrap_or_default)
}

pub(super) fn check_file_count(file_count: usize, field: impl Display) -> Result<()> {
    let limit = format_args!("{MAX_FILES_PER_MESSAGE} files");
    check_limit(file_count > MAX_FILES_PER_MESSAGE, field, limit)
}

pub(super) fn check_body_size(body: &str, field: impl Display) -> Result<()> {
    let limit = format_args!("32 KiB ({MAX_BODY_BYTES} bytes) of UTF-8");
    check_limit(body.len() > MAX_BODY_BYTES, field, limit)
}

/// Whether the recipient would see nothing. A blank answer must not spend a round.
fn is_blank(body: &str, data: Option<&AppData>) -> bool {
    // Unicode classifies this as a symbol, but it has no dots and is often used as a space.
    const BRAILLE_PATTERN_BLANK: char = '\u{2800}';
    let is_invisible = |c: char| {
        c.is_whitespace()
            || c.is_control()
            || c == BRAILLE_PATTERN_BLANK
            || CodePointSetData::new::<DefaultIgnorableCodePoint>().contains(c)
    };
    body.chars().all(is_invisible) && data.is_none_or(|data| data.as_str() == "{}")
}
