//! The API's operations as methods of [`User`]. Those for files and sockets are in their modules.

use serde_json::{Value, json};

use crate::user::generate_id;
use crate::{TestResponse, User};

/// Writes.
impl User {
    /// Opens the conversation. `asker` and `responder` default to `patient` and `doctor`.
    pub async fn open_conversation(&self, terms: Value) -> TestResponse {
        let mut body = json!({"asker": "patient", "responder": "doctor"});
        body.as_object_mut().unwrap().extend(terms.as_object().unwrap().clone());
        self.call("PUT", &self.conversation_path(""), body).await
    }

    /// Sends one message with a random id.
    pub async fn send_text(&self, body: &str) -> TestResponse {
        self.send_messages(json!([{"id": generate_id(), "body": body}])).await
    }

    /// Like [`Self::send_text`], with `free: true`.
    pub async fn send_free_text(&self, body: &str) -> TestResponse {
        self.send_messages(json!([{"id": generate_id(), "body": body, "free": true}])).await
    }

    pub async fn send_messages(&self, messages: Value) -> TestResponse {
        let body =
            json!({"to": self.recipient, "conversation": self.conversation, "messages": messages});
        self.call("POST", "/v1/messages", body).await
    }

    /// Sends `messages` with `from` set to `sender`, which requires the admin scope.
    pub async fn send_on_behalf_of(&self, sender: &Self, messages: Value) -> TestResponse {
        let (from, to, conversation) = (&sender.id, &sender.recipient, &sender.conversation);
        let body =
            json!({"from": from, "to": to, "conversation": conversation, "messages": messages});
        self.call("POST", "/v1/messages", body).await
    }

    /// Sends one direct message with a random id.
    pub async fn send_direct(&self, to: &str, body: &str) -> TestResponse {
        let body = json!({"to": to, "messages": [{"id": generate_id(), "body": body}]});
        self.call("POST", "/v1/messages", body).await
    }

    pub async fn mark_read(&self, up_to: u64) -> TestResponse {
        self.call("POST", &self.conversation_path("/read"), json!({"up_to": up_to})).await
    }

    pub async fn grant_rounds(&self, grant: Value) -> TestResponse {
        self.call("POST", &self.conversation_path("/grants"), grant).await
    }

    pub async fn assign_conversation(&self, assignment: Value) -> TestResponse {
        self.call("POST", &self.conversation_path("/assign"), assignment).await
    }

    /// Replaces the responder `from` with `to`, using a random request id.
    pub async fn reassign(&self, from: &str, to: &str) -> TestResponse {
        let assignment = json!({"id": generate_id(), "replaces": from, "responder": to});
        self.assign_conversation(assignment).await
    }

    pub async fn retract_message(&self, seq: u64) -> TestResponse {
        self.call("POST", &self.conversation_path("/retract"), json!({"seq": seq})).await
    }

    /// Retracts the answer `seq` with `void_round`.
    pub async fn void_round(&self, seq: u64) -> TestResponse {
        let body = json!({"seq": seq, "void_round": true});
        self.call("POST", &self.conversation_path("/retract"), body).await
    }

    pub async fn post_note(&self, note: Value) -> TestResponse {
        self.call("POST", &self.conversation_path("/notes"), note).await
    }

    pub async fn claim_from_queue(&self, queue: &str, claim: Value) -> TestResponse {
        self.call("POST", &format!("/v1/queues/{queue}/claim"), claim).await
    }

    pub async fn post_notice(&self, notice: Value) -> TestResponse {
        self.call("POST", &self.conversation_path("/notices"), notice).await
    }

    pub async fn close_conversation(&self) -> TestResponse {
        self.call("POST", &self.conversation_path("/close"), Value::Null).await
    }

    pub async fn erase_conversation(&self) -> TestResponse {
        self.call("DELETE", &self.conversation_path(""), Value::Null).await
    }

    pub async fn update_policy(&self, fields: Value) -> TestResponse {
        self.call("PATCH", "/v1/policy", fields).await
    }
}

/// Reads.
impl User {
    pub async fn get_conversation(&self) -> TestResponse {
        self.get(&self.conversation_path("")).await
    }

    /// Polls once from this user's cursor, and advances the cursor.
    pub async fn poll_inbox(&self, wait_seconds: u64) -> TestResponse {
        let path = format!("/v1/inbox?after={}&wait={wait_seconds}&limit=500", self.cursor());
        let response = self.get(&path).await;
        if let Some(cursor) = response.json["cursor"].as_str() {
            *self.cursor.lock().unwrap() = cursor.into();
        }
        response
    }

    /// Returns the inbox events after this user's cursor without waiting, and advances the cursor.
    pub async fn drain_inbox(&self) -> Vec<Value> {
        let mut events = Vec::new();
        while append_page(self.poll_inbox(0).await.assert_success(), &mut events).is_some() {}
        events
    }

    pub fn cursor(&self) -> String {
        self.cursor.lock().unwrap().clone()
    }

    /// Returns the whole inbox, as a client with no cursor reads it.
    pub async fn get_inbox_events(&self) -> Vec<Value> {
        self.get_all_pages("/v1/inbox").await
    }

    pub async fn get_feed_events(&self) -> Vec<Value> {
        self.get_all_pages("/v1/feed").await
    }

    pub async fn get_history(&self) -> Vec<Value> {
        self.get_all_pages(&self.conversation_path("/events")).await
    }

    async fn get_all_pages(&self, path: &str) -> Vec<Value> {
        let (mut events, mut next_after) = (Vec::new(), Some(String::new()));
        while let Some(after) = next_after {
            let page = self.get(&format!("{path}?limit=500&after={after}")).await.assert_success();
            next_after = append_page(page, &mut events);
        }
        events
    }
}

/// Appends the events of `page` to `events`. Returns the next page's `after`, if there is one.
fn append_page(mut page: Value, events: &mut Vec<Value>) -> Option<String> {
    events.append(page["events"].as_array_mut().unwrap());
    page["more"].as_bool().unwrap().then(|| match page["cursor"].as_str() {
        Some(cursor) => cursor.to_owned(),
        None => events.last().unwrap()["seq"].to_string(),
    })
}
