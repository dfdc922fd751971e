//! The background indexing, and the removal of documents.

use super::*;

/// Puts the index into the state that migrating an earlier release's archive leaves.
const RESET_INDEX: &str = "TRUNCATE chat_rounds.search_documents;
    UPDATE chat_rounds.search_index_progress SET tokenizer_version = 0, is_complete = false";

const SELECT_DOCUMENTS: &str = "SELECT * FROM chat_rounds.search_documents ORDER BY seq";

#[tokio::test]
async fn interrupted_and_concurrent_indexing_produces_the_writers_documents() {
    let (fixture, TestUsers { patient, .. }) = SearchFixture::start().await;
    patient.send_file(&TestFile::new("化验单.pdf", "", "Bytes")).await;
    for body in EDGE_CASE_BODIES {
        patient.send_text(body).await.assert_success();
    }
    for index in 0..11 {
        patient
            .send_messages(build_batch(&format!("{index}-"), 100, "咳嗽"))
            .await
            .assert_success();
    }
    fixture.app.run_sweep().await;
    let expected = fixture.postgres.query_rows(SELECT_DOCUMENTS).await;
    assert!(expected.len() > 1100);

    fixture.postgres.execute_sql(RESET_INDEX).await;
    let first_batch_is_stored = wait_until("a batch is indexed", async || {
        (fixture.count_documents().await > 0).then_some(())
    });
    tokio::select! { _ = fixture.app.run_sweep() => {}, () = first_batch_is_stored => {} }
    tokio::join!(fixture.app.run_sweep(), fixture.app.run_sweep());
    assert!(fixture.postgres.query_rows(SELECT_DOCUMENTS).await == expected);
}

#[tokio::test]
async fn new_tokenizer_version_replaces_the_documents() {
    let (fixture, TestUsers { patient, .. }) = SearchFixture::start().await;
    patient.send_text("Penicillin").await.assert_success();
    fixture.app.run_sweep().await;
    fixture
        .postgres
        .execute_sql("UPDATE chat_rounds.search_documents SET content = ' other'")
        .await;
    fixture.app.run_sweep().await;
    assert_eq!(find_bodies(&patient, "penicillin").await, json!([]));

    let lower_version =
        "UPDATE chat_rounds.search_index_progress SET tokenizer_version = tokenizer_version - 1";
    fixture.postgres.execute_sql(lower_version).await;
    fixture.app.run_sweep().await;
    assert_eq!(find_bodies(&patient, "penicillin").await, json!(["Penicillin"]));
}

#[tokio::test]
async fn event_deleted_during_background_indexing_leaves_no_document() {
    let (fixture, TestUsers { patient, .. }) = SearchFixture::start().await;
    patient.send_text("Private").await.assert_success();
    fixture.app.run_sweep().await;
    fixture.postgres.execute_sql(RESET_INDEX).await;

    let deletion =
        fixture.postgres.execute_sql("BEGIN; DELETE FROM chat_rounds.events WHERE seq = 2").await;
    let commit_deletion = async {
        let waiting = "SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'advisory'";
        wait_until("the indexing waits", async || fixture.postgres.query_rows(waiting).await.pop())
            .await;
        deletion.batch_execute("COMMIT").await.unwrap();
    };
    tokio::join!(fixture.app.run_sweep(), commit_deletion);
    assert_eq!(fixture.count_documents().await, 0);
}

#[tokio::test]
async fn imported_message_is_found_without_a_sweep() {
    let (_fixture, TestUsers { admin, patient, stranger, .. }) = SearchFixture::start().await;
    let conversation = json!({
        "id": "imported", "digest": "ab".repeat(32), "asker": "patient", "responder": "doctor",
        "opened_at": "2024-03-01T08:00:00Z", "closed_at": "2024-03-02T08:00:00Z",
        "messages": [{"id": "m", "from": "patient", "at": "2024-03-01T08:01:12Z", "body": "My ear hurts"}],
    });
    let request = json!({"conversations": [conversation]});
    admin.call("POST", "/v1/imports", request).await.assert_success();
    assert_eq!(find_bodies(&patient, "ear").await, json!(["My ear hurts"]));
    assert_eq!(find_bodies(&stranger, "ear").await, json!([]));
}
