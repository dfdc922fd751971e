//! The requests that import finished conversations into the archive, and their response. The
//! `chat-rounds import` command builds and validates these same types.

use std::collections::HashSet;

use serde::{Deserialize, Serialize, Serializer};
use utoipa::ToSchema;

use super::{
    AppData, ConversationId, Count, IdempotencyKey, PresignedUpload, SizeLimits, Time, UserId,
    files::{
        check_file_size, deserialize_content_type, deserialize_name, deserialize_sha256,
        deserialize_size,
    },
    json::deserialize_objects,
    messages::{check_body_size, check_file_count, deserialize_null_as_default},
    validation::{check_limit, reject_if},
};
use crate::{Code, Error, Result, digest::compute_digest};

pub const MAX_CONVERSATIONS_PER_IMPORT: usize = 100;
/// For one request and for one conversation, since the server checks that each file is uploaded.
pub const MAX_FILES_PER_IMPORT: usize = 500;
const MAX_MESSAGES_PER_CONVERSATION: usize = 10_000;
const MAX_PART_INDEX: u64 = 99;

pub const IMPORT_ID_IN_USE: &str = "`id` is already in use for a different conversation.";

/// A batch of finished conversations. Each is imported whole or not at all, independently of the
/// others.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ImportRequest {
    /// Reports what would happen, and writes nothing.
    pub dry_run: Option<bool>,
    #[serde(deserialize_with = "deserialize_objects")]
    #[schema(max_items = 100)]
    pub conversations: Vec<ImportedConversation>,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ImportedConversation {
    pub id: ConversationId,
    /// The idempotency key: a SHA-256 of the conversation's content, in hex. An `id` that was
    /// imported with the same `digest` is already present, and one with another is rejected.
    #[serde(serialize_with = "serialize_sha256", deserialize_with = "deserialize_sha256")]
    #[schema(value_type = String, pattern = "^[0-9A-Fa-f]{64}$")]
    pub digest: [u8; 32],
    pub asker: UserId,
    pub responder: UserId,
    pub metadata: Option<AppData>,
    pub opened_at: Time,
    pub closed_at: Time,
    /// The number of staged parts, whose messages precede `messages`. A conversation with parts
    /// must be the only one in its request.
    pub part_count: Option<Count>,
    /// In order of `at`.
    #[serde(deserialize_with = "deserialize_objects")]
    pub messages: Vec<ImportedMessage>,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ImportedMessage {
    pub id: IdempotencyKey,
    /// A message from anyone but the asker and the responder becomes a notice by this author.
    pub from: UserId,
    pub at: Time,
    /// At most 32 KiB of UTF-8.
    #[serde(default, deserialize_with = "deserialize_null_as_default")]
    #[schema(value_type = Option<String>)]
    pub body: String,
    pub data: Option<AppData>,
    #[serde(default, deserialize_with = "deserialize_objects")]
    #[schema(max_items = 10)]
    pub files: Vec<ImportedFile>,
}

/// The fields have the same rules as in an upload request.
#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ImportedFile {
    #[serde(deserialize_with = "deserialize_name")]
    #[schema(min_length = 1, max_length = 255, pattern = r"^[^\x00]+$")]
    pub name: String,
    #[serde(deserialize_with = "deserialize_content_type")]
    #[schema(
        max_length = 255,
        pattern = r"^([A-Za-z0-9!#$&^_.+-]+/[A-Za-z0-9!#$&^_.+-]+(;.*)?)?$"
    )]
    pub content_type: String,
    #[serde(deserialize_with = "deserialize_size")]
    #[schema(minimum = 1, maximum = 26_214_400)]
    pub size: u32,
    #[serde(serialize_with = "serialize_sha256", deserialize_with = "deserialize_sha256")]
    #[schema(value_type = String, pattern = "^[0-9A-Fa-f]{64}$")]
    pub sha256: [u8; 32],
}

