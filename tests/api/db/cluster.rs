//! Routing in cluster mode.

use chat_rounds_tests::*;
use serde_json::json;

use crate::common::*;

#[tokio::test]
async fn client_connects_only_to_needed_nodes_and_caches_redirects() {
    let cluster = Redis::cluster(0).await;
    // This tenant is on the third shard, and the URL names the first.
    let open_at = async |server: &TestServer, id| {
        TestUsers::new(&server.url)
            .with_tenant("a")
            .admin
            .with_conversation(id)
            .open_conversation(json!({}))
            .await
            .assert_status(201);
    };
    open_at(&TestServer::start(&cluster.env()).await, "registering").await;
    let [endpoint, unused_node, _] = &cluster.nodes[..] else { panic!("expected three shards") };
    cluster.run_on_all_nodes("CONFIG RESETSTAT").await;

    let server = TestServer::start(&cluster.env()).await;
    for id in ["first", "second", "third"] {
        open_at(&server, id).await;
    }
    // The only connection is the one that runs this `INFO`.
    assert_eq!(unused_node.get_info_field("total_connections_received").await, 1);
    let error_stats: redis::InfoDict = endpoint.run_command("INFO errorstats").await;
    assert_eq!(error_stats.get::<String>("errorstat_MOVED").unwrap(), "count=1");
}

#[tokio::test]
async fn sweep_finds_tenants_on_every_shard() {
    let cluster = Redis::cluster(0).await;
    let server = TestServer::start(&cluster.env()).await;
    for tenant in ["a", "b", "c"] {
        let users = TestUsers::new(&server.url).with_tenant(tenant);
        users.admin.open_conversation(json!({})).await.assert_status(201);
        complete_round(&users).await;
    }
    for node in &cluster.nodes {
        assert_eq!(node.run_command::<Vec<String>>("KEYS cr:*:feed").await.len(), 1);
    }
    server.clock.advance(3 * DAY);
    assert_eq!(server.run_sweep().await.closed, 3);
}
