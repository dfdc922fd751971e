//! An archive that is down, locked, read-only or at a newer migration.

use super::*;

async fn count_sweep_connections(postgres: &Postgres) -> usize {
    let condition = "datname = current_database() AND application_name = 'chat-rounds'";
    postgres.query_rows(&format!("SELECT pid FROM pg_stat_activity WHERE {condition}")).await.len()
}

#[tokio::test]
async fn archive_outage_blocks_retention_but_not_the_api() {
    let (mut postgres, app, users) = start_with_postgres(Postgres::dedicated().await).await;
    app.run_sweep().await;
    postgres.stop();

    complete_round(&users).await;
    start_direct_conversation(&users).await;
    users.patient.get("/healthz").await.assert_status(200);
    // The first sweep closes the conversation, and the second would purge it.
    for _ in 0..2 {
        app.clock.advance(RETENTION + 1);
        assert!(app.try_run_sweep().await.is_err());
    }
    let kinds = json!(["opened", "message", "message", "closed"]);
    assert_eq!(pluck_field(users.patient.get_history().await, "kind"), kinds);

    postgres.restart().await;
    assert_eq!(app.run_sweep().await.archived, 4);
    assert_eq!(pluck_field(query_events(&postgres).await, "seq"), json!([1, 2, 3, 4, 1]));
    expire_and_purge(&app).await;
}

#[tokio::test]
async fn harness_starts_during_an_archive_outage_and_archives_after_it() {
    let (mut postgres, redis) = (Postgres::dedicated().await, Redis::start().await);
    postgres.stop();
    let harness = Harness::start(&redis.env().with("ARCHIVE_URL", postgres.url())).await;
    let admin = TestUsers::new(&harness.url).admin;
    admin.get("/healthz").await.assert_status(200);
    admin.open_conversation(json!({})).await.assert_status(201);

    postgres.restart().await;
    let client = postgres.connect().await.unwrap();
    let check_archived =
        async || client.query_one("SELECT FROM chat_rounds.events", &[]).await.ok();
    wait_until("the event is archived", check_archived).await;
}

#[tokio::test]
async fn locked_row_blocks_only_its_tenant() {
    let (postgres, app, users) = start_with_archive().await;
    app.run_sweep().await;
    let lock_holder =
        postgres.execute_sql("BEGIN; SELECT FROM chat_rounds.conversations FOR UPDATE").await;
    users.patient.send_text("Blocked").await.assert_success();
    users.with_tenant("other").admin.open_conversation(json!({})).await.assert_status(201);

    let error = app.try_run_sweep().await.unwrap_err().to_string();
    assert!(error.contains("tenant default") && error.contains("lock"), "{error}");
    assert_eq!(pluck_field(query_events(&postgres).await, "tenant"), json!(["default", "other"]));

    lock_holder.batch_execute("COMMIT").await.unwrap();
    assert_eq!(app.run_sweep().await.archived, 1);
    assert_eq!(count_sweep_connections(&postgres).await, 1);
}

#[tokio::test]
async fn locked_table_fails_the_sweep_and_leaks_no_connection() {
    for lock_statement in ["CREATE INDEX ON chat_rounds.events (at)", "LOCK chat_rounds.positions"]
    {
        let (postgres, app, users) = start_with_archive().await;
        app.run_sweep().await;
        let lock_holder = postgres.execute_sql(&format!("BEGIN; {lock_statement}")).await;
        for tenant in 0..40 {
            users
                .admin
                .with_claim("tenant", tenant)
                .open_conversation(json!({}))
                .await
                .assert_status(201);
        }

        let error = app.try_run_sweep().await.unwrap_err().to_string();
        assert!(error.contains("lock") && !error.contains("tenant"), "{error}");
        let check_disconnected =
            async || (count_sweep_connections(&postgres).await == 0).then_some(());
        wait_until("the sweep's connections have ended", check_disconnected).await;

        lock_holder.batch_execute("ROLLBACK").await.unwrap();
        assert_eq!(app.run_sweep().await.archived, 40);
    }
}

