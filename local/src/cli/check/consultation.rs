//! The temporary consultation. The token's user is its responder, so its events reach their inbox.

use chat_rounds_shared::{http_client::Method, random::generate_random_bytes};
use serde_json::{Value, json};

use super::{
    client::{ApiClient, get_required_string},
    report::{StepResult, ensure},
};

/// If the check is interrupted, the consultation closes after this time.
const TTL_SECONDS: u32 = 3600;

pub struct Consultation<'a> {
    pub client: &'a ApiClient,
    pub id: String,
    pub asker: String,
    responder: String,
    /// False before the request to open it, and after a 4xx response, which changes nothing.
    pub may_exist: bool,
}

impl<'a> Consultation<'a> {
    pub fn new(client: &'a ApiClient) -> Self {
        let id = format!("check-{}", hex::encode(generate_random_bytes::<8>()));
        let (asker, responder) = (format!("{id}-asker"), format!("{id}-responder"));
        Self { client, id, asker, responder, may_exist: false }
    }

    pub fn format_path(&self, suffix: &str) -> String {
        format!("/v1/conversations/{}{suffix}", self.id)
    }

    /// Sets every term explicitly, so that the tenant's policy does not affect the check.
    pub async fn open(&mut self) -> StepResult {
        let terms = json!({
            "asker": self.asker, "responder": self.responder, "rounds": 1,
            "ttl_seconds": TTL_SECONDS, "answer_within_seconds": 0, "messages_per_turn": 0,
        });
        self.may_exist = true;
        let path = self.format_path("");
        let response = self.client.send_request(Method::PUT, &path, Some(terms)).await?;
        self.may_exist = !response.status.is_client_error();
        response.into_json()?;
        self.assign_to_token_user().await
    }

    /// Reads the user's id from the `opened` event, since the deployment may add a prefix to `sub`.
    async fn assign_to_token_user(&mut self) -> StepResult {
        let history = self.client.get(&self.format_path("/events")).await?;
        let user_id = get_required_string(&history, "/events/0/actor")?;
        let assignment = json!({"id": "check", "responder": user_id, "replaces": self.responder});
        self.client.post(&self.format_path("/assign"), assignment).await?;
        self.responder = user_id.into();
        Ok(())
    }

    pub async fn send_question(&self, message_id: &str) -> StepResult {
        self.send_as_asker(build_message(message_id)).await
    }

    pub async fn send_as_asker(&self, message: Value) -> StepResult {
        self.client.post("/v1/messages", self.build_batch(&self.asker, message)).await.map(drop)
    }

    /// Spends the only round, and checks that a further question is rejected.
    pub async fn check_round_limit(&self) -> StepResult {
        let answer = self.build_batch(&self.responder, build_message("answer"));
        let receipt = self.client.post("/v1/messages", answer).await?;
        ensure(receipt["rounds_left"] == 0, "The answer did not spend the round.")?;

        let question = self.build_batch(&self.asker, build_message("unpaid"));
        let response =
            self.client.send_request(Method::POST, "/v1/messages", Some(question)).await?;
        ensure(
            response.parse_json()["code"] == "rounds_exhausted",
            &format!("With no round left, {}", response.format_summary()),
        )
    }

    pub async fn erase(&self) -> StepResult {
        self.client.send_request(Method::DELETE, &self.format_path(""), None).await?.into_json()?;
        let history = self.client.get(&self.format_path("/events")).await?;
        let is_erased = iterate_events(&history).any(|event| event["kind"] == "erased")
            && iterate_events(&history).all(|event| event["kind"] != "message");
        ensure(is_erased, "The history is still there.")
    }

    /// Returns the cursor at the end of the responder's inbox.
    pub async fn get_latest_cursor(&self) -> StepResult<String> {
        let list = self.client.get("/v1/conversations?limit=1").await?;
        get_required_string(&list, "/cursor").map(Into::into)
    }

    /// Returns whether the inbox `page` has the message, with its body unchanged.
    pub fn is_message_in_page(&self, message_id: &str, page: &Value) -> bool {
        let expected_body = &build_message(message_id)["body"];
        iterate_events(page)
            .any(|event| event["conversation"] == self.id && event["body"] == *expected_body)
    }

    fn build_batch(&self, sender: &str, message: Value) -> Value {
        json!({"conversation": self.id, "from": sender, "messages": [message]})
    }
}

/// The body has a non-ASCII character, to detect an encoding error in any proxy or gateway.
fn build_message(id: &str) -> Value {
    json!({"id": id, "body": format!("chat-rounds check ✓ {id}"), "free": false})
}

fn iterate_events(page: &Value) -> impl Iterator<Item = &Value> {
    page["events"].as_array().into_iter().flatten()
}
