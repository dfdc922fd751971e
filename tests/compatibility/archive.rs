//! Upgrading an archive from earlier migrations.

use chat_rounds_tests::*;
use serde_json::{Value, json};

use crate::installation::Installation;

#[tokio::test]
async fn format_1_rounds_are_equal_from_archive_and_from_redis() {
    let mut round_rows = Vec::new();
    for has_only_redis in [false, true] {
        let (installation, _) = Installation::restore_format_1().await;
        match has_only_redis {
            true => {
                drop(installation.postgres.execute_sql("DROP SCHEMA chat_rounds CASCADE").await)
            }
            false => installation.redis.run_command("FLUSHALL").await,
        }
        installation.server.run_sweep().await;
        round_rows.push(
            installation
                .postgres
                .query_rows("TABLE chat_rounds.rounds ORDER BY conversation, seq")
                .await,
        );
        let rounds_used_query = "SELECT sum(rounds_used) FROM chat_rounds.conversations \
                     WHERE expires_at IS NOT NULL AND erased_at IS NULL";
        assert_json_includes(
            installation.postgres.query_rows(rounds_used_query).await,
            json!([{"sum": round_rows[0].len()}]),
        );
    }
    assert!(!round_rows[0].is_empty());
    assert_eq!(round_rows[0], round_rows[1]);
}

#[tokio::test]
async fn missing_rows_are_backfilled() {
    let (installation, fixture) = Installation::restore_format_1().await;
    let create_gaps = "DELETE FROM chat_rounds.events WHERE seq < 3 AND kind <> 'erased';
                  UPDATE chat_rounds.conversations SET metadata = NULL";
    installation.postgres.execute_sql(create_gaps).await;
    installation.server.run_sweep().await;
    let archive = installation.dump_archive().await;
    assert_json_includes(&archive["conversations"], fixture["archive"]["conversations"].clone());
    assert_eq!(
        pluck_field(&archive["events"], "seq"),
        pluck_field(&fixture["archive"]["events"], "seq")
    );
}

#[tokio::test]
async fn migration_1_sweep_cannot_write_after_migration() {
    let (installation, _) = Installation::restore_format_1().await;
    let old_sweep_connection = installation.postgres.connect().await.unwrap();
    installation.server.run_sweep().await;

    // Every transaction of the migration 1 sweep begins with this statement.
    let statement = "INSERT INTO chat_rounds.positions AS old VALUES ('default', '9-9') \
                   ON CONFLICT (tenant) DO UPDATE SET entry = '9-9'";
    let error = old_sweep_connection.batch_execute(statement).await.unwrap_err();
    assert_eq!(error.as_db_error().unwrap().column(), Some("is_listed"));
}

#[tokio::test]
async fn migration_2_sweep_cannot_write_after_migration() {
    let (installation, _) = Installation::restore_format_2().await;
    let old_sweep_connection = installation.postgres.connect().await.unwrap();
    installation.server.run_sweep().await;

    // The migration 2 sweep upserts a conversation with each of its events.
    let columns =
        "tenant, id, incarnation, rounds_used, last_seq, opened_at, updated_at, first_entry";
    let statement = format!(
        "INSERT INTO chat_rounds.conversations ({columns}) SELECT {columns} FROM chat_rounds.conversations \
         ON CONFLICT (tenant, id, incarnation) DO UPDATE SET last_seq = excluded.last_seq"
    );
    let error = old_sweep_connection.batch_execute(&statement).await.unwrap_err();
    assert_eq!(error.as_db_error().unwrap().column(), Some("writer_version"));
}

/// Returns the admin's overview and history of each of `ids`, without what depends on the store.
async fn read_conversations(admin: &User, ids: &Value) -> Vec<(Value, Vec<Value>)> {
    let mut conversations = Vec::new();
    for id in ids.as_array().unwrap() {
        let admin = admin.with_conversation(id.as_str().unwrap());
        let (mut overview, history) =
            (admin.get_conversation().await.assert_success(), admin.get_history().await);
        // These two derive from events that an erase has deleted.
        let is_erased = history.iter().any(|event| event["kind"] == "erased");
        if is_erased {
            overview["waiting_since"].take();
        }
        overview["archived"].take();
        overview["queue_position"].take();
        for participant in overview["participants"].as_object_mut().unwrap().values_mut() {
            *participant = if is_erased { Value::Null } else { participant["read_seq"].take() };
        }
        conversations.push((overview, history));
    }
    conversations
}

#[tokio::test]
async fn rows_of_earlier_releases_are_read_and_restored_as_they_were_in_redis() {
    for (installation, fixture) in
        [Installation::restore_format_1().await, Installation::restore_format_2().await]
    {
        let (admin, ids) =
            (&installation.users.admin, pluck_field(&fixture["archive"]["conversations"], "id"));
        installation.server.run_sweep().await;
        let from_redis = read_conversations(admin, &ids).await;
        assert!(from_redis.len() > 2 && admin.get_feed_events().await.len() > 10);

        installation
            .postgres
            .execute_sql("UPDATE chat_rounds.conversations SET state = NULL")
            .await;
        installation.redis.run_command::<()>("FLUSHALL").await;
        assert_eq!(read_conversations(admin, &ids).await, from_redis);

        let remove_versions = "UPDATE chat_rounds.positions SET version = 0, policy = NULL";
        installation.postgres.execute_sql(remove_versions).await;
        assert!(installation.server.run_sweep().await.restored > 1);
        assert_eq!(read_conversations(admin, &ids).await, from_redis);
    }
}
