//! Erased data does not stay in the files of the Redis that the harness starts.

use chat_rounds_tests::{Harness, Signal, TestUsers, list_files, wait_until};
use serde_json::json;

use crate::support::*;

const PRIVATE_TEXT: &str = "I have had this rash since March";

fn data_directory_contains(harness: &Harness, text: &str) -> bool {
    list_files(&harness.home.path().join(".chat-rounds")).iter().any(|path| {
        // A rewrite can delete a file after it has been listed.
        String::from_utf8_lossy(&std::fs::read(path).unwrap_or_default()).contains(text)
    })
}

async fn start_with_private_text() -> (Harness, TestUsers) {
    let (harness, users) = start_harness(&create_test_env()).await;
    users.admin.open_conversation(json!({})).await.assert_status(201);
    users.patient.send_text(PRIVATE_TEXT).await.assert_success();
    assert!(data_directory_contains(&harness, PRIVATE_TEXT));
    (harness, users)
}

async fn wait_until_text_is_gone(harness: &Harness) {
    wait_until("the text has left the data directory", async || {
        (!data_directory_contains(harness, PRIVATE_TEXT)).then_some(())
    })
    .await;
}

#[tokio::test]
async fn erasure_is_done_only_when_text_and_user_id_have_left_the_data_directory() {
    let (harness, TestUsers { admin, patient, .. }) = start_with_private_text().await;
    wait_until("the erasure is done", async || {
        let response = admin.call("PUT", "/v1/erasures/first", json!({"user": patient.id})).await;
        (response.assert_success()["status"] == "done").then_some(())
    })
    .await;
    assert!(!data_directory_contains(&harness, PRIVATE_TEXT));
    assert!(!data_directory_contains(&harness, &patient.id));
}

#[tokio::test]
async fn erased_conversation_leaves_the_data_directory_and_others_stay() {
    let (mut harness, users) = start_with_private_text().await;
    let other = users.with_conversation("other");
    other.admin.open_conversation(json!({})).await.assert_status(201);
    other.patient.send_text("To be retained").await.assert_success();

    users.admin.erase_conversation().await.assert_status(204);
    wait_until_text_is_gone(&harness).await;
    harness.restart().await;
    assert_eq!(other.doctor.with_retries().get_history().await[1]["body"], "To be retained");
}

#[tokio::test]
async fn conversation_past_retention_leaves_the_data_directory() {
    let (harness, TestUsers { admin, .. }) = start_with_private_text().await;
    admin.update_policy(json!({"retention_seconds": 1})).await.assert_success();
    admin.close_conversation().await.assert_success();
    wait_until_text_is_gone(&harness).await;
}

#[tokio::test]
async fn erase_just_before_a_stop_or_a_crash_leaves_the_data_directory() {
    let (mut stopped, users) = start_with_private_text().await;
    users.admin.erase_conversation().await.assert_status(204);
    assert!(stopped.process.stop(Signal::TERM).success());
    assert!(!data_directory_contains(&stopped, PRIVATE_TEXT));

    let (mut crashed, users) = start_with_private_text().await;
    users.admin.erase_conversation().await.assert_status(204);
    crashed.process.stop(Signal::KILL);
    let interrupted_rewrite = crashed.home.path().join(".chat-rounds/redis/temp-rewriteaof-1.aof");
    std::fs::write(interrupted_rewrite, PRIVATE_TEXT).unwrap();
    crashed.restart().await;
    wait_until_text_is_gone(&crashed).await;
}
