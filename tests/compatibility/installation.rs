//! The current server on top of the data that an earlier release stored.

use base64::{Engine, prelude::BASE64_STANDARD};
use chat_rounds_tests::*;
use serde_json::{Value, json};

const ARCHIVE_TABLES: [&str; 4] = ["conversations", "events", "positions", "rounds"];
const CREATE_MIGRATIONS_TABLE: &str =
    include_str!("../../shared/archive/src/prepare_migrations.sql");
const MIGRATIONS: [&str; 3] = [
    include_str!("../../shared/archive/migrations/1.sql"),
    include_str!("../../shared/archive/migrations/2.sql"),
    include_str!("../../shared/archive/migrations/3.sql"),
];

pub struct Installation {
    pub redis: Redis,
    pub postgres: Postgres,
    pub server: TestServer,
    pub users: TestUsers,
    _bucket: Bucket,
}

impl Installation {
    /// Starts with empty stores, and with the clock at `now_ms`.
    pub async fn start_at(now_ms: u64) -> Self {
        let (redis, postgres, bucket) =
            tokio::join!(Redis::plain(), Postgres::start(), Bucket::start());
        let env = bucket.configure_env(redis.env().with("ARCHIVE_URL", postgres.url()));
        let server = TestServer::start(&env).await;
        server.clock.set(now_ms);
        Self { redis, postgres, users: TestUsers::new(&server.url), server, _bucket: bucket }
    }

    pub async fn restore_format_1() -> (Self, Value) {
        Self::restore_fixture(include_str!("format-1.json"), &MIGRATIONS[..1]).await
    }

    pub async fn restore_format_2() -> (Self, Value) {
        Self::restore_fixture(include_str!("format-2.json"), &MIGRATIONS[..2]).await
    }

    pub async fn restore_format_3() -> (Self, Value) {
        Self::restore_fixture(include_str!("format-3.json"), &MIGRATIONS[..3]).await
    }

    /// Loads a fixture into Redis and into an archive with `migrations` applied. Also returns the
    /// parsed fixture.
    async fn restore_fixture(fixture_json: &str, migrations: &[&str]) -> (Self, Value) {
        let fixture: Value = serde_json::from_str(fixture_json).unwrap();
        let installation = Self::start_at(fixture["now"].as_u64().unwrap()).await;
        let mut redis = installation.redis.connect().await.unwrap();
        for (key, dump) in fixture["redis"].as_object().unwrap() {
            let dump = BASE64_STANDARD.decode(dump.as_str().unwrap()).unwrap();
            redis::cmd("RESTORE").arg((key, 0, &dump[..])).exec_async(&mut redis).await.unwrap();
        }
        let mut schema = CREATE_MIGRATIONS_TABLE.to_owned();
        for (migration, version) in migrations.iter().zip(1..) {
            schema +=
                &format!("{migration}; INSERT INTO chat_rounds.migrations VALUES ({version});");
        }
        let archive = installation.postgres.execute_sql(&schema).await;
        for (table, rows) in fixture["archive"].as_object().unwrap() {
            let insert = format!(
                "INSERT INTO chat_rounds.{table} \
                 SELECT * FROM json_populate_recordset(NULL::chat_rounds.{table}, $1)"
            );
            archive.execute(&insert, &[rows]).await.unwrap();
        }
        (installation, fixture)
    }

    /// Returns the response of every read route, in the shape of a fixture's `answers`. The inboxes
    /// come last, because reading one updates the presence that the list shows.
    pub async fn dump_responses(&self) -> Value {
        let TestUsers { admin, patient, doctor, .. } = &self.users;
        let mut list = admin.get("/v1/conversations?user=patient").await.assert_success();
        // Earlier releases' lists ended before the archive.
        assert!(list["next_page"].take().is_string());
        let mut histories = Vec::new();
        for conversation in list["conversations"].as_array().unwrap() {
            let id = conversation["id"].as_str().unwrap();
            histories.push(admin.with_conversation(id).get_history().await);
        }
        json!({
            "policy": admin.get("/v1/policy").await.assert_success(),
            "list": list,
            "histories": histories,
            "feed": admin.get("/v1/feed").await.assert_success(),
            "patient": patient.get("/v1/inbox").await.assert_success(),
            "doctor": doctor.get("/v1/inbox").await.assert_success(),
        })
    }

    /// Returns the archive's rows, in the shape of a fixture's `archive`.
    pub async fn dump_archive(&self) -> Value {
        let mut tables = json!({});
        for table in ARCHIVE_TABLES {
            let query =
                format!("SELECT * FROM chat_rounds.{table} AS r ORDER BY r::text COLLATE \"C\"");
            let mut rows = self.postgres.query_rows(&query).await;
            rows.iter_mut().for_each(convert_timestamps_to_utc);
            tables[table] = rows.into();
        }
        tables
    }
}

/// PostgreSQL formats timestamps in the machine's time zone.
fn convert_timestamps_to_utc(row: &mut Value) {
    for value in row.as_object_mut().unwrap().values_mut() {
        if let Some(Ok(timestamp)) = value.as_str().map(str::parse::<jiff::Timestamp>) {
            *value = timestamp.to_string().into();
        }
    }
}
