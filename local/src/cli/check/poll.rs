//! Checks that a poll returns a new message.

use std::time::Duration;

use serde_json::Value;

use super::{
    client::{ApiClient, get_required_string},
    consultation::Consultation,
    report::StepResult,
};

const MESSAGE_ID: &str = "by poll";

pub async fn check_poll_delivery(consultation: &Consultation<'_>) -> StepResult {
    let client = consultation.client;
    let mut cursor = consultation.get_latest_cursor().await?;
    // With no new event this poll waits, which tests `XREAD BLOCK`. No other step uses that command.
    poll_inbox(client, &mut cursor).await?;
    consultation.send_question(MESSAGE_ID).await?;

    let wait_for_message = async {
        loop {
            let page = poll_inbox(client, &mut cursor).await?;
            if consultation.is_message_in_page(MESSAGE_ID, &page) {
                return Ok(());
            }
            let delay_ms = page["retry_after_ms"].as_u64().unwrap_or_default();
            tokio::time::sleep(Duration::from_millis(delay_ms)).await;
        }
    };
    client.run_with_timeout("No poll returned the message", wait_for_message).await
}

/// Returns the next page, and advances `cursor` past it.
async fn poll_inbox(client: &ApiClient, cursor: &mut String) -> StepResult<Value> {
    let page = client.get(&format!("/v1/inbox?wait=1&after={cursor}")).await?;
    *cursor = get_required_string(&page, "/cursor")?.into();
    Ok(page)
}
