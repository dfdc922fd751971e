//! Opening, reading, listing, assigning, granting to, closing and erasing conversations.

mod assign;
mod close;
mod concurrency;
mod direct;
mod erase;
mod grant;
mod list;
mod open;
mod presence;
mod queues;
mod waiting_list;

use chat_rounds_tests::*;
use serde_json::{Value, json};

/// Returns the conversation ids from every page of `GET /v1/conversations?{query}`.
async fn list_ids(user: &User, query: &str) -> Value {
    let (mut conversations, mut next_page) = (Vec::new(), json!(""));
    while let Some(cursor) = next_page.as_str() {
        let mut page =
            user.get(&format!("/v1/conversations?{query}&page={cursor}")).await.assert_success();
        conversations.append(page["conversations"].as_array_mut().unwrap());
        next_page = page["next_page"].take();
    }
    pluck_field(conversations, "id")
}
