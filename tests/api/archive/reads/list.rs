//! A user's list continues into their archived conversations.

use super::*;

/// Opens and closes a consultation with each of `ids`, one second apart.
async fn open_and_close(app: &TestApp, admin: &User, ids: &[&str]) {
    for id in ids {
        app.clock.advance(1);
        admin.with_conversation(id).open_conversation(json!({})).await.assert_status(201);
        admin.with_conversation(id).close_conversation().await.assert_success();
    }
}

#[tokio::test]
async fn list_has_the_live_conversations_and_then_the_archived_ones_newest_first() {
    let (_postgres, app, TestUsers { admin, patient, doctor, .. }) = start_with_archive().await;
    open_and_close(&app, &admin, &["c", "a", "b"]).await;
    expire_and_purge(&app).await;
    open_and_close(&app, &admin, &["closed"]).await;
    admin.with_conversation("open").open_conversation(json!({})).await.assert_status(201);
    app.run_sweep().await;

    let all_ids = json!(["open", "closed", "b", "a", "c", "consult"]);
    for limit in [1, 2, 4, 100] {
        for (user, query) in [(&patient, ""), (&doctor, ""), (&admin, "&user=patient")] {
            let conversations = list_all_pages(user, &format!("limit={limit}{query}")).await;
            assert_eq!(pluck_field(&conversations, "id"), all_ids, "limit {limit}");
            assert_eq!(
                pluck_field(&conversations, "archived"),
                json!([false, false, true, true, true, true])
            );
        }
    }
    let closed = list_all_pages(&patient, "status=closed").await;
    assert_eq!(pluck_field(closed, "id"), json!(["closed", "b", "a", "c", "consult"]));
    let open_page = json!({"conversations": [{"id": "open"}], "next_page": null});
    patient.get("/v1/conversations?status=open").await.assert_json_includes(open_page);
}

#[tokio::test]
async fn conversation_purged_between_two_pages_is_not_missed() {
    let (_postgres, app, TestUsers { admin, patient, .. }) = start_with_archive().await;
    open_and_close(&app, &admin, &["a", "b", "c"]).await;
    let first_page = patient.get("/v1/conversations?limit=1").await.assert_success();
    assert_eq!(pluck_field(&first_page["conversations"], "id"), json!(["c"]));

    expire_and_purge(&app).await;
    let path = format!("/v1/conversations?page={}", first_page["next_page"].as_str().unwrap());
    let second_page = patient.get(&path).await.assert_success();
    let path = format!("/v1/conversations?page={}", second_page["next_page"].as_str().unwrap());
    let third_page = patient.get(&path).await.assert_success();
    assert_eq!(pluck_field(&third_page["conversations"], "id"), json!(["c", "b", "a", "consult"]));
}

#[tokio::test]
async fn conversations_opened_in_one_millisecond_are_each_listed_once() {
    let (_postgres, app, TestUsers { admin, patient, .. }) = start_with_archive().await;
    for id in ["a", "b", "d"] {
        admin.with_conversation(id).open_conversation(json!({})).await.assert_status(201);
    }
    expire_and_purge(&app).await;
    assert_eq!(
        pluck_field(list_all_pages(&patient, "limit=1").await, "id"),
        json!(["d", "consult", "b", "a"])
    );
}
