//! `POST /v1/imports` and `POST /v1/imports/parts`. `tests/cli/migration` tests the commands.

mod conversations;
mod staging;

use chat_rounds_tests::*;
use serde_json::{Value, json};

use crate::common::*;

struct ImportApp {
    server: TestServer,
    users: TestUsers,
    postgres: Postgres,
    bucket: Bucket,
    redis: Redis,
}

impl ImportApp {
    async fn start() -> Self {
        let (redis, postgres, bucket) =
            tokio::join!(Redis::start(), Postgres::start(), Bucket::start());
        let env = bucket.configure_env(redis.env()).with("ARCHIVE_URL", postgres.url());
        let server = TestServer::start(&env).await;
        server.run_sweep().await;
        Self { users: TestUsers::new(&server.url), server, postgres, bucket, redis }
    }

    /// Returns the result for the one `conversation`.
    async fn import(&self, conversation: &Value) -> Value {
        let body = json!({"conversations": [conversation]});
        self.users.admin.call("POST", "/v1/imports", body).await.assert_success()["results"][0]
            .take()
    }

    async fn count_rows(&self, table: &str) -> usize {
        self.postgres.query_rows(&format!("SELECT 1 AS one FROM chat_rounds.{table}")).await.len()
    }
}

/// Builds the conversation `consult`, with `fields` added or replaced.
fn build_conversation(fields: Value) -> Value {
    let conversation = json!({
        "id": "consult", "digest": "ab".repeat(32), "asker": "patient", "responder": "doctor",
        "opened_at": "2024-03-01T08:00:00Z", "closed_at": "2024-03-02T08:00:00Z",
        "messages": [build_imported_message("m1", "patient", "My ear hurts")],
    });
    merge_json(conversation, fields)
}

fn build_imported_message(id: &str, from: &str, body: &str) -> Value {
    json!({"id": id, "from": from, "at": "2024-03-01T08:01:12Z", "body": body})
}

fn attach_file(message: Value, file: &TestFile) -> Value {
    let mut description = file.to_upload_request();
    description.as_object_mut().unwrap().remove("id");
    merge_json(message, json!({"files": [description]}))
}
