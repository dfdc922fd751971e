//! Maps an event to an input row of `sql/insert_events.sql`.

use std::borrow::Cow;

use base64::{Engine, prelude::BASE64_STANDARD};
use chat_rounds_shared::model::{
    Attachment, ContentFields, Event, EventKind, MessageContent, Time,
};
use serde::Serialize;
use serde_json::{Value, json, value::RawValue};

#[derive(Serialize)]
pub struct EventColumns<'a> {
    conversation: &'a str,
    incarnation: u64,
    seq: u32,
    at: Time,
    kind: &'static str,
    sender: Option<&'a str>,
    actor: Option<&'a str>,
    rounds_left: Option<u32>,
    expires_at: Option<Time>,
    reply_invited: bool,
    #[serde(flatten)]
    kind_columns: KindColumns<'a>,
}

/// The columns that depend on the event's kind.
#[derive(Default, Serialize)]
struct KindColumns<'a> {
    recipient: Option<&'a str>,
    id: Option<&'a str>,
    r#type: Option<&'a str>,
    body: Option<Cow<'a, str>>,
    body_base64: Option<String>,
    data_text: Option<&'a str>,
    files: Option<Vec<Value>>,
    free: Option<bool>,
    details: Option<Value>,
}

impl<'a> EventColumns<'a> {
    pub fn new(event: Event<'a>, incarnation: u64) -> Self {
        Self {
            conversation: event.conversation,
            incarnation,
            seq: event.seq,
            at: event.at,
            kind: event.kind.name(),
            sender: event.from,
            actor: event.actor,
            rounds_left: event.rounds_left,
            expires_at: event.expires_at,
            reply_invited: event.reply_invited,
            kind_columns: event.kind.into(),
        }
    }
}

impl<'a> KindColumns<'a> {
    fn from_details(details: Value) -> Self {
        Self { details: Some(details), ..Self::default() }
    }

    /// Stores the original content, even if the message has been retracted.
    fn with_content(self, content: MessageContent<'a>) -> Self {
        let ContentFields { body, data, files } = content.into_original();
        // PostgreSQL's `text` cannot contain NUL, so `body_exact` then holds the exact bytes.
        let has_nul = body.contains('\0');
        Self {
            body: Some(if has_nul { body.replace('\0', "\u{fffd}").into() } else { body.into() }),
            body_base64: has_nul.then(|| BASE64_STANDARD.encode(body)),
            data_text: data.map(RawValue::get),
            files: (!files.is_empty()).then(|| files.iter().map(serialize_attachment).collect()),
            ..self
        }
    }
}

/// Returns the attachment's JSON in the API, plus its object key.
fn serialize_attachment(file: &Attachment<'_>) -> Value {
    let mut fields = json!(file);
    fields["key"] = file.object_key.into();
    fields
}

impl<'a> From<EventKind<'a>> for KindColumns<'a> {
    fn from(kind: EventKind<'a>) -> Self {
        match kind {
            EventKind::Opened { responder, queue, .. } => {
                Self::from_details(json!({"responder": responder, "queue": queue}))
            }
            EventKind::Message { to, id, r#type, content, free, replaces } => Self {
                recipient: to,
                id: Some(id),
                r#type: Some(r#type),
                free: Some(free),
                details: replaces.map(|seq| json!({"replaces": seq})),
                ..Self::default().with_content(content)
            },
            EventKind::Notice { id, author, content } => Self {
                id: Some(id),
                ..Self::from_details(json!({"author": author})).with_content(content)
            },
            EventKind::Granted { id, rounds, extend_seconds } => {
                let details = json!({"rounds": rounds, "extend_seconds": extend_seconds});
                Self { id: Some(id), ..Self::from_details(details) }
            }
            EventKind::Read { up_to } => Self::from_details(json!({"up_to": up_to})),
            EventKind::Assigned { responder, queue, replaces, .. } => {
                let details = json!({"responder": responder, "queue": queue, "replaces": replaces});
                Self::from_details(details)
            }
            EventKind::Retracted { target, round_voided: false } => {
                Self::from_details(json!({"target": target}))
            }
            EventKind::Retracted { target, round_voided: true } => {
                Self::from_details(json!({"target": target, "round_voided": true}))
            }
            EventKind::Note { id, author, content } => {
                Self { id, ..Self::from_details(json!({"author": author})).with_content(content) }
            }
            EventKind::Closed { reason, answered, rounds_used, waiting_on } => {
                let details = json!({
                    "reason": reason, "answered": answered,
                    "rounds_used": rounds_used, "waiting_on": waiting_on,
                });
                Self::from_details(details)
            }
            EventKind::Expiring | EventKind::Erased => Self::default(),
        }
    }
}
