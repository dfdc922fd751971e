//! The API's reads of conversations that have left Redis.

mod consistency;
mod failures;
mod history;
mod list;

use super::*;

/// Closes the conversation, and lets retention purge it.
async fn close_and_purge(app: &TestApp, admin: &User) {
    admin.close_conversation().await.assert_success();
    advance_and_sweep(app, RETENTION + 1).await;
}

/// Follows `next_page` from the list at `query`, and returns the conversations of all pages.
async fn list_all_pages(user: &User, query: &str) -> Vec<Value> {
    let (mut conversations, mut page_parameter) = (Vec::new(), String::new());
    loop {
        let mut page =
            user.get(&format!("/v1/conversations?{query}{page_parameter}")).await.assert_success();
        conversations.append(page["conversations"].as_array_mut().unwrap());
        match page["next_page"].as_str() {
            Some(next_page) => page_parameter = format!("&page={next_page}"),
            None => return conversations,
        }
    }
}

async fn assert_unreadable(user: &User) {
    for suffix in ["", "/events"] {
        user.get(&user.conversation_path(suffix)).await.assert_error(404, "not_found");
    }
    assert_eq!(list_all_pages(user, "limit=100").await, [Value::Null; 0]);
}
