//! A reference model of the round rule, written from `docs/rounds.md` independently of the Lua.
//! It tracks roles, not users, and accepts a message in either its request or its event format.

use serde::Serialize;
use serde_json::Value;

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    Asker,
    Responder,
}

#[derive(Clone, Debug, Default)]
pub struct RoundsModel {
    /// `None` is unlimited.
    pub budget: Option<u64>,
    pub used: u64,
    pub waiting_on: Option<Role>,
    messages_per_turn: Option<u64>,
    turn_message_count: u64,
    pub is_reply_invited: bool,
    /// Whether an asker's message, other than an invited reply, is unanswered.
    has_open_question: bool,
}

impl RoundsModel {
    pub fn new(budget: Option<u64>, messages_per_turn: Option<u64>) -> Self {
        Self { budget, messages_per_turn, ..Self::default() }
    }

    pub fn rounds_left(&self) -> Option<u64> {
        self.budget.map(|budget| budget - self.used)
    }

    pub fn grant_rounds(&mut self, rounds: u64) {
        self.budget = self.budget.map(|budget| budget + rounds);
    }

    /// Returns one round. With `is_question_reopened`, the next answer spends it again.
    pub fn void_round(&mut self, is_question_reopened: bool) {
        self.used -= 1;
        if is_question_reopened {
            self.has_open_question = true;
            self.waiting_on = Some(Role::Responder);
        }
    }

    /// Whether the responder must answer, and is not waiting for a reply that they invited.
    pub fn needs_answer(&self) -> bool {
        let awaits_invited_reply = self.is_reply_invited && self.turn_message_count == 0;
        self.waiting_on == Some(Role::Responder) && !awaits_invited_reply
    }

    /// Counts `message`, or returns the API's error code and leaves the model unchanged.
    pub fn apply_message(&mut self, role: Role, message: &Value) -> Result<(), &'static str> {
        match (role, message["free"] == true) {
            (Role::Asker, true) => {}
            (Role::Asker, false) => self.apply_question()?,
            (Role::Responder, true) => {}
            (Role::Responder, false) => self.apply_answer(),
        }
        if role == Role::Responder {
            self.turn_message_count = 0;
            self.is_reply_invited =
                message["invites_reply"] == true || message["reply_invited"] == true;
        }
        Ok(())
    }

    fn apply_question(&mut self) -> Result<(), &'static str> {
        if self.rounds_left() == Some(0) && !self.is_reply_invited {
            return Err("rounds_exhausted");
        }
        if self.messages_per_turn == Some(self.turn_message_count) {
            return Err("turn_full");
        }
        self.turn_message_count += 1;
        self.has_open_question |= !self.is_reply_invited;
        self.waiting_on = Some(Role::Responder);
        Ok(())
    }

    fn apply_answer(&mut self) {
        let is_first_answer = self.used == 0 && self.waiting_on == Some(Role::Responder);
        self.used +=
            u64::from(self.has_open_question || is_first_answer && self.rounds_left() != Some(0));
        self.has_open_question = false;
        self.waiting_on = Some(Role::Asker);
    }
}
