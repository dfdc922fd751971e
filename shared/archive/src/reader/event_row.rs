//! Converts a row of `events` to a stored event. This is the inverse of `writer/event_columns.rs`.

use chat_rounds_schema::{
    constants::{ASKER, NO_ROLE, RESPONDER},
    records::EventHeader,
};
use chat_rounds_shared::{
    Error, Result,
    db::stored_event::{EventContent, EventPayload, StoredAttachment, StoredEvent},
};
use serde_json::Value;
use tokio_postgres::Row;

use super::columns::{get_integer, get_time};

/// `row` has the columns that `sql/select_events.sql` returns. Returns `None` for a kind that this
/// version does not know.
pub fn encode_event(row: &Row) -> Result<Option<Vec<u8>>> {
    let get_text = |column| row.get::<_, Option<&str>>(column);
    let [details, files] =
        ["details", "files"].map(|column| row.get::<_, Option<Value>>(column).unwrap_or_default());
    let get_number = |field| details[field].as_u64().unwrap_or_default();
    let (id, data) = (get_text("id").unwrap_or_default(), get_text("data"));
    let body = match row.get::<_, Option<&[u8]>>("body_exact") {
        Some(bytes) => str::from_utf8(bytes).map_err(Error::decode)?,
        None => get_text("body").unwrap_or_default(),
    };

    let files = files.as_array().into_iter().flatten().map(decode_attachment).collect();
    let payload = match row.get("kind") {
        "opened" => EventPayload::Opened { metadata: data },
        "message" => EventPayload::Message {
            id,
            r#type: get_text("type").filter(|&name| name != "text"),
            body,
            data,
            free: row.get::<_, Option<bool>>("free").unwrap_or_default(),
            replaces: details["replaces"].as_u64().map(|seq| seq as u32),
            files,
        },
        "granted" => EventPayload::Granted {
            id,
            rounds: get_number("rounds"),
            extend_seconds: get_number("extend_seconds"),
        },
        "read" => EventPayload::Read { up_to: get_number("up_to") },
        "closed" => EventPayload::Closed,
        "erased" => EventPayload::Erased,
        "assigned" => EventPayload::Assigned { metadata: data },
        "retracted" => EventPayload::Retracted {
            target: get_number("target") as u32,
            round_voided: details["round_voided"] == true,
        },
        "note" => EventPayload::Note { id, author: details["author"].as_str(), body, data },
        "notice" => EventPayload::Notice {
            id,
            author: details["author"].as_str().unwrap_or_default(),
            body,
            data,
            files,
        },
        "expiring" => EventPayload::Expiring,
        _ => return Ok(None),
    };
    let header = EventHeader {
        seq: get_integer(row, "seq"),
        created_at: get_time(row, "at"),
        rounds_left: row.get::<_, Option<i32>>("rounds_left").unwrap_or(-1),
        expires_at: get_time(row, "expires_at"),
        role: find_role(get_text("sender"), get_text("asker")),
        reply_invited: row.get("reply_invited"),
        spent_round: row.get("spent_round"),
        is_retracted: get_time(row, "retracted_at") > 0,
        ..EventHeader::default()
    };
    Ok(Some(
        StoredEvent { header, content: EventContent { actor: get_text("actor"), payload } }
            .encode(),
    ))
}

/// Any sender but the asker was the responder at the time.
pub(super) fn find_role(sender: Option<&str>, asker: Option<&str>) -> u8 {
    match sender {
        None => NO_ROLE,
        _ if sender == asker => ASKER,
        _ => RESPONDER,
    }
}

fn decode_attachment(file: &Value) -> StoredAttachment<'_> {
    let get_text = |field| file[field].as_str().unwrap_or_default();
    StoredAttachment {
        file_id: get_text("file"),
        name: get_text("name"),
        content_type: get_text("content_type"),
        size: file["size"].as_u64().unwrap_or_default() as u32,
        object_key: get_text("key"),
    }
}
