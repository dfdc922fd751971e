//! Parses and validates one line of an import file. `docs/migrating.md` describes the format.

use std::{
    collections::HashMap,
    fs::File,
    io::{self, Read},
    path::{Path, PathBuf},
};

use aws_lc_rs::digest::{Context, SHA256};
use chat_rounds_shared::{
    http::parse_json_object,
    model::{
        AppData, ConversationId, IdempotencyKey, ImportedConversation, ImportedFile,
        ImportedMessage, JsonObject, MAX_FILE_BYTES, PreciseTime, UserId,
    },
};
use serde::Deserialize;
use serde_json::json;

use super::lines::MAX_LINE_BYTES;

/// The path of each attachment, by its SHA-256.
type FilePaths = HashMap<[u8; 32], PathBuf>;

/// A valid line.
pub struct ParsedLine {
    pub line_number: u64,
    pub conversation: ImportedConversation,
    pub file_paths: FilePaths,
    /// The length of `conversation` as JSON.
    pub json_bytes: usize,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct SourceConversation {
    id: ConversationId,
    asker: UserId,
    responder: UserId,
    metadata: Option<AppData>,
    opened_at: Option<PreciseTime>,
    closed_at: Option<PreciseTime>,
    messages: Vec<JsonObject<SourceMessage>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct SourceMessage {
    id: IdempotencyKey,
    from: UserId,
    at: PreciseTime,
    body: Option<String>,
    data: Option<AppData>,
    files: Option<Vec<JsonObject<SourceFile>>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct SourceFile {
    path: PathBuf,
    name: Option<String>,
    content_type: Option<String>,
}

/// Returns `None` for a blank line. `directory` is the canonical directory of the import file.
pub fn parse_line(
    line_number: u64,
    bytes: &[u8],
    directory: &Path,
) -> Result<Option<ParsedLine>, String> {
    if bytes.len() > MAX_LINE_BYTES {
        return Err("The line is longer than 8 MiB, the limit for one conversation.".into());
    }
    let text = str::from_utf8(bytes).map_err(|error| {
        format!("The file must be UTF-8, and byte {} of the line is not.", error.valid_up_to())
    })?;
    // Concatenated files can have a byte order mark at the start of any line.
    let json = text.trim_start_matches('\u{feff}').trim();
    if json.is_empty() {
        return Ok(None);
    }
    let source = parse_json_object(json, "The line").map_err(|error| error.to_string())?;
    let mut file_paths = FilePaths::new();
    let mut conversation = convert_conversation(source, directory, &mut file_paths)?;

    conversation.digest = conversation.compute_content_digest();
    let json_bytes = serde_json::to_vec(&conversation).expect("the keys are strings").len();
    Ok(Some(ParsedLine { line_number, conversation, file_paths, json_bytes }))
}

fn convert_conversation(
    source: SourceConversation,
    directory: &Path,
    file_paths: &mut FilePaths,
) -> Result<ImportedConversation, String> {
    let times: Vec<_> = source.messages.iter().map(|JsonObject(message)| message.at).collect();
    let opened_at = source.opened_at.or(times.iter().copied().min()).or(source.closed_at);
    let closed_at = source.closed_at.or(times.iter().copied().max().max(opened_at));
    let (Some(opened_at), Some(closed_at)) = (opened_at, closed_at) else {
        return Err("`opened_at` is required if `messages` is empty.".into());
    };
    let mut messages = Vec::with_capacity(times.len());
    for (index, JsonObject(message)) in source.messages.into_iter().enumerate() {
        let mut files = Vec::new();
        for (file_index, JsonObject(file)) in message.files.into_iter().flatten().enumerate() {
            let (file, path) = inspect_file(&file, directory)
                .map_err(|error| format!("`messages[{index}].files[{file_index}]`: {error}."))?;
            file_paths.insert(file.sha256, path);
            files.push(file);
        }
        let SourceMessage { id, from, at, body, data, .. } = message;
        let (at, body) = (at.into(), body.unwrap_or_default());
        messages.push(ImportedMessage { id, from, at, body, data, files });
    }
    let mut conversation = ImportedConversation {
        id: source.id,
        digest: [0; 32],
        asker: source.asker,
        responder: source.responder,
        metadata: source.metadata,
        opened_at: opened_at.into(),
        closed_at: closed_at.into(),
        part_count: None,
        messages,
    };
    // Validated before sorting, so that an index in an error refers to the line as it is written.
    conversation.validate_content().map_err(|error| error.to_string())?;

    // The sort is stable, so messages with equal times keep their order.
    let mut timed_messages: Vec<_> = times.into_iter().zip(conversation.messages).collect();
    timed_messages.sort_by_key(|(time, _)| *time);
    conversation.messages = timed_messages.into_iter().map(|(_, message)| message).collect();
    Ok(conversation)
}

fn inspect_file(source: &SourceFile, directory: &Path) -> Result<(ImportedFile, PathBuf), String> {
    let source_path = &source.path;
    let read_error = |error| format!("cannot read `path` {source_path:?}: {error}");
    // Resolves `..` and symbolic links, so that no line can upload a file from elsewhere.
    let path = directory.join(source_path).canonicalize().map_err(read_error)?;
    if !path.starts_with(directory) || !path.is_file() {
        return Err(format!(
            "`path` {source_path:?} must be a file in the import file's directory"
        ));
    }
    // One byte past the limit suffices to reject a file that is too large.
    let content = File::open(&path).map_err(read_error)?.take(u64::from(MAX_FILE_BYTES) + 1);
    let (sha256, size) = compute_sha256(content).map_err(read_error)?;
    if size == 0 {
        return Err(format!("`path` {source_path:?} is an empty file"));
    }
    let default_name = source_path.file_name().unwrap_or_default().to_string_lossy();
    let default_type = mime_guess::from_path(source_path).first_raw().unwrap_or_default();
    let fields = json!({
        "name": source.name.as_deref().unwrap_or(&default_name),
        "content_type": source.content_type.as_deref().unwrap_or(default_type),
        "size": size,
        "sha256": hex::encode(sha256),
    });
    // Deserializing applies the API's rules for `name` and `content_type`.
    let file = parse_json_object(&fields.to_string(), "The file")
        .map_err(|error| error.to_string().trim_end_matches('.').to_owned())?;
    Ok((file, path))
}

/// Returns the digest and the length of `content`.
fn compute_sha256(mut content: impl Read) -> io::Result<([u8; 32], usize)> {
    let (mut hasher, mut buffer, mut length) = (Context::new(&SHA256), [0; 16 * 1024], 0);
    while let count @ 1.. = content.read(&mut buffer)? {
        hasher.update(&buffer[..count]);
        length += count;
    }
    Ok((hasher.finish().as_ref().try_into().expect("a SHA-256 has 32 bytes"), length))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse_messages(messages: &str) -> ImportedConversation {
        let line = format!(r#"{{"id":1, "asker":"p", "responder":"d", "messages":[{messages}]}}"#);
        parse_line(1, line.as_bytes(), Path::new("/")).unwrap().unwrap().conversation
    }

    /// The conversations of earlier runs are recognized by this digest, so it must never change.
    #[test]
    fn digest_is_stable_and_independent_of_formatting() {
        for message in [
            r#"{"id": "7", "from": "p", "at": "2024-03-01T08:00:00Z", "body": "é",
                "data": {"a": 1, "b": 2}}"#,
            r#"{"body":"\u00e9","at":"2024-03-01T16:00:00.0+08:00","from":"p","id":7,"files":[],
                "data":{"b":2,"a":1}}"#,
        ] {
            assert_eq!(
                hex::encode(parse_messages(message).digest),
                "ad3f6b0828b329a25c83ca865c5f963994cf3a3b681baf4e995fdbe3d1ff8b8d"
            );
        }
    }

    #[test]
    fn messages_are_sorted_by_precise_time_and_ties_keep_their_order() {
        let messages =
            [("c", "01"), ("d", "01"), ("b", "00.0002"), ("a", "00.0001")].map(|(id, second)| {
                format!(r#"{{"id":"{id}","from":"p","at":"2024-03-01T08:00:{second}Z"}}"#)
            });
        let conversation = parse_messages(&messages.join(","));
        let ids: Vec<_> = conversation.messages.iter().map(|message| &*message.id).collect();
        assert_eq!(ids, ["a", "b", "c", "d"]);
        assert_eq!(conversation.closed_at.0 - conversation.opened_at.0, 1000);
    }
}
