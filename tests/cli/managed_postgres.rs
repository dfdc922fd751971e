//! The PostgreSQL that the harness starts for `ARCHIVE_URL=local`.

use std::fs::{Permissions, set_permissions};
use std::os::unix::fs::PermissionsExt;

use chat_rounds_tests::{Harness, Signal, wait_until};
use serde_json::json;
use tokio_postgres::{Client, NoTls};

use crate::support::*;

fn read_archive_url(harness: &Harness) -> String {
    std::fs::read_to_string(harness.home.path().join(".chat-rounds/postgres/url")).unwrap()
}

async fn connect(url: &str) -> Result<Client, tokio_postgres::Error> {
    let (client, connection) = tokio_postgres::connect(url, NoTls).await?;
    tokio::spawn(connection);
    Ok(client)
}

async fn wait_for_archived_events(url: &str, expected_count: usize) {
    let client = connect(url).await.unwrap();
    wait_until("the events are archived", async || {
        let rows = client.query("SELECT FROM chat_rounds.events", &[]).await.ok()?;
        (rows.len() == expected_count).then_some(())
    })
    .await;
}

#[tokio::test]
async fn local_archive_is_private_survives_a_kill_and_stops_with_the_harness() {
    let (mut harness, users) = start_harness(&create_test_env().with("ARCHIVE_URL", "local")).await;
    assert_contains_all(&harness.process.read_output(), &["Started PostgreSQL on 127.0.0.1:"]);
    users.admin.open_conversation(json!({})).await.assert_status(201);
    let url = read_archive_url(&harness);
    wait_for_archived_events(&url, 1).await;
    let (_, address) = url.split_once('@').unwrap();
    assert!(connect(&format!("postgres://chat:wrong@{address}")).await.is_err());
    let client = connect(&url).await.unwrap();
    let listen_addresses = client.query_one("SHOW listen_addresses", &[]).await.unwrap();
    assert_eq!(listen_addresses.get::<_, &str>(0), "127.0.0.1");
    // A marker shows that the next start keeps the data, since the sweep would refill a new archive.
    client.batch_execute("CREATE TABLE marker ()").await.unwrap();

    harness.restart().await;
    wait_for_output(&mut harness.process, "Ctrl-C").await;
    users.patient.send_text("After the restart").await.assert_success();
    let url = read_archive_url(&harness);
    wait_for_archived_events(&url, 2).await;
    connect(&url).await.unwrap().batch_execute("TABLE marker").await.unwrap();

    harness.process.stop(Signal::TERM);
    assert!(connect(&url).await.is_err());
}

#[tokio::test]
async fn root_is_told_when_postgresql_cannot_reach_the_data_directory() {
    if !rustix::process::geteuid().is_root() {
        return eprintln!("NOT RUN: this test needs root");
    }
    let home = tempfile::tempdir().unwrap();
    set_permissions(&home, Permissions::from_mode(0o700)).unwrap();
    let env = create_test_env().with("ARCHIVE_URL", "local");
    let command = create_cli_command(home.path(), &env, "serve --listen 127.0.0.1:0");
    let (exit_code, output) = run_to_exit(command).await;
    assert_eq!(exit_code, 1, "{output}");
    assert_contains_all(&output, &["does not run as root", "--data"]);
}
