//! Turns imported conversations into events, and inserts them in one transaction.

use std::collections::HashMap;

use chat_rounds_shared::{
    Error,
    digest::compute_digest,
    model::{
        AppData, Attachment, CloseReason, ContentFields, Event, EventKind, ImportedConversation,
        ImportedMessage, MessageContent, ParticipantRole, Time,
    },
    service::archive::ArchiveSession,
};
use serde_json::{Value, json};
use tokio::time::timeout;
use tokio_postgres::{Transaction, types::Type};

use crate::{
    ArchiveError, ArchivePool,
    connection::{SET_TRANSACTION_LIMITS, TRANSACTION_TIMEOUT},
    writer::Rows,
};

/// The rows are sent when they reach this size, which bounds the memory for a large conversation.
const FLUSH_BYTES: usize = 1024 * 1024;

/// A valid conversation whose files are all uploaded.
pub struct ReadyConversation<'a> {
    pub conversation: &'a ImportedConversation,
    /// By the SHA-256 of the content.
    pub object_keys: HashMap<[u8; 32], String>,
}

/// Fails with 503, and inserts nothing, if a concurrent request has imported one of the ids or the
/// sweep has discarded a staged object. A retry then finds out which.
pub async fn insert_conversations(
    session: &ArchiveSession<'_>,
    conversations: &[ReadyConversation<'_>],
) -> Result<(), ArchiveError> {
    if conversations.is_empty() {
        return Ok(());
    }
    let context = session.context();
    let (tenant, actor) = (context.tenant(), context.get_actor());
    let mut connection = ArchivePool::from_session(session).acquire().await?;
    timeout(TRANSACTION_TIMEOUT, async {
        let transaction = connection.transaction().await?;
        transaction.batch_execute(SET_TRANSACTION_LIMITS).await?;
        insert_conversation_rows(&transaction, tenant, conversations).await?;
        let mut rows = Rows::new(tenant);
        for ready in conversations {
            let incarnation = derive_incarnation(ready.conversation);
            for seq in 1..=ready.get_last_seq() {
                ready.add_event(&mut rows, seq, incarnation, actor);
                if rows.iter().map(|(_, json)| json.len()).sum::<usize>() >= FLUSH_BYTES {
                    write_rows(&transaction, std::mem::replace(&mut rows, Rows::new(tenant)))
                        .await?;
                }
            }
        }
        write_rows(&transaction, rows).await?;
        Ok::<_, ArchiveError>(transaction.commit().await?)
    })
    .await??;
    connection.release();
    Ok(())
}

async fn insert_conversation_rows(
    transaction: &Transaction<'_>,
    tenant: &str,
    conversations: &[ReadyConversation<'_>],
) -> Result<(), ArchiveError> {
    let input =
        Value::from_iter(conversations.iter().map(ReadyConversation::build_row)).to_string();
    let sql = include_str!("sql/insert_conversations.sql");
    let counts =
        transaction.query_typed(sql, &[(&tenant, Type::TEXT), (&input, Type::TEXT)]).await?;
    let object_count: usize = conversations.iter().map(|ready| ready.object_keys.len()).sum();
    let actual_counts =
        ["conversation_count", "object_count"].map(|name| counts[0].get::<_, i64>(name));
    if actual_counts != [conversations.len() as i64, object_count as i64] {
        let detail = "The data changed during this request. Retry it.";
        return Err(Error::unavailable(detail, "a concurrent import or erasure").into());
    }
    Ok(())
}

async fn write_rows(transaction: &Transaction<'_>, rows: Rows) -> Result<(), ArchiveError> {
    let statements: Vec<_> = rows.iter().collect();
    for (statement, json_rows) in statements {
        transaction
            .query_typed(statement.get_sql(), &[(&format!("[{json_rows}]"), Type::TEXT)])
            .await?;
    }
    Ok(())
}

/// Has 48 bits and is not 0, like the random incarnations in Redis.
fn derive_incarnation(conversation: &ImportedConversation) -> u64 {
    let digest = compute_digest(&[b"import", conversation.id.as_bytes()]);
    (u64::from_be_bytes(digest) >> 16).max(1)
}

impl ReadyConversation<'_> {
    /// The events are `opened`, one for each message, and `closed`.
    fn get_last_seq(&self) -> u32 {
        self.conversation.messages.len() as u32 + 2
    }

    fn build_row(&self) -> Value {
        let conversation = self.conversation;
        json!({
            "id": conversation.id, "incarnation": derive_incarnation(conversation),
            "digest": hex::encode(conversation.digest),
            "asker": conversation.asker, "responder": conversation.responder,
            "metadata_text": conversation.metadata.as_ref().map(AppData::as_str),
            "last_seq": self.get_last_seq(),
            "opened_at": conversation.opened_at, "closed_at": conversation.closed_at,
            "object_keys": self.object_keys.values().collect::<Vec<_>>(),
        })
    }

    fn add_event(&self, rows: &mut Rows, seq: u32, incarnation: u64, actor: Option<&str>) {
        let conversation = self.conversation;
        let message = conversation.messages.get((seq as usize).wrapping_sub(2));
        let file_ids =
            message.map(|message| self.derive_file_ids(seq, message)).unwrap_or_default();
        let (at, from, kind) = match message {
            Some(message) => self.convert_message(message, &file_ids),
            None if seq == 1 => (conversation.opened_at, None, self.build_opened()),
            None => (conversation.closed_at, None, self.build_closed()),
        };
        let event = Event {
            conversation: &conversation.id,
            seq,
            kind,
            at,
            from,
            rounds_left: None,
            // Only a direct conversation has no deadline.
            expires_at: Some(conversation.closed_at),
            reply_invited: false,
            spent_round: false,
            actor,
        };
        rows.add_event(event, incarnation);
    }

    fn derive_file_ids(&self, seq: u32, message: &ImportedMessage) -> Vec<String> {
        let derive_id = |index: usize| {
            let parts = [&self.conversation.digest[..], &seq.to_be_bytes(), &[index as u8]];
            hex::encode(compute_digest::<16>(&parts))
        };
        (0..message.files.len()).map(derive_id).collect()
    }

    /// Returns the event's `at`, `from` and kind.
    fn convert_message<'a>(
        &'a self,
        message: &'a ImportedMessage,
        file_ids: &'a [String],
    ) -> (Time, Option<&'a str>, EventKind<'a>) {
        let files = message.files.iter().zip(file_ids).map(|(file, file_id)| Attachment {
            file: file_id,
            name: &file.name,
            content_type: &file.content_type,
            size: file.size,
            object_key: &self.object_keys[&file.sha256],
        });
        let data = message.data.as_ref().map(AppData::as_raw_value);
        let visible = ContentFields { body: &message.body, data, files: files.collect() };
        let content = MessageContent { visible, retracted: false, original: None };
        let ImportedConversation { asker, responder, .. } = self.conversation;
        let (id, from) = (&*message.id, &*message.from);
        let to = match &message.from {
            sender if sender == asker => responder,
            sender if sender == responder => asker,
            _ => return (message.at, None, EventKind::Notice { id, author: from, content }),
        };
        let kind = EventKind::Message {
            to: Some(to),
            id,
            r#type: "text",
            content,
            free: false,
            replaces: None,
        };
        (message.at, Some(from), kind)
    }

    fn build_opened(&self) -> EventKind<'_> {
        let ImportedConversation { asker, responder, metadata, .. } = self.conversation;
        let metadata = metadata.as_ref().map(AppData::as_raw_value);
        EventKind::Opened { asker: Some(asker), responder: Some(responder), queue: None, metadata }
    }

    /// No round counts as spent, because the other vendor's conversation had none.
    fn build_closed(&self) -> EventKind<'_> {
        let ImportedConversation { asker, responder, messages, .. } = self.conversation;
        let waiting_on = messages.iter().rev().find_map(|message| match &message.from {
            sender if sender == asker => Some(ParticipantRole::Responder),
            sender => (sender == responder).then_some(ParticipantRole::Asker),
        });
        EventKind::Closed {
            reason: CloseReason::Ended,
            answered: false,
            rounds_used: 0,
            waiting_on,
        }
    }
}
