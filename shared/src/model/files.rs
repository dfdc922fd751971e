//! Upload requests, presigned URLs and the attachments of a message.

use std::{collections::BTreeMap, fmt::Display};

use serde::{Deserialize, Deserializer, Serialize, de};
use utoipa::ToSchema;

use super::{
    IdempotencyKey, Limit, SizeLimits, Time, UserId, ids::is_alphanumeric_or,
    validation::check_limit,
};
use crate::Result;

pub const MAX_FILE_BYTES: u32 = 25 * 1024 * 1024;
const MAX_NAME_CHARACTERS: usize = 255;
const MAX_CONTENT_TYPE_BYTES: usize = 255;

/// Describes a file that is about to be uploaded.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = Announcement)]
pub struct CreateUploadRequest {
    /// The idempotency key, chosen by the sender.
    pub id: IdempotencyKey,
    /// The participant on whose behalf an admin uploads.
    pub from: Option<UserId>,
    /// Any text without NUL.
    #[serde(deserialize_with = "deserialize_name")]
    #[schema(min_length = 1, max_length = 255, pattern = r"^[^\x00]+$")]
    pub name: String,
    /// A media type, such as `image/jpeg`. Parameters are dropped, and an empty string means
    /// `application/octet-stream`.
    #[serde(deserialize_with = "deserialize_content_type")]
    #[schema(
        max_length = 255,
        pattern = r"^([A-Za-z0-9!#$&^_.+-]+/[A-Za-z0-9!#$&^_.+-]+(;.*)?)?$"
    )]
    pub content_type: String,
    /// In bytes, up to 25 MiB.
    #[serde(deserialize_with = "deserialize_size")]
    #[schema(minimum = 1, maximum = 26_214_400)]
    pub size: u32,
    /// The SHA-256 of the file, in hex.
    #[serde(deserialize_with = "deserialize_sha256")]
    #[schema(value_type = String, pattern = "^[0-9A-Fa-f]{64}$")]
    pub sha256: [u8; 32],
}

impl SizeLimits for CreateUploadRequest {
    fn check_size_limits(&self) -> Result<()> {
        check_file_size(self.size, "size")
    }
}

pub(super) fn check_file_size(size: u32, field: impl Display) -> Result<()> {
    check_limit(size > MAX_FILE_BYTES, field, format_args!("25 MiB ({MAX_FILE_BYTES} bytes)"))
}

#[derive(Serialize, ToSchema)]
#[schema(as = Announced)]
pub struct CreateUploadResponse {
    /// The id to list in a message's `files` after the upload.
    pub file: String,
    pub upload: PresignedUpload,
}

/// PUT the file to `url` within 15 minutes, with these `headers` and no token.
#[derive(Serialize, Deserialize, ToSchema)]
#[schema(as = UploadAddress)]
pub struct PresignedUpload {
    pub url: String,
    pub headers: BTreeMap<String, String>,
}

/// GET the file from `url`, with no token. The URL expires, so request a new one for each download.
#[derive(Serialize, ToSchema)]
#[schema(as = Download)]
pub struct PresignedDownload {
    pub url: String,
    pub expires_at: Time,
}

/// A file that is attached to a message.
#[derive(Serialize, ToSchema)]
pub struct Attachment<'a> {
    pub file: &'a str,
    /// Untrusted input from the sender. Display it as text, and never use it as a path.
    pub name: &'a str,
    /// As declared by the sender.
    pub content_type: &'a str,
    pub size: u32,
    /// The key in the bucket. It is archived, but never sent to clients.
    #[serde(skip)]
    pub object_key: &'a str,
}

pub(super) fn deserialize_name<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<String, D::Error> {
    let name = String::deserialize(deserializer)?;
    if !(1..=MAX_NAME_CHARACTERS).contains(&name.chars().count()) || name.contains('\0') {
        let message = format_args!("expected 1 to {MAX_NAME_CHARACTERS} characters without NUL");
        return Err(de::Error::custom(message));
    }
    Ok(name)
}

pub(super) fn deserialize_content_type<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<String, D::Error> {
    normalize_content_type(&String::deserialize(deserializer)?)
        .ok_or_else(|| de::Error::custom("expected a media type, such as image/jpeg"))
}

/// Returns the lowercase `type/subtype` without parameters, or `None` if `text` is no media type.
fn normalize_content_type(text: &str) -> Option<String> {
    let is_token = |token: &str| !token.is_empty() && is_alphanumeric_or(token, b"!#$&^_.+-");
    match text.to_ascii_lowercase().split(';').next().unwrap_or_default().trim() {
        // Browsers report an empty type for an unknown file extension.
        "" => Some("application/octet-stream".into()),
        // Not a registered type, but many phones and libraries send it.
        "image/jpg" => Some("image/jpeg".into()),
        media_type => {
            let (main_type, subtype) = media_type.split_once('/')?;
            let is_valid = media_type.len() <= MAX_CONTENT_TYPE_BYTES
                && is_token(main_type)
                && is_token(subtype);
            is_valid.then(|| media_type.into())
        }
    }
}

/// Saturates, so that [`SizeLimits`] reports any excessive size as 413.
pub(super) fn deserialize_size<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<u32, D::Error> {
    let Limit(size) = Limit::deserialize(deserializer)?;
    Ok(u32::try_from(size).unwrap_or(u32::MAX))
}

pub(super) fn deserialize_sha256<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<[u8; 32], D::Error> {
    let hash = hex::FromHex::from_hex(String::deserialize(deserializer)?.trim());
    hash.map_err(|_| de::Error::custom("expected 64 hex digits"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn content_type_is_normalized() {
        for (text, expected) in [
            ("Text/Plain ; charset=utf-8", Some("text/plain")),
            ("image/JPG", Some("image/jpeg")),
            ("", Some("application/octet-stream")),
            ("text", None),
            ("text/", None),
            ("text/html\r\nx: y", None),
        ] {
            assert_eq!(normalize_content_type(text).as_deref(), expected, "{text:?}");
        }
    }
}
