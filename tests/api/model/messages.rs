//! The model of messages, notices, notes, retractions and read marks.

use chat_rounds_tests::Role;
use serde_json::{Value, json};

use super::conversation::{Conversation, ExpectedResponse, require};
use super::event::{WriteTime, build_content};
use super::steps::ADMIN;
use crate::common::merge_json;

impl Conversation {
    pub fn apply_send(
        &mut self,
        user: &str,
        body: &Value,
        write_time: WriteTime,
    ) -> ExpectedResponse {
        let from = body["from"].as_str().unwrap_or(user);
        let messages = body["messages"].as_array().unwrap();
        let role = self.get_role(from);
        if role.is_none() {
            let are_duplicates = messages
                .iter()
                .all(|message| matches!(self.find_receipt(from, message), Ok(Some(_))));
            require(are_duplicates, if user == ADMIN { "wrong_recipient" } else { "not_found" })?;
        } else if let Some(to) = body["to"].as_str() {
            let is_former = role == Some(Role::Asker)
                && self.former_responders.iter().any(|former| former == to);
            require(self.get_role(to).is_some() || is_former, "wrong_recipient")?;
        }
        let stored_receipts: Result<Vec<_>, &str> =
            messages.iter().map(|message| Ok(self.find_receipt(from, message)?.cloned())).collect();
        let stored_receipts: Vec<Option<Value>> = stored_receipts?;
        for (message, _) in
            messages.iter().zip(&stored_receipts).filter(|(_, stored)| stored.is_none())
        {
            self.check_correction(message, write_time.now)?;
        }

        let mut receipts = Vec::new();
        for (message, stored) in messages.iter().zip(stored_receipts) {
            let duplicate = json!({"duplicate": stored.is_some()});
            let receipt =
                stored.map_or_else(|| self.store_message(user, from, message, write_time), Ok)?;
            receipts.push(merge_json(receipt, duplicate));
        }
        let budget_fields = match role {
            Some(_) => self.get_budget_fields(),
            None => self.get_stored_budget_fields(&receipts),
        };
        Ok(merge_json(budget_fields, json!({"messages": receipts})))
    }

    /// Returns what a former responder gets: the values in the latest message of `receipts`.
    fn get_stored_budget_fields(&self, receipts: &[Value]) -> Value {
        let seq = receipts.iter().filter_map(|receipt| receipt["seq"].as_u64()).max();
        let message = self.iter_messages().find(|message| Some(message.seq()) == seq);
        let fields = message.map_or(&Value::Null, |message| &message.fields);
        json!({"rounds_left": fields["rounds_left"], "expires_at": fields["expires_at"]})
    }

