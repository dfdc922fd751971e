//! Sweeps that reach their deadline.

use std::time::Duration;

use chat_rounds_sweep::Sweep;
use chat_rounds_tests::*;
use serde_json::json;
use tokio::time::Instant;

use crate::common::*;

#[tokio::test]
async fn next_sweep_resumes_the_work_of_one_that_timed_out() {
    let (app, TestUsers { admin, .. }) = TestApp::start().await;
    enable_retention(&admin).await;
    for index in 0..600 {
        admin
            .with_conversation(&index.to_string())
            .open_conversation(json!({"asker": index}))
            .await
            .assert_status(201);
    }
    app.clock.advance(3 * DAY);
    let sweep = Sweep::new(&app.redis.env().settings(), app.clock.to_clock());
    let partial_report = sweep.unwrap().run(Instant::now()).await.unwrap();
    assert!(!partial_report.finished);
    assert_eq!(partial_report.closed + app.run_sweep().await.closed, 600);

    app.clock.advance(RETENTION + 1);
    app.run_sweep().await;
    assert_only_permanent_keys(&app.redis).await;
}

#[tokio::test]
async fn unresponsive_shard_does_not_block_retention_on_other_shards() {
    let cluster = Redis::cluster(0).await;
    let server = TestServer::start(&cluster.env()).await;
    let admin = TestUsers::new(&server.url).admin;
    for tenant in 0..120 {
        let admin = admin.with_claim("tenant", tenant);
        enable_retention(&admin).await;
        admin.open_conversation(json!({})).await.assert_status(201);
    }
    server.clock.advance(3 * DAY);
    assert_eq!(server.run_sweep().await.closed, 120);
    server.clock.advance(RETENTION + 1);

    // Freeze a shard that is neither the sweep's endpoint nor the owner of `cr:tenants`.
    let tenant_list_port = cluster.find_node("cr:tenants").await.port.number;
    let frozen_node =
        cluster.nodes.iter().rfind(|node| node.port.number != tenant_list_port).unwrap();
    frozen_node.suspend();
    let sweep = Sweep::new(&cluster.env().settings(), server.clock.to_clock()).unwrap();
    let count_conversations =
        async || cluster.run_command::<Vec<String>>("KEYS cr:*:s:*").await.len();
    let count_before = count_conversations().await;
    wait_until("conversations on a healthy shard are deleted", async || {
        // 5 s is less than the unresponsive shard's tenants need to time out, 16 at a time.
        let _ = sweep.run(Instant::now() + Duration::from_secs(5)).await;
        (count_conversations().await < count_before).then_some(())
    })
    .await;
}
