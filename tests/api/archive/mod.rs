//! The archive, on a real PostgreSQL.

mod backfill;
mod billing;
mod connection;
mod erase;
mod failures;
mod reads;
mod responders;
mod voids;
mod writer;

use chat_rounds_tests::*;
use serde_json::{Value, json};

use crate::common::*;

/// Starts a test app with an archive and a retention, and opens `consult`.
async fn start_with_archive() -> (Postgres, TestApp, TestUsers) {
    start_with_postgres(Postgres::start().await).await
}

async fn start_with_postgres(postgres: Postgres) -> (Postgres, TestApp, TestUsers) {
    let (app, users) = TestApp::with_settings(&[("ARCHIVE_URL", &postgres.url())]).await;
    for tenant in ["default", "other"] {
        enable_retention(&users.with_tenant(tenant).admin).await;
    }
    users
        .admin
        .open_conversation(json!({"metadata": {"note": "private"}}))
        .await
        .assert_status(201);
    (postgres, app, users)
}

/// Starts a second server on the app's Redis and clock, with `archive_url` as its `ARCHIVE_URL`.
async fn start_second_server(app: &TestApp, archive_url: &str) -> TestServer {
    TestServer::with_clock(&app.redis.env().with("ARCHIVE_URL", archive_url), app.clock.clone())
        .await
}

/// Returns the query in `docs/archive.md` whose SQL comment starts with `comment`.
fn read_documented_query(comment: &str) -> String {
    let page = std::fs::read_to_string(get_repository_root().join("docs/archive.md")).unwrap();
    let from_comment = &page[page.find(&format!("-- {comment}")).expect(comment)..];
    from_comment.split(';').next().unwrap().into()
}

async fn query_events(postgres: &Postgres) -> Vec<Value> {
    postgres
        .query_rows("SELECT * FROM chat_rounds.events ORDER BY tenant, conversation, at, seq")
        .await
}

async fn query_conversations(postgres: &Postgres) -> Vec<Value> {
    postgres
        .query_rows("SELECT * FROM chat_rounds.conversations ORDER BY tenant, id, opened_at")
        .await
}

async fn archive_contains(postgres: &Postgres, text: &str) -> bool {
    json!([query_events(postgres).await, query_conversations(postgres).await])
        .to_string()
        .contains(text)
}

/// Expires everything in Redis: the first sweep closes the conversations, and the second purges
/// them.
async fn expire_and_purge(app: &TestApp) {
    for _ in 0..2 {
        advance_and_sweep(app, RETENTION + 1).await;
    }
    assert_only_permanent_keys(&app.redis).await;
}

async fn delete_feed(app: &TestApp) {
    delete_key(&app.redis, "cr:{default}:feed").await;
}
