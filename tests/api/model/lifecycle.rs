//! The model of opening, granting, assigning, closing and erasing.

use chat_rounds_tests::{Role, RoundsModel};
use serde_json::{Value, json};

use super::conversation::{Conversation, ExpectedResponse, require, to_milliseconds};
use super::event::WriteTime;
use super::steps::ADMIN;
use crate::common::merge_json;

impl Conversation {
    pub fn new_between(
        id: &str,
        asker: &str,
        responder: Option<&str>,
        write_time: WriteTime,
    ) -> Self {
        let (id, asker, responder) = (id.into(), asker.into(), responder.map(Into::into));
        Self {
            id,
            asker,
            responder,
            opened_at: write_time.now,
            waiting_since: write_time.now,
            ..Self::default()
        }
    }

    pub fn open(id: &str, terms: &Value, policy: &Value, write_time: WriteTime) -> Self {
        let (ttl, answer_timeout) = (
            to_milliseconds(&terms["ttl_seconds"]),
            to_milliseconds(&terms["answer_within_seconds"]),
        );
        let rounds = terms["rounds"].as_u64().or(policy["rounds"].as_u64());
        let budget = rounds.filter(|_| terms["unlimited"] != true);
        let mut conversation = Self {
            terms: terms.clone(),
            queue: terms["queue"].clone(),
            rounds: RoundsModel::new(budget, terms["messages_per_turn"].as_u64()),
            expires_at: answer_timeout.or(ttl).map(|time| write_time.now + time),
            ttl_from_answer: answer_timeout.and(ttl),
            ..Self::new_between(
                id,
                terms["asker"].as_str().unwrap(),
                terms["responder"].as_str(),
                write_time,
            )
        };
        conversation.append_event(
            "opened",
            Some(ADMIN),
            conversation.get_participant_fields(),
            write_time,
        );
        conversation
    }

    fn get_participant_fields(&self) -> Value {
        json!({
            "asker": self.asker, "responder": self.responder, "queue": self.queue,
            "metadata": self.terms["metadata"],
        })
    }

    pub fn apply_open_retry(&self, terms: &Value, write_time: WriteTime) -> ExpectedResponse {
        require(self.terms == *terms, "id_reused")?;
        Ok(self.get_summary(write_time.now))
    }

