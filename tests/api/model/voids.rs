//! The model of voiding a round.

use chat_rounds_tests::Role;
use serde_json::json;

use super::conversation::{Conversation, require, to_milliseconds};
use super::event::{Event, WriteTime};
use super::steps::ADMIN;

impl Conversation {
    pub fn apply_void(
        &mut self,
        user: &str,
        seq: u64,
        write_time: WriteTime,
    ) -> Result<(), &'static str> {
        let index = self.events.iter().position(|event| event.seq() == seq);
        let is_voided = self.voided_seqs.contains(&seq);
        let has_spent_round = index.is_none_or(|index| self.events[index].holds_round || is_voided);
        require(has_spent_round, "invalid_request")?;
        require(!self.is_direct(), "forbidden")?;
        if is_voided {
            return Ok(());
        }
        let is_open = self.closed_at(write_time.now).is_none();
        let index = index.filter(|_| is_open || user == ADMIN).ok_or("conversation_closed")?;

        self.voided_seqs.push(seq);
        (self.events[index].is_retracted, self.events[index].holds_round) = (true, false);
        let last_answer_seq = self.events.iter().rfind(is_standing_answer).map_or(0, Event::seq);
        let is_question_reopened = last_answer_seq < seq && self.retention_start.is_none();
        self.rounds.void_round(is_question_reopened);
        if is_question_reopened {
            let mut later_events = self.events.iter().filter(|event| event.seq() > last_answer_seq);
            let question = later_events.find(|event| event.is_billable(Role::Asker)).unwrap();
            self.waiting_since = question.write_time.now;
            self.last_answer_seq = last_answer_seq;
        }
        if self.rounds.used == 0 {
            self.mark_unanswered(is_open, write_time.now);
        }
        let fields = json!({"target": seq, "round_voided": true});
        self.append_event("retracted", Some(user), fields, write_time);
        Ok(())
    }

    fn mark_unanswered(&mut self, is_open: bool, now: u64) {
        let answered_at = self.answered_at.take().unwrap();
        if let Some(timeout) = to_milliseconds(&self.terms["answer_within_seconds"])
            && is_open
        {
            self.ttl_from_answer = Some(self.expires_at.unwrap() - answered_at);
            self.set_deadline(now.max(self.opened_at + timeout));
        }
    }
}

fn is_standing_answer(event: &&Event) -> bool {
    event.is_billable(Role::Responder) && (!event.is_retracted || event.holds_round)
}