/// Some consecutive messages of a conversation that does not fit in one request.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ImportPartRequest {
    pub conversation: ConversationId,
    /// The conversation's `digest`.
    #[serde(deserialize_with = "deserialize_sha256")]
    #[schema(value_type = String, pattern = "^[0-9A-Fa-f]{64}$")]
    pub digest: [u8; 32],
    /// The conversation's `asker`, whose erasure also deletes this part.
    pub asker: UserId,
    /// The part's position, from 0 to 99.
    pub index: Count,
    #[serde(deserialize_with = "deserialize_objects")]
    pub messages: Vec<ImportedMessage>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct ImportResponse {
    /// One for each conversation, in the request's order.
    pub results: Vec<ImportResult>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct ImportResult {
    pub status: ImportStatus,
    /// With `rejected`: the reason.
    #[schema(required)]
    pub detail: Option<String>,
    /// With `uploads_required`: the files to upload before sending the conversation again.
    pub uploads: Vec<ImportUpload>,
}

/// In a dry run, `imported` means that it would be imported. A conversation that is
/// `already_present` may have been erased since its import.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum ImportStatus {
    Imported,
    AlreadyPresent,
    Rejected,
    UploadsRequired,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct ImportUpload {
    /// The `sha256` of the file to upload.
    pub sha256: String,
    pub upload: PresignedUpload,
}

impl ImportResult {
    pub fn new(status: ImportStatus) -> Self {
        Self { status, detail: None, uploads: Vec::new() }
    }

    pub fn rejected(detail: impl ToString) -> Self {
        Self { detail: Some(detail.to_string()), ..Self::new(ImportStatus::Rejected) }
    }
}

impl ImportRequest {
    pub fn validate(&self) -> Result<()> {
        let mut ids = HashSet::new();
        reject_if(
            self.conversations.iter().any(|conversation| !ids.insert(&conversation.id)),
            "`conversations` has one `id` twice.",
        )?;
        let has_parts = |conversation: &ImportedConversation| conversation.part_count() > 0;
        reject_if(
            self.conversations.len() > 1 && self.conversations.iter().any(has_parts),
            "A conversation with `part_count` must be the only one in `conversations`.",
        )
    }
}

impl SizeLimits for ImportRequest {
    fn check_size_limits(&self) -> Result<()> {
        check_limit(
            self.conversations.len() > MAX_CONVERSATIONS_PER_IMPORT,
            "conversations",
            format_args!("{MAX_CONVERSATIONS_PER_IMPORT} conversations"),
        )?;
        let file_count = self.conversations.iter().flat_map(ImportedConversation::files).count();
        check_total_file_count(file_count, "conversations")
    }
}

impl ImportedConversation {
    pub fn part_count(&self) -> u64 {
        self.part_count.map_or(0, Into::into)
    }

    pub fn files(&self) -> impl Iterator<Item = &ImportedFile> {
        self.messages.iter().flat_map(|message| &message.files)
    }

    /// Returns the `digest` that `chat-rounds import` sends. The conversations of earlier runs are
    /// recognized by it, so it must never change.
    pub fn compute_content_digest(&self) -> [u8; 32] {
        let metadata = self.metadata.as_ref().map(AppData::to_canonical_json).unwrap_or_default();
        let message_digests: Vec<u8> =
            self.messages.iter().flat_map(ImportedMessage::compute_content_digest).collect();
        compute_digest(&[
            self.id.as_bytes(),
            self.asker.as_bytes(),
            self.responder.as_bytes(),
            metadata.as_bytes(),
            self.opened_at.0.to_be_bytes().as_slice(),
            self.closed_at.0.to_be_bytes().as_slice(),
            message_digests.as_slice(),
        ])
    }

    /// Checks the rules that depend neither on the order of `messages` nor on the current time.
    pub fn validate_content(&self) -> Result<()> {
        reject_if(self.id.is_direct(), "An `id` that starts with `direct:` is reserved.")?;
        reject_if(self.asker == self.responder, "`asker` and `responder` must differ.")?;
        AppData::check_size_limits(self.metadata.as_ref(), "metadata")?;
        check_limit(
            self.messages.len() > MAX_MESSAGES_PER_CONVERSATION,
            "messages",
            format_args!("{MAX_MESSAGES_PER_CONVERSATION} messages"),
        )?;
        check_message_sizes(&self.messages)?;
        check_total_file_count(self.files().count(), "messages")?;
        let mut message_keys = HashSet::new();
        for (index, message) in self.messages.iter().enumerate() {
            let (field, violation) = if message.at < self.opened_at {
                ("at", "is before `opened_at`")
            } else if message.at > self.closed_at {
                ("at", "is after `closed_at`")
            } else if !message_keys.insert((&message.from, &message.id)) {
                ("id", "is the id of another message from the same author")
            } else {
                continue;
            };
            let detail = format!("`messages[{index}].{field}` {violation}.");
            return Err(Error::new(Code::InvalidRequest, detail));
        }
        reject_if(self.closed_at < self.opened_at, "`closed_at` is before `opened_at`.")
    }

    pub fn validate(&self, now: Time) -> Result<()> {
        self.validate_content()?;
        reject_if(
            !self.messages.is_sorted_by_key(|message| message.at),
            "`messages` must be in order of `at`.",
        )?;
        reject_if(
            self.closed_at > now,
            "`closed_at`, or the last message's `at`, is in the future.",
        )
    }
}

impl ImportedMessage {
    fn compute_content_digest(&self) -> [u8; 32] {
        let data = self.data.as_ref().map(AppData::to_canonical_json).unwrap_or_default();
        let digest_file = |file: &ImportedFile| -> [u8; 32] {
            compute_digest(&[
                file.name.as_bytes(),
                file.content_type.as_bytes(),
                file.sha256.as_slice(),
            ])
        };
        let file_digests: Vec<u8> = self.files.iter().flat_map(digest_file).collect();
        compute_digest(&[
            self.id.as_bytes(),
            self.from.as_bytes(),
            self.at.0.to_be_bytes().as_slice(),
            self.body.as_bytes(),
            data.as_bytes(),
            file_digests.as_slice(),
        ])
    }
}

impl SizeLimits for ImportPartRequest {
    fn check_size_limits(&self) -> Result<()> {
        check_limit(self.index.0 > MAX_PART_INDEX, "index", MAX_PART_INDEX)?;
        check_message_sizes(&self.messages)
    }
}

fn serialize_sha256<S: Serializer>(sha256: &[u8; 32], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&hex::encode(sha256))
}

fn check_message_sizes(messages: &[ImportedMessage]) -> Result<()> {
    for (index, message) in messages.iter().enumerate() {
        check_body_size(&message.body, format_args!("messages[{index}].body"))?;
        AppData::check_size_limits(message.data.as_ref(), format_args!("messages[{index}].data"))?;
        check_file_count(message.files.len(), format_args!("messages[{index}].files"))?;
        for (file_index, file) in message.files.iter().enumerate() {
            check_file_size(file.size, format_args!("messages[{index}].files[{file_index}]"))?;
        }
    }
    Ok(())
}

fn check_total_file_count(file_count: usize, field: &str) -> Result<()> {
    let limit = format_args!("{MAX_FILES_PER_IMPORT} files in total");
    check_limit(file_count > MAX_FILES_PER_IMPORT, field, limit)
}
