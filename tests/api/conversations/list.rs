//! `GET /v1/conversations` for one user.

use chat_rounds_tests::*;
use serde_json::{Value, json};

use super::list_ids;

#[tokio::test]
async fn list_is_ordered_by_latest_activity_and_returns_an_inbox_cursor() {
    let (app, TestUsers { admin, patient, doctor, stranger }) = TestApp::start().await;
    for id in ["a", "b", "c", "d"] {
        admin.with_conversation(id).open_conversation(json!({})).await.assert_status(201);
        app.clock.advance(1);
    }
    admin.with_conversation("c").close_conversation().await.assert_success();
    app.clock.advance(1);
    patient.with_conversation("a").send_text("A question").await.assert_success();

    for limit in ["limit=", "limit=1", "limit=3"] {
        assert_eq!(list_ids(&doctor, limit).await, json!(["a", "c", "d", "b"]));
        assert_eq!(
            list_ids(&doctor, &format!("{limit}&status=open")).await,
            json!(["a", "d", "b"])
        );
        assert_eq!(
            list_ids(&admin, &format!("{limit}&status=closed&user=doctor")).await,
            json!(["c"])
        );
    }
    assert_json_includes(list_ids(&stranger, "").await, json!([]));
    doctor.get("/v1/conversations?page=2").await.assert_error(400, "invalid_cursor");

    let first_page = doctor.get("/v1/conversations?limit=1").await.assert_success();
    assert_eq!(
        first_page["conversations"],
        json!([doctor.with_conversation("a").get_conversation().await.assert_success()])
    );
    patient.with_conversation("b").send_text("Written meanwhile").await.assert_success();
    let poll =
        doctor.get(&format!("/v1/inbox?after={}", first_page["cursor"].as_str().unwrap())).await;
    poll.assert_json_includes(json!({"events": [{"body": "Written meanwhile"}], "reset": false}));
}

#[tokio::test]
async fn paging_returns_conversations_with_equal_timestamps_exactly_once() {
    let (_app, TestUsers { admin, doctor, .. }) = TestApp::start().await;
    let ids: Vec<_> = (10..40).map(|index| index.to_string()).collect();
    for id in &ids {
        admin.with_conversation(id).open_conversation(json!({})).await.assert_status(201);
    }
    let mut listed_ids = list_ids(&doctor, "limit=7").await;
    listed_ids.as_array_mut().unwrap().sort_by_key(Value::to_string);
    assert_eq!(listed_ids, json!(ids));
}
