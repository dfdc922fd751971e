//! A client that writes conversations for short-lived patients and erases them, and the check that
//! nothing of them remains.

use std::ops::Range;
use std::time::Instant;

use chat_rounds_tests::{Postgres, Redis, User, wait_until};
use serde_json::{Value, json};

use crate::journal::Journal;
use crate::sleep_ms;

/// Starts the id of every consultation that this client erases.
pub const ERASED_PREFIX: &str = "erased-";
/// Takes part in no other conversation, so that no other subscriber gets these events.
const RESPONDER: &str = "surgeon";

/// A consultation that was opened, answered and erased, with every request acknowledged.
#[derive(Clone, Debug)]
pub struct CompletedErasure {
    pub conversation: String,
    /// What must not remain anywhere: the text and, after the erasure of a user, their id.
    pub erased_texts: Vec<String>,
    pub interval: Range<Instant>,
}

pub struct ErasureClient {
    pub admin: User,
    pub tenant: String,
    pub journal: Journal,
}

impl ErasureClient {
    /// Erases the consultation for an even `number`, and its patient for an odd one. It stops early
    /// if a request is rejected, which `verify_responses` allows only after a loss.
    pub async fn run_cycle(&self, number: usize) -> Option<()> {
        let (started_at, tenant) = (Instant::now(), &self.tenant);
        let conversation = format!("{ERASED_PREFIX}{number}");
        let (patient_id, text) =
            (format!("former-{tenant}-{number}."), format!("secret-{tenant}-{number}."));
        let patient = self.admin.with_direct_scope().with_id(&patient_id);
        let path = format!("/v1/conversations/{conversation}");
        let messages = json!([{"id": "only", "body": text}]);
        let send_body = json!({"conversation": conversation, "messages": messages});

        self.send(&self.admin, "PUT", &path, json!({"asker": patient_id, "responder": RESPONDER}))
            .await?;
        self.send(&patient, "POST", "/v1/messages", send_body.clone()).await?;
        self.send(&patient.with_id(RESPONDER), "POST", "/v1/messages", send_body).await?;
        let mut erased_texts = vec![text];
        if number.is_multiple_of(2) {
            self.send(&self.admin, "DELETE", &path, Value::Null).await?;
        } else {
            let direct_body = json!({"to": RESPONDER, "messages": messages});
            let sent = self.send(&patient, "POST", "/v1/messages", direct_body).await?;
            self.journal.lock().erased_direct_ids.insert(sent["conversation"].as_str()?.into());
            let (path, body) = (format!("/v1/erasures/{number}"), json!({"user": patient_id}));
            while self.send(&self.admin, "PUT", &path, body.clone()).await?["status"] != "done" {
                sleep_ms(300).await;
            }
            erased_texts.push(patient_id);
        }
        let interval = started_at..Instant::now();
        self.journal.lock().erasures.push(CompletedErasure {
            conversation,
            erased_texts,
            interval,
        });
        Some(())
    }

    async fn send(&self, user: &User, method: &str, path: &str, body: Value) -> Option<Value> {
        let (response, _) = self.journal.send_request(user, method, path, &body).await;
        response.is_success().then_some(response.json)
    }
}

/// Asserts that the erased texts are in neither store, and that each answer is billed once.
pub async fn verify_erasures(
    erasures: &[&CompletedErasure],
    tenant: &str,
    redis: &Redis,
    archive: Option<&Postgres>,
) {
    let texts: Vec<_> = erasures.iter().flat_map(|erasure| &erasure.erased_texts).collect();
    let snapshot = redis.find_node(&format!("cr:{{{tenant}}}:tenant")).await.take_snapshot().await;
    let snapshot = String::from_utf8_lossy(&snapshot);
    let remaining: Vec<_> = texts.iter().filter(|text| snapshot.contains(text.as_str())).collect();
    assert!(remaining.is_empty(), "erased, but in Redis: {remaining:?}");
    let Some(archive) = archive else { return };

    let condition = format!("tenant = '{tenant}'");
    wait_until("the archive has no erased text", async || {
        let events =
            format!("SELECT sender, recipient, body FROM chat_rounds.events WHERE {condition}");
        let conversations =
            format!("SELECT asker, responder FROM chat_rounds.conversations WHERE {condition}");
        let rows =
            json!([archive.query_rows(&events).await, archive.query_rows(&conversations).await])
                .to_string();
        texts.iter().all(|text| !rows.contains(text.as_str())).then_some(())
    })
    .await;
    let rounds =
        archive.query_rows(&format!("SELECT * FROM chat_rounds.rounds WHERE {condition}")).await;
    for CompletedErasure { conversation, .. } in erasures {
        let row_count = rounds.iter().filter(|row| row["conversation"] == **conversation).count();
        assert_eq!(row_count, 1, "rows in `rounds` for the erased answer of {conversation}");
    }
}
