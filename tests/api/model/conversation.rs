//! The model of one conversation: its state and its read operations.

use std::collections::BTreeMap;

use chat_rounds_tests::{Role, RoundsModel, format_rfc3339};
use serde_json::{Value, json};

use super::event::{Event, WriteTime};
use super::steps::ADMIN;
use crate::common::merge_json;

/// The expected response body, or the expected error code.
pub type ExpectedResponse = Result<Value, &'static str>;

#[derive(Clone, Default)]
pub struct Conversation {
    pub id: String,
    pub events: Vec<Event>,
    /// The erased `assigned` events, as former responders' inboxes return them.
    pub erased_assignments: Vec<Event>,
    pub asker: String,
    pub responder: Option<String>,
    pub former_responders: Vec<String>,
    pub queue: Value,
    /// The body of the open request; `null` after an erase.
    pub terms: Value,
    pub opened_at: u64,
    pub expires_at: Option<u64>,
    pub last_seq: u64,
    pub rounds: RoundsModel,
    pub waiting_since: u64,
    pub last_answer_seq: u64,
    pub answered_at: Option<u64>,
    /// The TTL in milliseconds that starts at the first answer; `None` once it has started.
    pub ttl_from_answer: Option<u64>,
    pub is_reminded: bool,
    pub ended_at: Option<u64>,
    /// The start of the retention period; `None` until the `closed` event is written.
    pub retention_start: Option<u64>,
    pub late_correction_count: usize,
    /// The reason in the `closed` event, which a later void does not change.
    pub recorded_close_reason: Option<&'static str>,
    /// The seqs of the voided answers, which survive an erase.
    pub voided_seqs: Vec<u64>,
    /// Each idempotent request and its receipt, by scope and id. The scope is the sender of a
    /// message, or a label for another kind of request.
    pub requests: BTreeMap<(String, String), (Value, Value)>,
    /// Indexed by `Role`.
    pub read_marks: [u64; 2],
}

