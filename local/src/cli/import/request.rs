//! The bodies of the import routes, borrowed from a parsed conversation.

use chat_rounds_shared::model::{AppData, ImportedConversation, ImportedMessage, Time};
use serde::Serialize;

use super::batch::MAX_PAYLOAD_BYTES;

#[derive(Serialize)]
pub struct ImportBody<'a> {
    pub dry_run: bool,
    pub conversations: Vec<&'a ConversationSlice<'a>>,
}

/// An [`ImportedConversation`] with some or all of its messages.
#[derive(Serialize)]
pub struct ConversationSlice<'a> {
    id: &'a str,
    digest: String,
    asker: &'a str,
    responder: &'a str,
    metadata: Option<&'a AppData>,
    opened_at: Time,
    closed_at: Time,
    part_count: usize,
    messages: &'a [ImportedMessage],
}

impl<'a> ConversationSlice<'a> {
    pub fn new(
        conversation: &'a ImportedConversation,
        part_count: usize,
        messages: &'a [ImportedMessage],
    ) -> Self {
        Self {
            id: &conversation.id,
            digest: hex::encode(conversation.digest),
            asker: &conversation.asker,
            responder: &conversation.responder,
            metadata: conversation.metadata.as_ref(),
            opened_at: conversation.opened_at,
            closed_at: conversation.closed_at,
            part_count,
            messages,
        }
    }
}

#[derive(Serialize)]
pub struct PartBody<'a> {
    pub conversation: &'a str,
    pub digest: String,
    pub asker: &'a str,
    pub index: usize,
    pub messages: &'a [ImportedMessage],
}

/// Splits `messages` into parts whose JSON fits [`MAX_PAYLOAD_BYTES`].
pub fn split_messages(messages: &[ImportedMessage]) -> Vec<&[ImportedMessage]> {
    let (mut parts, mut start, mut part_bytes) = (Vec::new(), 0, 0);
    for (index, message) in messages.iter().enumerate() {
        let message_bytes = serde_json::to_vec(message).expect("the keys are strings").len() + 1;
        if part_bytes + message_bytes > MAX_PAYLOAD_BYTES && index > start {
            parts.push(&messages[start..index]);
            (start, part_bytes) = (index, 0);
        }
        part_bytes += message_bytes;
    }
    parts.push(&messages[start..]);
    parts
}
