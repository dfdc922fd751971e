//! The model of one event.

use chat_rounds_tests::Role;
use serde_json::{Value, json};

use super::steps::ADMIN;
use crate::common::merge_json;

#[derive(Clone, Copy, Default)]
pub struct WriteTime {
    pub now: u64,
    /// Orders writes that have the same `now`, across conversations.
    pub order: u64,
}

#[derive(Clone)]
pub struct Event {
    pub write_time: WriteTime,
    pub actor: Option<String>,
    pub role: Option<Role>,
    /// The users whose inboxes received the event.
    pub inboxes: Vec<String>,
    pub is_retracted: bool,
    /// Whether the event spent a round that has not been voided.
    pub holds_round: bool,
    pub fields: Value,
}

impl Event {
    pub fn has_kind(&self, kind: &str) -> bool {
        self.fields["kind"] == kind
    }

    pub fn seq(&self) -> u64 {
        self.fields["seq"].as_u64().unwrap()
    }

    pub fn is_billable(&self, role: Role) -> bool {
        self.has_kind("message") && self.role == Some(role) && self.fields["free"] == false
    }

    /// Returns the event's JSON as `reader` receives it, in a conversation whose asker is `asker`.
    pub fn to_json(&self, reader: &str, asker: &str) -> Value {
        let (mut event, is_admin) = (self.fields.clone(), reader == ADMIN);
        if let Some(actor) = self.actor.as_deref().filter(|_| is_admin) {
            event["actor"] = actor.into();
        }
        if self.has_kind("note") && reader == asker {
            event =
                merge_json(event, json!({"id": null, "author": null, "from": null, "body": ""}));
        }
        if self.is_retracted && is_admin {
            event["original"] = build_content(&event["body"]);
        }
        if self.is_retracted {
            merge_json(event, json!({"retracted": true, "body": ""}))
        } else {
            event
        }
    }
}

/// Builds the content fields of a message or a notice.
pub fn build_content(body: &Value) -> Value {
    json!({"body": body, "data": null, "files": []})
}
