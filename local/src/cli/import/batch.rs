//! Groups the lines of an import file into batches that each fit one request.

use std::{
    io::{self, Read},
    path::Path,
};

use chat_rounds_shared::model::{MAX_CONVERSATIONS_PER_IMPORT, MAX_FILES_PER_IMPORT};

use super::{
    lines::read_lines,
    parse::{ParsedLine, parse_line},
};

/// For the JSON of a request's conversations or messages. With the other fields, it fits the API's
/// 256 KiB.
pub const MAX_PAYLOAD_BYTES: usize = 240 * 1024;

/// Consecutive lines. A conversation above [`MAX_PAYLOAD_BYTES`] is the only one in its batch.
#[derive(Default)]
pub struct Batch {
    pub conversations: Vec<ParsedLine>,
    /// Line numbers with their errors.
    pub invalid_lines: Vec<(u64, String)>,
    json_bytes: usize,
    file_count: usize,
}

impl Batch {
    fn is_full(&self) -> bool {
        self.conversations.len() + self.invalid_lines.len() == MAX_CONVERSATIONS_PER_IMPORT
            || self.json_bytes >= MAX_PAYLOAD_BYTES
    }

    fn can_add(&self, line: &ParsedLine) -> bool {
        let has_same_id = |other: &ParsedLine| other.conversation.id == line.conversation.id;
        let is_within_limits = self.json_bytes + line.json_bytes <= MAX_PAYLOAD_BYTES
            && self.file_count + line.conversation.files().count() <= MAX_FILES_PER_IMPORT;
        self.conversations.is_empty()
            || is_within_limits && !self.conversations.iter().any(has_same_id)
    }

    fn add_conversation(&mut self, line: ParsedLine) {
        self.json_bytes += line.json_bytes;
        self.file_count += line.conversation.files().count();
        self.conversations.push(line);
    }
}

/// Passes each batch to `send_batch`, and stops early if that returns false.
pub fn read_batches(
    input: impl Read,
    directory: &Path,
    mut send_batch: impl FnMut(Batch) -> bool,
) -> io::Result<()> {
    let mut batch = Batch::default();
    for (line_number, bytes) in (1..).zip(read_lines(input)) {
        // A separate statement, so that the line's bytes are freed before `send_batch` blocks.
        let parsed_line = parse_line(line_number, &bytes?, directory);
        match parsed_line {
            Ok(Some(line)) => {
                if !batch.can_add(&line) && !send_batch(std::mem::take(&mut batch)) {
                    return Ok(());
                }
                batch.add_conversation(line);
            }
            Ok(None) => {}
            Err(error) => batch.invalid_lines.push((line_number, error)),
        }
        if batch.is_full() && !send_batch(std::mem::take(&mut batch)) {
            return Ok(());
        }
    }
    // Sent even if it is empty, so that an empty file also checks the URL and the token.
    send_batch(batch);
    Ok(())
}