    /// A closed conversation accepts only corrections, and at most 10.
    fn check_correction(&mut self, message: &Value, now: u64) -> Result<(), &'static str> {
        let replaces = message["replaces"].as_u64();
        if self.closed_at(now).is_some() {
            self.late_correction_count += 1;
            let is_accepted =
                replaces.is_some() && !self.terms.is_null() && self.late_correction_count <= 10;
            require(is_accepted, "conversation_closed")?;
        }
        let is_responder_message = |seq| {
            self.iter_messages()
                .any(|message| message.seq() == seq && message.role == Some(Role::Responder))
        };
        require(replaces.is_none_or(is_responder_message), "invalid_request")
    }

    fn store_message(
        &mut self,
        user: &str,
        from: &str,
        message: &Value,
        write_time: WriteTime,
    ) -> ExpectedResponse {
        if let Some(seq) = message["replaces"].as_u64() {
            self.mark_retracted(
                user,
                json!({"target": seq, "from": from, "round_voided": false}),
                write_time,
            );
        }
        let (role, previous_waiting_on) = (self.get_role(from).unwrap(), self.rounds.waiting_on);
        let previous_used = self.rounds.used;
        self.rounds.apply_message(role, message)?;
        if self.rounds.waiting_on != previous_waiting_on {
            self.waiting_since = write_time.now;
        }
        if self.rounds.used > 0 {
            self.answered_at.get_or_insert(write_time.now);
            if let Some(ttl) = self.ttl_from_answer.take() {
                self.set_deadline(write_time.now + ttl);
            }
        }
        let to = if role == Role::Asker { json!(self.responder) } else { json!(self.asker) };
        let fields = json!({
            "from": from, "to": to, "id": message["id"], "type": "text", "free": message["free"],
            "replaces": message["replaces"], "retracted": false,
        });
        self.append_event(
            "message",
            Some(user),
            merge_json(fields, build_content(&message["body"])),
            write_time,
        );
        self.events.last_mut().unwrap().holds_round = self.rounds.used > previous_used;
        if role == Role::Responder && message["free"] == false {
            self.last_answer_seq = self.last_seq;
        }
        Ok(self.record_request(from, message))
    }

    pub fn apply_notice(&mut self, notice: &Value, write_time: WriteTime) -> ExpectedResponse {
        if let Some(receipt) = self.find_receipt("notice", notice)? {
            return Ok(merge_json(receipt.clone(), json!({"duplicate": true})));
        }
        require(self.is_direct() || !self.terms.is_null(), "conversation_closed")?;
        let fields = merge_json(build_content(&notice["body"]), json!({"retracted": false}));
        self.append_event("notice", Some(ADMIN), merge_json(fields, notice.clone()), write_time);
        Ok(merge_json(self.record_request("notice", notice), json!({"duplicate": false})))
    }

    pub fn apply_note(
        &mut self,
        user: &str,
        note: &Value,
        write_time: WriteTime,
    ) -> ExpectedResponse {
        require(!self.is_direct() && user != self.asker, "forbidden")?;
        let scope = &format!("note by {user}");
        if let Some(receipt) = self.find_receipt(scope, note)? {
            return Ok(merge_json(receipt.clone(), json!({"duplicate": true})));
        }
        require(!self.terms.is_null(), "conversation_closed")?;
        let fields = json!({"id": note["id"], "author": note["author"], "retracted": false});
        let fields = merge_json(fields, build_content(&note["body"]));
        self.append_event("note", Some(user), fields, write_time);
        Ok(merge_json(self.record_request(scope, note), json!({"duplicate": false})))
    }

    pub fn apply_retraction(
        &mut self,
        user: &str,
        request: &Value,
        write_time: WriteTime,
    ) -> ExpectedResponse {
        let seq = request["seq"].as_u64().unwrap();
        require(seq <= self.last_seq, "invalid_request")?;
        let event = self.events.iter().find(|event| event.seq() == seq);
        if let Some(event) = event {
            let is_retractable =
                ["message", "notice", "note"].iter().any(|kind| event.has_kind(kind));
            require(is_retractable, "invalid_request")?;
            require(user == ADMIN || event.fields["from"] == user, "forbidden")?;
        }
        if request["void_round"] == true {
            self.apply_void(user, seq, write_time)?;
        } else if event.is_some() {
            self.mark_retracted(user, json!({"target": seq, "round_voided": false}), write_time);
        }
        Ok(Value::Null)
    }

    fn mark_retracted(&mut self, user: &str, mut fields: Value, write_time: WriteTime) {
        let target = self.events.iter_mut().find(|event| fields["target"] == event.seq()).unwrap();
        let is_note = target.has_kind("note");
        if std::mem::replace(&mut target.is_retracted, true) {
            return;
        }
        if is_note {
            fields["from"] = Value::Null;
        }
        self.append_event("retracted", Some(user), fields, write_time);
        if is_note {
            self.events.last_mut().unwrap().actor = Some(user.into());
        }
    }

    pub fn apply_read_mark(
        &mut self,
        user: &str,
        up_to: u64,
        write_time: WriteTime,
    ) -> ExpectedResponse {
        require(up_to <= self.last_seq, "invalid_request")?;
        let role = self.get_role(user).unwrap();
        if self.iter_unread_seqs(role).any(|seq| seq <= up_to) {
            self.read_marks[role as usize] = up_to;
            self.append_event("read", Some(user), json!({"up_to": up_to}), write_time);
        }
        Ok(self.get_read_mark(role))
    }
}
