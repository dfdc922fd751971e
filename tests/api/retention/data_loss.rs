//! A Redis key that is lost must not cause retention to delete other data.

use chat_rounds_tests::*;
use serde_json::json;

use crate::common::*;

#[tokio::test]
async fn missing_tenant_record_causes_no_deletion() {
    let (app, TestUsers { admin, .. }) = TestApp::with_conversation(json!({})).await;
    admin.update_policy(json!({"retention_seconds": 366 * DAY})).await.assert_success();
    admin.close_conversation().await.assert_success();
    delete_key(&app.redis, "cr:{default}:tenant").await;
    advance_and_sweep(&app, 31 * DAY).await;
    assert_eq!(admin.get_history().await.len(), 2);
}

#[tokio::test]
async fn id_reopened_after_state_loss_is_not_purged() {
    let (app, TestUsers { admin, .. }) =
        TestApp::with_conversation(json!({"ttl_seconds": 1})).await;
    enable_retention(&admin).await;
    delete_key(&app.redis, "cr:{default}:s:consult").await;
    advance_and_sweep(&app, DAY).await;
    admin.erase_conversation().await.assert_status(204);
    admin.open_conversation(json!({"ttl_seconds": 90 * DAY})).await.assert_status(201);
    advance_and_sweep(&app, 31 * DAY).await;
    admin.get_conversation().await.assert_json_includes(json!({"status": "open"}));
}
