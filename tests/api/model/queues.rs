//! The model of queues and claims.

use serde_json::{Value, json};

use super::conversation::{Conversation, require};
use super::tenant::Tenant;

pub const QUEUES: [&str; 2] = ["eyes", "skin"];

/// A successful claim. `opened_at` tells its conversation from a later one with the same id.
pub struct Claim {
    queue: Value,
    conversation_id: String,
    opened_at: u64,
}

impl Tenant {
    /// `request` has the claim's `id` and `queue`.
    pub fn apply_claim(
        &mut self,
        user: &str,
        request: &Value,
    ) -> Result<(u16, Value), &'static str> {
        let (key, write_time) = (format!("{user} {}", request["id"]), self.write_time);
        if let Some(claim) = self.claims.get(&key) {
            let conversation = self.conversations.get(&claim.conversation_id).ok_or("not_found")?;
            require(claim.queue == request["queue"], "id_reused")?;
            let is_same = conversation.opened_at == claim.opened_at;
            require(is_same && conversation.is_visible_to(user), "not_found")?;
            return Ok((200, conversation.get_summary(write_time.now)));
        }
        let is_claimable = |conversation: &&Conversation| {
            conversation.closed_at(write_time.now).is_none() && conversation.asker != user
        };
        let queued = self.list_queued(&request["queue"]);
        let Some(id) = queued.into_iter().find(is_claimable).map(|found| found.id.clone()) else {
            return Ok((204, Value::Null));
        };
        let conversation = self.conversations.get_mut(&id).unwrap();
        conversation.reassign(None, &json!({"responder": user}), write_time);
        let (queue, opened_at) = (request["queue"].clone(), conversation.opened_at);
        self.claims.insert(key, Claim { queue, conversation_id: id, opened_at });
        Ok((200, conversation.get_summary(write_time.now)))
    }

    /// Longest wait first. One that is past its deadline stays until the sweep closes it.
    pub fn list_queued(&self, queue: &Value) -> Vec<&Conversation> {
        let mut queued: Vec<_> = (self.conversations.values())
            .filter(|conversation| conversation.queue == *queue && conversation.responder.is_none())
            .filter(|conversation| conversation.retention_start.is_none())
            .collect();
        queued.sort_by_key(|conversation| conversation.waiting_since);
        queued
    }

    pub fn get_queue_position(&self, conversation: &Conversation) -> Option<usize> {
        let is_open = conversation.closed_at(self.write_time.now).is_none();
        let queued = self.list_queued(&conversation.queue);
        let index = queued.iter().position(|other| other.id == conversation.id)?;
        is_open.then_some(index + 1)
    }

    /// Returns `GET /v1/queues` for a token that has all of [`QUEUES`].
    pub fn get_queues(&self) -> Value {
        let summarize_queue = |name| {
            let queued = self.list_queued(&json!(name));
            let oldest = queued.first().map(|first| first.waiting_since);
            let oldest = oldest.map(chat_rounds_tests::format_rfc3339);
            json!({"name": name, "waiting_count": queued.len(), "oldest_waiting_since": oldest})
        };
        json!({"queues": QUEUES.map(summarize_queue)})
    }
}
