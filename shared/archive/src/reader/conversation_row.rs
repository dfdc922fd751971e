//! Converts a row of `conversations` to a conversation's stored state.

use chat_rounds_schema::{
    constants::{CLOSE_REASON_ENDED, CLOSE_REASON_EXPIRED, CLOSE_REASON_UNANSWERED},
    layout::Layout,
    records::ConversationState,
};
use chat_rounds_shared::{Error, Result, db::archive::ArchivedConversation, model::EntryId};
use tokio_postgres::{Row, types::Json};

use super::{
    columns::{get_integer, get_time},
    event_row::encode_event,
    replay::{EventSummary, replay_events},
};

/// `row` has the columns that `sql/select_conversations.sql` returns.
pub fn decode_conversation(row: &Row) -> Result<ArchivedConversation> {
    let get_text = |column| row.get::<_, Option<&str>>(column);
    let get_id = |column| get_text(column).unwrap_or_default().to_owned();
    let base_state = match row.get::<_, Option<&[u8]>>("state") {
        Some(packed) => ConversationState::unpack(packed)
            .ok_or_else(|| Error::decode("malformed `state` column"))?,
        None => {
            let events: Option<Json<Vec<EventSummary>>> =
                row.try_get("event_summaries").map_err(Error::decode)?;
            replay_events(&events.map(|json| json.0).unwrap_or_default(), get_text("asker"))
        }
    };
    // An erasure in the archive changes these columns and not `state`, so they take precedence.
    let state = ConversationState {
        incarnation: get_integer(row, "incarnation"),
        asker: get_id("asker"),
        responder: get_id("responder"),
        queue: get_id("queue"),
        rounds: row.get::<_, Option<i32>>("rounds").unwrap_or(-1),
        rounds_used: row.get::<_, i32>("rounds_used").cast_unsigned(),
        last_seq: get_integer(row, "last_seq"),
        last_message_seq: get_integer(row, "seq"),
        erased_seq: base_state.erased_seq.max(get_integer(row, "erased_seq")),
        opened_at: get_time(row, "opened_at"),
        updated_at: get_time(row, "updated_at"),
        expires_at: get_time(row, "conversation_expires_at"),
        answered_at: get_time(row, "answered_at"),
        closed_at: get_time(row, "closed_at"),
        close_reason: match get_text("close_reason") {
            None => 0,
            Some("expired") => CLOSE_REASON_EXPIRED,
            Some("unanswered") => CLOSE_REASON_UNANSWERED,
            Some(_) => CLOSE_REASON_ENDED,
        },
        open_digest: row
            .get::<_, Option<&[u8]>>("open_digest")
            .and_then(|digest| digest.try_into().ok())
            .unwrap_or_default(),
        ..base_state
    };
    let [milliseconds, sequence] =
        ["first_entry_ms", "first_entry_sequence"].map(|column| get_integer(row, column));
    Ok(ArchivedConversation {
        id: get_id("conversation_id"),
        metadata: get_text("metadata").map(Into::into),
        last_message: if state.last_message_seq > 0 { encode_event(row)? } else { None },
        state,
        first_entry_id: EntryId(milliseconds, sequence),
        pending_erased_event: None,
    })
}
