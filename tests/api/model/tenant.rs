//! The model of one tenant: its policy, its conversations and the sweep.

use std::collections::BTreeMap;

use chat_rounds_tests::pluck_field;
use serde_json::{Value, json};

use super::conversation::{Conversation, require};
use super::event::WriteTime;
use super::queues::Claim;
use super::steps::{Call, CallKind, DIRECT};
use crate::common::merge_json;

/// Not a multiple of ten, because the API does not specify the exact millisecond of a deletion.
const RETENTION_SECONDS: u64 = 75;

pub struct Tenant {
    pub policy: Value,
    pub write_time: WriteTime,
    pub conversations: BTreeMap<String, Conversation>,
    /// By user and claim id.
    pub claims: BTreeMap<String, Claim>,
    direct_id: String,
    /// Events written up to this time have been trimmed from the inboxes and the feed.
    retention_cutoff: u64,
}

impl Tenant {
    pub fn new(now: u64, direct_id: &str) -> Self {
        Self {
            policy: json!({"rounds": 3, "responder_grant_limit": 2, "retention_seconds": RETENTION_SECONDS}),
            write_time: WriteTime { now, order: 0 },
            conversations: BTreeMap::new(),
            claims: BTreeMap::new(),
            direct_id: direct_id.into(),
            retention_cutoff: 0,
        }
    }

    pub fn resolve_id<'a>(&'a self, name: &'a str) -> &'a str {
        if name == DIRECT { &self.direct_id } else { name }
    }

    /// Returns the expected status and body fields, or the expected error code.
    pub fn apply_call(&mut self, call: &Call) -> Result<(u16, Value), &'static str> {
        self.write_time.order += 1;
        let Call { kind, user, ref body, .. } = *call;
        if kind == CallKind::Claim {
            return self.apply_claim(user, body);
        }
        let (id, write_time) = (self.resolve_id(call.conversation).to_owned(), self.write_time);
        let is_self_assignment =
            body["responder"].is_string() && body["responder"] == body["replaces"];
        require(!is_self_assignment, "invalid_request")?;
        let mut conversation = match (self.conversations.get(&id), kind) {
            (Some(existing), _) if existing.is_visible_to(user) || kind == CallKind::Send => {
                existing.clone()
            }
            (None, CallKind::Open) => {
                let opened = Conversation::open(&id, body, &self.policy, write_time);
                let response_body = opened.get_summary(write_time.now);
                self.conversations.insert(id, opened);
                return Ok((201, response_body));
            }
            (None, CallKind::Send) if call.conversation == DIRECT => {
                let from = body["from"].as_str().unwrap_or(user);
                Conversation::new_between(&id, from, body["to"].as_str(), write_time)
            }
            (None, CallKind::Erase) => return Ok((204, Value::Null)),
            _ => return Err("not_found"),
        };

        // `conversation` is a copy, which an error discards.
        let response_body = match kind {
            CallKind::Open => conversation.apply_open_retry(body, write_time),
            CallKind::Send => conversation.apply_send(user, body, write_time),
            CallKind::Grant => conversation.apply_grant(user, body, &self.policy, write_time),
            CallKind::Read => {
                conversation.apply_read_mark(user, body["up_to"].as_u64().unwrap(), write_time)
            }
            CallKind::Assign => conversation.apply_assignment(body, write_time),
            CallKind::Notice => conversation.apply_notice(body, write_time),
            CallKind::Note => conversation.apply_note(user, body, write_time),
            CallKind::Retract => conversation.apply_retraction(user, body, write_time),
            CallKind::Claim => unreachable!("a claim names no conversation"),
            CallKind::Close => conversation.apply_close(user, write_time),
            CallKind::Erase => conversation.apply_erase(write_time),
        }?;
        self.conversations.insert(id, conversation);
        Ok((
            if matches!(kind, CallKind::Erase | CallKind::Retract) { 204 } else { 200 },
            response_body,
        ))
    }

    /// Returns the number of conversations closed. A sweep may fire its timers in any order, so the
    /// model takes the order from the actual `feed`.
    pub fn apply_timers(&mut self, feed: &[Value]) -> usize {
        let now = self.write_time.now;
        let mut due: Vec<_> = self
            .conversations
            .values_mut()
            .filter(|conversation| {
                conversation.needs_closed_event(now) || conversation.needs_reminder(now)
            })
            .collect();
        due.sort_by_key(|conversation| {
            feed.iter().rposition(|event| event["conversation"] == conversation.id)
        });
        let closed_count =
            due.iter().filter(|conversation| conversation.needs_closed_event(now)).count();
        for conversation in due {
            self.write_time.order += 1;
            if conversation.needs_closed_event(now) {
                conversation.append_closed_event(None, self.write_time);
            } else {
                conversation.is_reminded = true;
                conversation.append_event("expiring", None, json!({}), self.write_time);
            }
        }
        closed_count
    }

    pub fn apply_retention(&mut self) {
        self.retention_cutoff = self.write_time.now - RETENTION_SECONDS * 1000;
        self.conversations
            .retain(|_, conversation| conversation.apply_retention(self.retention_cutoff));
    }

    /// Returns the ids of the open consultations that match `filter`, ordered by `sort_field`.
    pub fn list_open_ids(&self, sort_field: &str, filter: &Value) -> Value {
        let consultations =
            self.conversations.values().filter(|conversation| !conversation.is_direct());
        let mut states: Vec<_> = consultations
            .map(|conversation| {
                let needs_answer = json!({"needs_answer": conversation.rounds.needs_answer()});
                merge_json(conversation.get_summary(self.write_time.now), needs_answer)
            })
            .collect();
        states.retain(|state| {
            state["status"] == "open" && merge_json(state.clone(), filter.clone()) == *state
        });
        states.sort_by_key(|state| state[sort_field].to_string());
        pluck_field(states, "id")
    }

    /// Returns the inbox of `reader`, or the feed if `reader` is the admin.
    pub fn get_stream(&self, reader: &str) -> Value {
        let conversations = self.conversations.values();
        let mut events: Vec<_> =
            conversations.flat_map(|conversation| conversation.get_stream_events(reader)).collect();
        events.retain(|event| event.write_time.now > self.retention_cutoff);
        events.sort_by_key(|event| event.write_time.order);
        let get_asker = |id: &Value| &self.conversations[id.as_str().unwrap()].asker;
        (events.iter())
            .map(|event| event.to_json(reader, get_asker(&event.fields["conversation"])))
            .collect()
    }
}
