//! `PUT /v1/erasures/{id}`: erasing a user from Redis, the archive and the bucket.

mod coverage;
mod exclusions;
mod failures;
mod files;
mod pending_writes;
mod progress;

use chat_rounds_tests::*;
use serde_json::{Value, json};

use crate::common::*;

/// A test app with an archive and a bucket, and with `consult` open.
struct ErasureFixture {
    app: TestApp,
    postgres: Postgres,
    bucket: Bucket,
}

impl ErasureFixture {
    async fn start() -> (Self, TestUsers) {
        Self::with_postgres(Postgres::start().await).await
    }

    async fn with_postgres(postgres: Postgres) -> (Self, TestUsers) {
        let (redis, bucket) = (Redis::start().await, Bucket::start().await);
        let env = bucket.configure_env(redis.env().with("ARCHIVE_URL", postgres.url()));
        let app = TestApp { server: TestServer::start(&env).await, redis };
        let users = TestUsers::new(&app.url).map(|user| match &*user.id {
            "backend" => user.clone(),
            _ => user.with_direct_scope(),
        });
        users
            .admin
            .open_conversation(json!({"metadata": {"note": "private"}}))
            .await
            .assert_status(201);
        (Self { app, postgres, bucket }, users)
    }

    /// Returns the names of the stores whose dump contains `text`.
    async fn find_stores_containing(&self, text: &str) -> Vec<&'static str> {
        let tables = ["conversations", "events"].map(|table| format!("TABLE chat_rounds.{table}"));
        let rows = [
            self.postgres.query_rows(&tables[0]).await,
            self.postgres.query_rows(&tables[1]).await,
        ];
        let in_bucket =
            self.bucket.contains_text(text) || self.bucket.list_keys().concat().contains(text);
        let stores = [
            ("Redis", self.app.redis.contains_text(text).await),
            ("archive", json!(rows).to_string().contains(text)),
            ("bucket", in_bucket),
        ];
        stores.into_iter().filter_map(|(store, has_text)| has_text.then_some(store)).collect()
    }

    async fn assert_patient_is_erased(&self) {
        for text in ["patient", "private"] {
            assert_eq!(
                self.find_stores_containing(text).await,
                [""; 0],
                "stores that contain `{text}`"
            );
        }
    }

    /// Purges the closed conversations from Redis, so that only the archive has them.
    async fn purge_closed_conversations(&self, admin: &User) {
        admin.update_policy(json!({"retention_seconds": HOUR})).await.assert_success();
        advance_and_sweep(&self.app, HOUR + 1).await;
        admin.update_policy(json!({"retention_seconds": 0})).await.assert_success();
    }
}

/// Requests an erasure whose id is `user`, or retries the request. Returns its `status`.
async fn request_erasure(admin: &User, user: &str) -> Value {
    let response = admin.call("PUT", &format!("/v1/erasures/{user}"), json!({"user": user})).await;
    response.assert_status(200)["status"].take()
}

async fn erase_patient(app: &TestApp, admin: &User) {
    assert_eq!(request_erasure(admin, "patient").await, "pending");
    app.run_sweep().await;
    assert_eq!(request_erasure(admin, "patient").await, "done");
}

async fn list_conversations(user: &User) -> Value {
    user.get("/v1/conversations").await.assert_success()["conversations"].take()
}

fn build_private_file() -> TestFile {
    TestFile::new("private.png", "image/png", "a private scan")
}
