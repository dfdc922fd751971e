//! Listing queues, and claiming from them.

mod claim;
mod list;

use chat_rounds_tests::*;
use serde_json::{Value, json};

use crate::common::*;

/// Opens each of `ids` in `queue`, a second apart.
async fn enqueue(app: &TestApp, admin: &User, queue: &str, ids: &[&str]) {
    for id in ids {
        app.clock.advance(1);
        let admin = admin.with_conversation(id);
        admin.open_conversation(build_queue_terms(queue)).await.assert_status(201);
    }
}

/// Returns `user` with a token that may claim from `skin`.
fn with_skin_queue(user: &User) -> User {
    user.with_claim("queues", json!(["skin"]))
}

async fn claim_skin(user: &User, claim_id: &str) -> TestResponse {
    user.claim_from_queue("skin", json!({"id": claim_id})).await
}

async fn list_queues(user: &User) -> Value {
    call_route(user, LIST_QUEUES).await.assert_success()["queues"].take()
}
