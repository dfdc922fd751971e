//! Reads while PostgreSQL is down or slow, and through a connection pooler.

use std::time::{Duration, Instant};

use futures_util::future::join_all;

use super::*;

/// Leaves `consult` in the archive only, and opens `live`.
async fn archive_one_and_open_another(app: &TestApp, users: &TestUsers) -> TestUsers {
    users.patient.send_text("Archived").await.assert_success();
    close_and_purge(app, &users.admin).await;
    let live = users.with_conversation("live");
    live.admin.open_conversation(json!({})).await.assert_status(201);
    live
}

#[tokio::test]
async fn outage_fails_only_the_reads_that_need_the_archive() {
    let (mut postgres, app, users) = start_with_postgres(Postgres::dedicated().await).await;
    let live = archive_one_and_open_another(&app, &users).await;
    let patient = &users.patient;
    patient.get_conversation().await.assert_success();

    postgres.stop();
    assert_eq!(live.patient.get_history().await.len(), 1);
    live.patient.get_conversation().await.assert_success();
    patient
        .get("/v1/conversations?status=open")
        .await
        .assert_json_includes(json!({"next_page": null}));
    let first_page = patient.get("/v1/conversations").await.assert_success();
    assert_eq!(pluck_field(&first_page["conversations"], "id"), json!(["live"]));
    let next_page = format!("/v1/conversations?page={}", first_page["next_page"].as_str().unwrap());
    for path in [&patient.conversation_path(""), &patient.conversation_path("/events"), &next_page]
    {
        patient.get(path).await.assert_error(503, "unavailable");
    }

    postgres.restart().await;
    assert_eq!(patient.get_history().await[1]["body"], "Archived");
    // The pool's idle connection is now dead.
    postgres.restart().await;
    assert_eq!(patient.get_history().await[1]["body"], "Archived");
}

#[tokio::test]
async fn outage_leaves_the_untrimmed_part_of_a_direct_history_readable() {
    let (mut postgres, app, users) = start_with_postgres(Postgres::dedicated().await).await;
    let TestUsers { patient, .. } = start_direct_conversation(&users).await;
    app.clock.advance(RETENTION - 60);
    patient.send_text("Recent").await.assert_success();
    advance_and_sweep(&app, 120).await;

    postgres.stop();
    let get_page =
        async |query| patient.get(&patient.conversation_path(&format!("/events?{query}"))).await;
    get_page("before=99")
        .await
        .assert_json_includes(json!({"events": [{"body": "Recent"}], "more": true}));
    get_page("after=1")
        .await
        .assert_json_includes(json!({"events": [{"body": "Recent"}], "more": false}));
    get_page("before=2").await.assert_error(503, "unavailable");
    get_page("after=0").await.assert_error(503, "unavailable");
}

#[tokio::test]
async fn slow_database_occupies_at_most_the_permitted_function_instances() {
    let (postgres, app, users) = start_with_archive().await;
    let live = archive_one_and_open_another(&app, &users).await;
    let env = app.redis.env().with("ARCHIVE_URL", postgres.url()).with("ARCHIVE_CONNECTIONS", "2");
    let gateway = Gateway::start(&env).await;
    let [patient, live_patient] =
        [&users.patient, &live.patient].map(|user| user.with_url(&gateway.url));
    // Starts the instances beforehand, since the statement timeout is short.
    for response in join_all([(); 4].map(|()| live_patient.get_conversation())).await {
        response.assert_success();
    }
    let waiting_sessions = "SELECT 1 FROM pg_stat_activity \
        WHERE datname = current_database() AND wait_event_type = 'Lock'";

    let lock = postgres.execute_sql("BEGIN; LOCK chat_rounds.conversations").await;
    let started_at = Instant::now();
    let blocked_reads = join_all([(); 2].map(|()| patient.get_conversation()));
    let other_reads = async {
        wait_until("both permits wait for the lock", async || {
            (postgres.query_rows(waiting_sessions).await.len() == 2).then_some(())
        })
        .await;
        let detail = patient.get_conversation().await.assert_error(503, "unavailable");
        assert!(detail.contains("busy"), "{detail}");
        live_patient.get_conversation().await.assert_success();
    };
    let (responses, ()) = tokio::join!(blocked_reads, other_reads);
    for response in responses {
        response.assert_error(503, "unavailable");
    }
    assert!(started_at.elapsed() < Duration::from_secs(8));

    drop(lock);
    patient.get_conversation().await.assert_json_includes(json!({"archived": true}));
}

#[tokio::test]
async fn reads_and_the_sweep_share_one_server_connection_through_pgbouncer() {
    let postgres = Postgres::start().await;
    let pooler = PgBouncer::start(&postgres).await;
    let (app, users) = TestApp::with_settings(&[("ARCHIVE_URL", &pooler.url)]).await;
    enable_retention(&users.admin).await;
    users.admin.open_conversation(json!({})).await.assert_status(201);
    archive_one_and_open_another(&app, &users).await;

    let reads = (0..12).map(async |_| {
        assert_eq!(users.patient.get_history().await[1]["body"], "Archived");
        assert_eq!(list_all_pages(&users.patient, "limit=9").await.len(), 2);
    });
    tokio::join!(join_all(reads), app.run_sweep());
}