    /// Returns the receipt if `request` is a duplicate, and `id_reused` if only its id matches.
    pub fn find_receipt(
        &self,
        scope: &str,
        request: &Value,
    ) -> Result<Option<&Value>, &'static str> {
        let stored = self.requests.get(&(scope.into(), request["id"].to_string()));
        require(stored.is_none_or(|(stored, _)| stored == request), "id_reused")?;
        Ok(stored.map(|(_, receipt)| receipt))
    }

    /// Records `request` with a receipt for the latest event, which must be its own.
    pub fn record_request(&mut self, scope: &str, request: &Value) -> Value {
        let event = &self.events.last().unwrap().fields;
        let receipt = json!({"id": request["id"], "seq": event["seq"], "at": event["at"]});
        self.requests
            .insert((scope.into(), request["id"].to_string()), (request.clone(), receipt.clone()));
        receipt
    }

    pub fn set_deadline(&mut self, deadline: u64) {
        self.is_reminded &= self.expires_at.replace(deadline) == Some(deadline);
    }

    pub fn apply_grant(
        &mut self,
        user: &str,
        grant: &Value,
        policy: &Value,
        write_time: WriteTime,
    ) -> ExpectedResponse {
        let rounds = grant["rounds"].as_u64().unwrap();
        let extension = grant["extend_seconds"].as_u64().unwrap_or(0);
        let is_allowed =
            user == ADMIN || self.get_role(user) == Some(Role::Responder) && extension == 0;
        require(is_allowed && !self.is_direct(), "forbidden")?;
        let scope =
            &format!("{} by {user}", if user == ADMIN { "admin grant" } else { "responder grant" });
        if self.find_receipt(scope, grant)?.is_some() {
            return Ok(self.get_summary(write_time.now));
        }
        require(self.closed_at(write_time.now).is_none(), "conversation_closed")?;
        let responder_grants =
            self.requests.iter().filter(|((scope, _), _)| scope.starts_with("responder grant"));
        let granted_rounds: u64 =
            responder_grants.map(|(_, (grant, _))| grant["rounds"].as_u64().unwrap()).sum();
        let limit = policy["responder_grant_limit"].as_u64().unwrap();
        require(user == ADMIN || granted_rounds + rounds <= limit, "grant_limit")?;

        self.rounds.grant_rounds(rounds);
        match &mut self.ttl_from_answer {
            Some(ttl) => *ttl += extension * 1000,
            None => self.set_deadline(self.expires_at.unwrap() + extension * 1000),
        }
        let fields = merge_json(grant.clone(), json!({"extend_seconds": extension}));
        self.append_event("granted", Some(user), fields, write_time);
        self.record_request(scope, grant);
        Ok(self.get_summary(write_time.now))
    }

    pub fn apply_assignment(
        &mut self,
        assignment: &Value,
        write_time: WriteTime,
    ) -> ExpectedResponse {
        require(!self.is_direct(), "forbidden")?;
        if self.find_receipt("assignment", assignment)?.is_some() {
            return Ok(self.get_summary(write_time.now));
        }
        require(self.closed_at(write_time.now).is_none(), "conversation_closed")?;
        require(assignment["responder"] != self.asker, "invalid_request")?;
        require(assignment["replaces"] == json!(self.responder), "assignment_changed")?;

        self.reassign(Some(ADMIN), assignment, write_time);
        self.record_request("assignment", assignment);
        Ok(self.get_summary(write_time.now))
    }

    /// `admin` is `None` for a responder's own claim.
    pub fn reassign(&mut self, admin: Option<&str>, assignment: &Value, write_time: WriteTime) {
        let next_responder = assignment["responder"].as_str().map(Into::into);
        let former = std::mem::replace(&mut self.responder, next_responder);
        if assignment["queue"].is_string() {
            self.queue = assignment["queue"].clone();
        }
        self.rounds.is_reply_invited = false;
        self.read_marks[Role::Responder as usize] = self.last_answer_seq;
        self.append_event(
            "assigned",
            admin,
            merge_json(self.get_participant_fields(), json!({"replaces": former})),
            write_time,
        );
        self.events.last_mut().unwrap().inboxes.extend(former.clone());
        self.former_responders.extend(former);
    }

    pub fn apply_close(&mut self, user: &str, write_time: WriteTime) -> ExpectedResponse {
        require(!self.is_direct(), "forbidden")?;
        if self.closed_at(write_time.now).is_none() {
            self.ended_at = Some(write_time.now);
            self.append_closed_event(Some(user), write_time);
        }
        Ok(self.get_summary(write_time.now))
    }

    pub fn apply_erase(&mut self, write_time: WriteTime) -> ExpectedResponse {
        if self.needs_closed_event(write_time.now) {
            self.append_closed_event(None, write_time);
        } else if !self.is_direct() {
            self.apply_close(ADMIN, write_time)?;
        }
        if !self.events.last().unwrap().has_kind("erased") {
            let erased_events: Vec<_> =
                self.events.extract_if(.., |event| !event.has_kind("closed")).collect();
            for mut event in erased_events.into_iter().filter(|event| event.has_kind("assigned")) {
                let masked_fields =
                    json!({"metadata": null, "rounds_left": null, "expires_at": null});
                event.fields = merge_json(event.fields, masked_fields);
                self.erased_assignments.push(event);
            }
            self.terms = Value::Null;
            self.append_event("erased", Some(ADMIN), json!({}), write_time);
        }
        Ok(Value::Null)
    }

    pub fn append_closed_event(&mut self, user: Option<&str>, write_time: WriteTime) {
        self.recorded_close_reason = Some(self.get_close_reason());
        let fields = json!({
            "reason": self.get_close_reason(), "answered": self.answered_at.is_some(),
            "rounds_used": self.rounds.used, "waiting_on": self.rounds.waiting_on,
        });
        self.append_event("closed", user, fields, write_time);
    }
}
