//! `chat-rounds import` and `chat-rounds export-twilio`.

mod export_twilio;
mod import;
mod twilio_mock;

use std::{path::Path, process::Command};

use chat_rounds_tests::*;

use crate::support::*;

/// An API with an archive and a bucket.
struct Destination {
    server: TestServer,
    users: TestUsers,
    postgres: Postgres,
    bucket: Bucket,
    _redis: Redis,
}

impl Destination {
    async fn start() -> Self {
        let (redis, postgres, bucket) =
            tokio::join!(Redis::start(), Postgres::start(), Bucket::start());
        let env = bucket.configure_env(redis.env()).with("ARCHIVE_URL", postgres.url());
        let server = TestServer::start(&env).await;
        server.run_sweep().await;
        Self { users: TestUsers::new(&server.url), server, postgres, bucket, _redis: redis }
    }

    /// `arguments` follow the URL.
    fn create_import_command(&self, directory: &Path, url: &str, arguments: &str) -> Command {
        let env = Env::default().with("CHAT_ROUNDS_TOKEN", sign_token(&self.users.admin.claims));
        create_cli_command(directory, &env, &format!("import {url} {arguments}"))
    }

    async fn run_import(&self, directory: &Path, arguments: &str) -> (i32, String) {
        run_to_exit(self.create_import_command(directory, &self.server.url, arguments)).await
    }

    async fn count_rows(&self, table: &str) -> u64 {
        let query = format!("SELECT count(*) FROM chat_rounds.{table}");
        self.postgres.query_rows(&query).await[0]["count"].as_u64().unwrap()
    }
}