pub fn require(condition: bool, error_code: &'static str) -> Result<(), &'static str> {
    if condition { Ok(()) } else { Err(error_code) }
}

pub fn to_milliseconds(seconds: &Value) -> Option<u64> {
    seconds.as_u64().map(|seconds| seconds * 1000)
}

impl Conversation {
    pub fn append_event(
        &mut self,
        kind: &str,
        user: Option<&str>,
        fields: Value,
        write_time: WriteTime,
    ) {
        self.last_seq += 1;
        let common_fields = json!({
            "seq": self.last_seq, "kind": kind, "at": format_rfc3339(write_time.now),
            "from": user.filter(|user| *user != ADMIN), "reply_invited": self.is_reply_invited(write_time.now),
        });
        let fields = merge_json(merge_json(self.get_budget_fields(), common_fields), fields);
        self.events.push(Event {
            write_time,
            actor: user.filter(|user| *user == ADMIN).map(Into::into),
            role: fields["from"].as_str().and_then(|from| self.get_role(from)),
            inboxes: self.iter_participants().map(|(user, _)| user.into()).collect(),
            is_retracted: false,
            holds_round: false,
            fields,
        });
        if kind == "closed" || (self.retention_start.is_some() && kind != "read") {
            self.retention_start = Some(write_time.now);
        }
    }

    /// Trims a direct conversation up to `retention_cutoff`. Returns false if the whole
    /// conversation is to be purged.
    pub fn apply_retention(&mut self, retention_cutoff: u64) -> bool {
        if self.is_direct() {
            let trimmed: Vec<_> = self
                .events
                .extract_if(.., |event| event.write_time.now <= retention_cutoff)
                .collect();
            self.requests.retain(|_, (_, receipt)| {
                !trimmed.iter().any(|event| receipt["seq"] == event.seq())
            });
        }
        !self.events.is_empty() && self.retention_start.is_none_or(|time| time > retention_cutoff)
    }

    fn iter_participants(&self) -> impl Iterator<Item = (&str, Role)> {
        let responder = self.responder.as_deref().map(|user| (user, Role::Responder));
        [(&*self.asker, Role::Asker)].into_iter().chain(responder)
    }

    pub fn get_role(&self, user: &str) -> Option<Role> {
        self.iter_participants().find(|(participant, _)| *participant == user).map(|(_, role)| role)
    }

    pub fn is_visible_to(&self, user: &str) -> bool {
        user == ADMIN || self.get_role(user).is_some()
    }

    pub fn needs_closed_event(&self, now: u64) -> bool {
        self.closed_at(now).is_some() && self.retention_start.is_none()
    }

    pub fn needs_reminder(&self, now: u64) -> bool {
        let lead_time = to_milliseconds(&self.terms["remind_before_seconds"]);
        let is_near =
            lead_time.is_some_and(|lead_time| now + lead_time >= self.expires_at.unwrap());
        is_near && !self.is_reminded && self.closed_at(now).is_none()
    }

    pub fn is_direct(&self) -> bool {
        self.expires_at.is_none()
    }

    pub fn closed_at(&self, now: u64) -> Option<u64> {
        self.ended_at.or(self.expires_at.filter(|deadline| *deadline <= now))
    }

    pub fn get_close_reason(&self) -> &'static str {
        let expiry_reason = self.answered_at.map_or("unanswered", |_| "expired");
        self.recorded_close_reason.unwrap_or(self.ended_at.map_or(expiry_reason, |_| "ended"))
    }

    fn is_reply_invited(&self, now: u64) -> bool {
        self.rounds.is_reply_invited && self.closed_at(now).is_none()
    }

    pub fn iter_messages(&self) -> impl Iterator<Item = &Event> {
        self.events.iter().filter(|event| event.has_kind("message"))
    }

    pub fn iter_unread_seqs(&self, reader: Role) -> impl Iterator<Item = u64> {
        let received = self
            .iter_messages()
            .filter(move |message| message.role != Some(reader) && !message.is_retracted);
        received.map(Event::seq).filter(move |seq| *seq > self.read_marks[reader as usize])
    }

    pub fn get_read_mark(&self, reader: Role) -> Value {
        json!({"unread": self.iter_unread_seqs(reader).count(), "read_seq": self.read_marks[reader as usize]})
    }

    pub fn get_budget_fields(&self) -> Value {
        let expires_at = self.expires_at.map(format_rfc3339);
        json!({"conversation": self.id, "rounds_left": self.rounds.rounds_left(), "expires_at": expires_at})
    }

    pub fn get_summary(&self, now: u64) -> Value {
        let closed_at = self.closed_at(now);
        json!({
            "id": self.id, "asker": self.asker, "responder": self.responder, "queue": self.queue,
            "status": closed_at.map_or("open", |_| "closed"), "rounds": self.rounds.budget,
            "rounds_used": self.rounds.used, "rounds_left": self.rounds.rounds_left(),
            "last_seq": self.last_seq, "metadata": self.terms["metadata"],
            "opened_at": format_rfc3339(self.opened_at), "expires_at": self.expires_at.map(format_rfc3339),
            "waiting_on": self.rounds.waiting_on, "waiting_since": format_rfc3339(self.waiting_since),
            "reply_invited": self.is_reply_invited(now), "answered_at": self.answered_at.map(format_rfc3339),
            "closed_at": closed_at.map(format_rfc3339), "close_reason": closed_at.map(|_| self.get_close_reason()),
        })
    }

    pub fn get_state(&self, now: u64) -> Value {
        let iter_participants =
            self.iter_participants().map(|(user, role)| (user, self.get_read_mark(role)));
        let last_message =
            self.iter_messages().last().map(|last| last.to_json(&self.asker, &self.asker));
        let details = json!({"last_message": last_message, "participants": Value::from_iter(iter_participants)});
        merge_json(self.get_summary(now), details)
    }

    pub fn get_history(&self, reader: &str) -> Value {
        self.events.iter().map(|event| event.to_json(reader, &self.asker)).collect()
    }

    /// Returns this conversation's events in the inbox of `reader`, or in the feed for the admin.
    pub fn get_stream_events(&self, reader: &str) -> Vec<&Event> {
        let is_delivered =
            |event: &&Event| reader == ADMIN || event.inboxes.iter().any(|user| user == reader);
        if self.is_visible_to(reader) {
            return self.events.iter().filter(is_delivered).collect();
        }
        let events = self.events.iter().chain(&self.erased_assignments);
        events
            .filter(|event| event.has_kind("assigned") && event.fields["replaces"] == reader)
            .collect()
    }
}
