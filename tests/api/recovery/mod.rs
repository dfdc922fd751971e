//! Recovery from the archive, after Redis is restored from a snapshot or wiped.

mod erasures;
mod interruptions;
mod lost_events;
mod new_writes;
mod voids;
mod webhooks;
mod wipe;

use chat_rounds_tests::*;
use serde_json::{Value, json};

/// An app with an archive, a bucket and a single Redis server, which a test can restart.
struct RecoveryFixture {
    app: TestApp,
    postgres: Postgres,
    bucket: Bucket,
    env: Env,
}

impl RecoveryFixture {
    async fn start() -> (Self, TestUsers) {
        Self::with_env(|env| env).await
    }

    async fn with_env(configure: impl FnOnce(Env) -> Env) -> (Self, TestUsers) {
        let (redis, postgres, bucket) =
            tokio::join!(Redis::plain(), Postgres::start(), Bucket::start());
        let env = configure(bucket.configure_env(redis.env().with("ARCHIVE_URL", postgres.url())));
        let app = TestApp { server: TestServer::start(&env).await, redis };
        let users = TestUsers::new(&app.url).map(User::with_retries);
        (Self { app, postgres, bucket, env }, users)
    }

    /// Opens `consult`, sends a question as seq 2, and returns a snapshot of Redis at that point.
    async fn snapshot_after_question(&self, users: &TestUsers, terms: Value) -> Vec<u8> {
        users.admin.open_conversation(terms).await.assert_status(201);
        users.patient.send_messages(build_message("q", "My ear hurts")).await.assert_success();
        let snapshot = self.app.redis.take_snapshot().await;
        self.app.clock.advance(1);
        snapshot
    }

    /// Archives everything, and then restarts Redis from `snapshot`.
    async fn archive_and_restore(&mut self, snapshot: &[u8]) {
        self.app.run_sweep().await;
        self.app.redis.restore_snapshot(snapshot).await;
        self.app.clock.advance(1);
    }

    async fn archive_and_wipe(&self) {
        self.app.run_sweep().await;
        self.app.redis.run_on_all_nodes("FLUSHALL").await;
        self.app.clock.advance(1);
    }

    /// Runs the sweep, and returns the number of conversations that it restored.
    async fn repair(&self) -> u64 {
        self.app.run_sweep().await.restored
    }

    async fn list_billed_rounds(&self) -> Value {
        let query = "SELECT conversation, seq, responder FROM chat_rounds.rounds ORDER BY 1, 2";
        self.postgres.query_rows(query).await.into()
    }

    /// Asserts that the archive has one row for each event in the history of `admin`'s conversation,
    /// and no other.
    async fn assert_archive_matches(&self, admin: &User) {
        let query = format!(
            "SELECT seq, kind FROM chat_rounds.events WHERE conversation = '{}' ORDER BY seq",
            admin.conversation
        );
        assert_json_includes(
            admin.get_history().await,
            self.postgres.query_rows(&query).await.into(),
        );
    }

    async fn archive_contains(&self, text: &str) -> bool {
        let tables = ["conversations", "events"].map(|table| format!("TABLE chat_rounds.{table}"));
        let rows = tokio::join!(
            self.postgres.query_rows(&tables[0]),
            self.postgres.query_rows(&tables[1])
        );
        json!(rows).to_string().contains(text)
    }
}

fn build_message(id: &str, body: &str) -> Value {
    json!([{"id": id, "body": body}])
}

/// Returns the state and the history of the conversation, as each of `users` reads them.
async fn read_views(users: &[&User]) -> Value {
    let mut views = Vec::new();
    for user in users {
        views.push(json!([
            user.get_conversation().await.assert_success(),
            user.get_history().await
        ]));
    }
    views.into()
}
