//! At `maxmemory`, writes are rejected atomically and no key is evicted. Reads, and the operations
//! that free memory, still work.

use chat_rounds_tests::{Redis, TestUsers, pluck_field};
use serde_json::json;

use crate::archive::wait_until_purged;
use crate::checker::AllowedLoss;
use crate::deployment::DeploymentKind;
use crate::scenario::Scenario;

test_each_deployment!(
    full_redis_with_noeviction_loses_nothing,
    full_redis_with_volatile_lru_loses_nothing
);

async fn full_redis_with_noeviction_loses_nothing(kind: DeploymentKind) {
    verify_memory_limit(kind, "noeviction").await;
}

async fn full_redis_with_volatile_lru_loses_nothing(kind: DeploymentKind) {
    verify_memory_limit(kind, "volatile-lru").await;
}

async fn verify_memory_limit(kind: DeploymentKind, eviction_policy: &str) {
    let redis = Redis::with_config(&format!("maxmemory-policy {eviction_policy}")).await;
    let mut scenario = Scenario::start(kind, redis).await;
    let users = scenario.create_users("manual");
    for id in ["consult", "to-erase"] {
        users.admin.with_conversation(id).open_conversation(json!({})).await.assert_status(201);
        users.patient.with_conversation(id).send_text("question").await.assert_success();
    }

    // At the limit, client buffers make usage fluctuate, so only some writes are rejected.
    let used_memory = scenario.redis.get_info_field("used_memory").await;
    scenario.redis.run_command::<()>(&format!("CONFIG SET maxmemory {used_memory}")).await;
    scenario.wait_for_503s(0, 10).await;
    scenario.redis.run_command::<()>("CONFIG SET maxmemory 1").await;
    scenario.redis.run_command::<()>("SCRIPT FLUSH").await;
    assert_writes_are_rejected_atomically(&users).await;
    assert_reads_and_cleanup_succeed(&scenario, &users).await;

    assert_eq!(scenario.redis.get_info_field("evicted_keys").await, 0);
    let keyspace: String = scenario.redis.run_command("INFO keyspace").await;
    assert!(keyspace.contains("expires=0,"), "a key with a TTL can be evicted: {keyspace}");
    scenario.redis.run_command::<()>("CONFIG SET maxmemory 0").await;
    scenario.verify(AllowedLoss::None).await;
}

async fn assert_writes_are_rejected_atomically(TestUsers { admin, doctor, .. }: &TestUsers) {
    let before = (admin.get_conversation().await.assert_success(), admin.get_feed_events().await);
    let batch = json!([{"id": "1", "body": "an"}, {"id": "2", "body": "answer"}]);
    doctor.send_messages(batch).await.assert_error(503, "unavailable");
    doctor.with_direct_scope().send_direct("nurse", "hello").await.assert_error(503, "unavailable");
    admin.grant_rounds(json!({"id": "order", "rounds": 1})).await.assert_error(503, "unavailable");
    admin
        .with_conversation("new")
        .open_conversation(json!({}))
        .await
        .assert_error(503, "unavailable");
    admin.with_conversation("new").get_conversation().await.assert_error(404, "not_found");
    assert_eq!(
        (admin.get_conversation().await.assert_success(), admin.get_feed_events().await),
        before
    );
}

async fn assert_reads_and_cleanup_succeed(
    scenario: &Scenario,
    TestUsers { admin, patient, doctor, .. }: &TestUsers,
) {
    assert_eq!(doctor.get_inbox_events().await.len(), 4);
    assert_eq!(patient.get_history().await.len(), 2);
    doctor.get("/v1/conversations").await.assert_json_includes(json!({"conversations": [{}, {}]}));
    doctor.mark_read(2).await.assert_json_includes(json!({"unread": 0}));
    scenario
        .create_users("new-tenant")
        .patient
        .poll_inbox(0)
        .await
        .assert_json_includes(json!({"events": []}));

    admin.with_conversation("to-erase").erase_conversation().await.assert_status(204);
    assert_eq!(
        pluck_field(admin.with_conversation("to-erase").get_history().await, "kind"),
        json!(["closed", "erased"])
    );
    patient.close_conversation().await.assert_json_includes(json!({"status": "closed"}));
    admin
        .update_policy(json!({"retention_seconds": 1}))
        .await
        .assert_json_includes(json!({"retention_seconds": 1}));
    wait_until_purged(admin).await;
    let query = "SELECT seq FROM chat_rounds.events
        WHERE tenant = 'manual' AND conversation = 'consult' ORDER BY seq";
    assert_eq!(pluck_field(scenario.archive.query_rows(query).await, "seq"), json!([1, 2, 3, 4]));
}
