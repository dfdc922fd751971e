//! `POST /v1/search`, on a real PostgreSQL.

mod access;
mod indexing;
mod matching;
mod paging;
mod request;

use chat_rounds_tests::*;
use serde_json::{Value, json};

use crate::common::*;

/// Starts a test app with an archive and a bucket, and opens `consult`.
struct SearchFixture {
    app: TestApp,
    postgres: Postgres,
    _bucket: Bucket,
}

impl SearchFixture {
    async fn start() -> (Self, TestUsers) {
        let (redis, postgres, bucket) =
            (Redis::start().await, Postgres::start().await, Bucket::start().await);
        let env = bucket.configure_env(redis.env().with("ARCHIVE_URL", postgres.url()));
        let app = TestApp { server: TestServer::start(&env).await, redis };
        let users = TestUsers::new(&app.url);
        let quotas = json!({"messages_per_minute": 100_000, "read_bytes_per_minute": 1_u64 << 39});
        users.admin.update_policy(quotas).await.assert_success();
        users.admin.open_conversation(json!({})).await.assert_status(201);
        // The first sweep creates the tables.
        app.run_sweep().await;
        (Self { app, postgres, _bucket: bucket }, users)
    }

    /// Closes `consult` and purges it from Redis.
    async fn purge_conversation(&self, admin: &User) {
        admin.close_conversation().await.assert_success();
        admin.update_policy(json!({"retention_seconds": HOUR})).await.assert_success();
        advance_and_sweep(&self.app, HOUR + 1).await;
        admin.get_conversation().await.assert_json_includes(json!({"archived": true}));
    }

    async fn count_documents(&self) -> usize {
        self.postgres.query_rows("SELECT seq FROM chat_rounds.search_documents").await.len()
    }
}

async fn search(user: &User, request: Value) -> TestResponse {
    user.call("POST", SEARCH.path, request).await
}

/// Returns the events of every page. Asserts that every page but the last is full.
async fn find_events(user: &User, mut request: Value) -> Vec<Value> {
    let mut events = Vec::new();
    loop {
        let mut page = search(user, request.clone()).await.assert_success();
        let results = page["results"].as_array_mut().unwrap();
        let result_count = results.len() as u64;
        events.extend(results.iter_mut().map(|result| result["event"].take()));
        if page["next_page"].is_null() {
            assert!(result_count > 0 || request["page"].is_null(), "the last page is empty");
            return events;
        }
        assert_eq!(result_count, request["limit"].as_u64().unwrap_or(20));
        request["page"] = page["next_page"].take();
    }
}

async fn find_bodies(user: &User, query: &str) -> Value {
    pluck_field(find_events(user, json!({"query": query})).await, "body")
}