#[tokio::test]
async fn small_tenants_share_a_transaction_and_a_rejected_one_fails_alone() {
    let (postgres, app, TestUsers { admin, .. }) = start_with_archive().await;
    let open_in_each_tenant = async |id| {
        for tenant in 0..40 {
            admin
                .with_claim("tenant", tenant)
                .with_conversation(id)
                .open_conversation(json!({}))
                .await
                .assert_status(201);
        }
    };
    open_in_each_tenant("first").await;
    assert_eq!(app.run_sweep().await.archived, 41);
    let transactions_query = "SELECT DISTINCT xmin::text FROM chat_rounds.events";
    assert_eq!(postgres.query_rows(transactions_query).await.len(), 1);

    postgres
        .execute_sql("ALTER TABLE chat_rounds.events ADD CHECK (tenant <> '7') NOT VALID")
        .await;
    open_in_each_tenant("second").await;
    let error = app.try_run_sweep().await.unwrap_err().to_string();
    assert!(error.starts_with("tenant 7:"), "{error}");
    assert_eq!(query_events(&postgres).await.len(), 41 + 39);
}

#[tokio::test]
async fn connected_sweep_stops_writing_after_a_newer_migration() {
    let (postgres, app, users) = start_with_archive().await;
    app.run_sweep().await;
    postgres.execute_sql("INSERT INTO chat_rounds.migrations VALUES (1000)").await;
    users.patient.send_text("For the newer sweep").await.assert_success();

    let error = app.try_run_sweep().await.unwrap_err().to_string();
    assert!(error.contains("newer chat-rounds"), "{error}");
    assert_eq!(query_events(&postgres).await.len(), 1);
}

#[tokio::test]
async fn sweep_after_a_failover_connects_to_the_new_primary() {
    let (old_primary, new_primary) = (Postgres::dedicated().await, Postgres::dedicated().await);
    let multi_host_url = format!(
        "postgres://chat@{},{}/postgres",
        old_primary.port().address(),
        new_primary.port().address()
    );
    let (app, TestUsers { admin, patient, .. }) =
        TestApp::with_settings(&[("ARCHIVE_URL", &multi_host_url)]).await;
    admin.open_conversation(json!({})).await.assert_status(201);
    assert_eq!(app.run_sweep().await.archived, 1);

    old_primary.set_config("default_transaction_read_only = on").await;
    patient.send_text("Anyone there?").await.assert_success();
    let error = app.try_run_sweep().await.unwrap_err().to_string();
    assert!(error.contains("read-only"), "{error}");

    app.run_sweep().await;
    assert_eq!(pluck_field(query_events(&new_primary).await, "kind"), json!(["opened", "message"]));
}

#[tokio::test]
async fn report_and_log_include_the_age_of_the_oldest_unarchived_event() {
    let (mut postgres, app, users) = start_with_postgres(Postgres::dedicated().await).await;
    assert_eq!(app.run_sweep().await.unarchived_seconds, 0);
    postgres.stop();
    app.clock.set(app.clock.now() - HOUR * 1000);
    users.with_tenant("other").admin.open_conversation(json!({})).await.assert_status(201);
    app.clock.advance(HOUR);
    users.patient.send_text("A later one").await.assert_success();

    let env = app.redis.env().with("ARCHIVE_URL", postgres.url());
    let mut sweep = Function::start("sweep", &env).await;
    sweep.invoke(&json!({})).await.unwrap_err();
    let log = sweep.process.read_output();
    let line = log.lines().find(|line| line.contains(r#""swept""#)).expect(&log);
    let age = line.parse::<Value>().unwrap()["unarchived_seconds"].as_u64().unwrap();
    assert!((HOUR..2 * HOUR).contains(&age), "{line}");

    postgres.restart().await;
    let report = sweep.invoke(&json!({})).await.unwrap();
    assert_json_includes(report, json!({"archived": 2, "unarchived_seconds": 0}));
}

#[tokio::test]
async fn unique_violation_in_a_migration_is_an_error() {
    let (postgres, app, _users) = start_with_archive().await;
    let conflicting_setup = "CREATE SCHEMA chat_rounds;
        CREATE TABLE chat_rounds.migrations (version integer PRIMARY KEY, flag boolean UNIQUE DEFAULT true)";
    postgres.execute_sql(conflicting_setup).await;
    let error = app.try_run_sweep().await.unwrap_err().to_string();
    assert!(error.contains("migrations_flag_key"), "{error}");
}
