//! Redis loses data that no archive restores. The remaining data must be consistent, and affected
//! cursors must be reset.

use std::time::Instant;

use chat_rounds_tests::{Redis, TestUsers, User, pluck_field, wait_until};
use serde_json::json;

use crate::checker::AllowedLoss;
use crate::deployment::{Deployment, DeploymentKind};
use crate::scenario::Scenario;
use crate::workload::SUBSCRIBER_COUNT;

test_each_deployment!(
    flushall_resets_every_cursor,
    snapshot_restore_loses_only_newer_writes,
    cursor_ahead_of_restored_snapshot_is_reset,
    lost_user_and_tenant_keys_reset_only_that_user,
    lost_feed_resets_only_feed_cursor,
    lost_conversation_key_grants_no_free_round,
    conversation_expires_without_timers_key,
);

async fn flushall_resets_every_cursor(kind: DeploymentKind) {
    let started_at = Instant::now();
    let mut scenario = Scenario::without_archive(kind, Redis::plain().await).await;
    scenario.redis.run_command::<()>("FLUSHALL").await;
    let flushed_at = Instant::now();
    scenario.raise_quotas(&scenario.workloads[0].tenant).await;
    scenario.verify(AllowedLoss::Writes(started_at..flushed_at)).await;
    assert_eq!(
        scenario.workloads[0].journal.lock().reset_count,
        SUBSCRIBER_COUNT,
        "one per subscriber"
    );
}

async fn snapshot_restore_loses_only_newer_writes(kind: DeploymentKind) {
    let mut scenario = Scenario::without_archive(kind, Redis::plain().await).await;
    let (saved_at, snapshot) = (Instant::now(), scenario.redis.take_snapshot().await);
    scenario.wait_for_progress().await;
    scenario.redis.kill();
    let killed_at = Instant::now();
    scenario.redis.restore_snapshot(&snapshot).await;
    scenario.verify(AllowedLoss::Writes(saved_at..killed_at)).await;
    assert_eq!(
        scenario.workloads[0].journal.lock().reset_count,
        SUBSCRIBER_COUNT,
        "one per subscriber"
    );
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
#[should_panic(expected = "acknowledged write was lost")]
async fn checker_detects_lost_write() {
    let mut scenario =
        Scenario::without_archive(DeploymentKind::Harness, Redis::plain().await).await;
    let snapshot = scenario.redis.take_snapshot().await;
    let empty_interval = Instant::now()..Instant::now();
    scenario.wait_for_progress().await;
    scenario.redis.restore_snapshot(&snapshot).await;
    scenario.verify(AllowedLoss::Writes(empty_interval)).await;
}

async fn cursor_ahead_of_restored_snapshot_is_reset(kind: DeploymentKind) {
    let mut redis = Redis::plain().await;
    let deployment = Deployment::start(kind, &redis.env()).await;
    let TestUsers { admin, patient, doctor, .. } =
        TestUsers::new(deployment.url()).map(User::with_retries);
    admin.open_conversation(json!({})).await.assert_success();
    doctor.send_text("retained").await.assert_success();
    let snapshot = redis.take_snapshot().await;
    for _ in 3..=9 {
        doctor.send_text("lost").await.assert_success();
    }
    assert_eq!(patient.drain_inbox().await.len(), 9);

    redis.restore_snapshot(&snapshot).await;
    for _ in 0..12 {
        doctor.send_text("new").await.assert_success();
    }
    let page =
        patient.poll_inbox(20).await.assert_json_includes(json!({"reset": true, "more": false}));
    assert_eq!(pluck_field(&page["events"], "seq"), json!(Vec::from_iter(1..=14)));
    assert_eq!(page["events"], json!(patient.get_history().await));
}

async fn lost_user_and_tenant_keys_reset_only_that_user(kind: DeploymentKind) {
    let mut scenario = Scenario::without_archive(kind, Redis::plain().await).await;
    let tenant = &scenario.workloads[0].tenant;
    // Deleting the `tenant` key below makes the next request register the tenant again.
    scenario.redis.run_command::<()>("DEL cr:tenants").await;
    // One `DEL`, because an up-to-date socket that is still in its account would need no reset.
    let keys = ["i:doctor", "l:doctor", "a:doctor", "p:doctor", "tenant"];
    let full_keys = keys.map(|key| format!("cr:{{{tenant}}}:{key}")).join(" ");
    assert_eq!(scenario.redis.run_command::<usize>(&format!("DEL {full_keys}")).await, keys.len());
    scenario.raise_quotas(tenant).await;
    scenario.verify(AllowedLoss::Inbox("doctor")).await;
    assert_eq!(scenario.workloads[0].journal.lock().reset_count, 2, "the doctor's poll and socket");
}

async fn lost_feed_resets_only_feed_cursor(kind: DeploymentKind) {
    let mut scenario = Scenario::start(kind, Redis::plain().await).await;
    delete_key(&scenario.redis, &scenario.workloads[0].tenant, "feed").await;
    scenario.verify(AllowedLoss::Feed).await;
    assert_eq!(scenario.workloads[0].journal.lock().reset_count, 1);
}

/// In each of three tenants, a consultation with no rounds left loses a different key.
async fn lost_conversation_key_grants_no_free_round(kind: DeploymentKind) {
    let mut scenario = Scenario::start(kind, Redis::plain().await).await;
    let (terms, grant) = (json!({"rounds": 0}), json!({"id": "order", "rounds": 1}));
    for (tenant, key, expected_statuses) in [
        ("state", "s:consult", [409, 404]),
        ("events", "e:consult", [200, 200]),
        ("ids", "m:consult", [200, 409]),
    ] {
        let TestUsers { admin, patient, doctor, .. } = scenario.create_users(tenant);
        admin.open_conversation(terms.clone()).await.assert_status(201);
        admin.grant_rounds(grant.clone()).await.assert_success();
        patient.send_text("question").await.assert_success();
        doctor.send_text("answer").await.assert_json_includes(json!({"rounds_left": 0}));
        delete_key(&scenario.redis, tenant, key).await;

        let retries =
            [admin.open_conversation(terms.clone()).await, admin.grant_rounds(grant.clone()).await];
        assert_eq!(
            retries.map(|response| response.status),
            expected_statuses,
            "after deleting {key}"
        );
        if tenant == "state" {
            patient.send_text("for free?").await.assert_error(404, "not_found");
            doctor.send_text("more").await.assert_error(404, "not_found");
            patient.poll_inbox(0).await.assert_json_includes(json!({"events": []}));
        } else {
            patient.send_text("for free?").await.assert_error(409, "rounds_exhausted");
            doctor
                .send_text("more")
                .await
                .assert_json_includes(json!({"messages": [{"seq": 5}], "rounds_left": 0}));
            patient
                .get_conversation()
                .await
                .assert_json_includes(json!({"rounds_used": 1, "last_message": {"seq": 5}}));
            let expected_seqs =
                if tenant == "events" { json!([5]) } else { json!([1, 2, 3, 4, 5]) };
            for events in [
                patient.get_history().await,
                patient.get_inbox_events().await,
                admin.get_feed_events().await,
            ] {
                assert_eq!(pluck_field(events, "seq"), expected_seqs, "after deleting {key}");
            }
        }
        doctor.get("/v1/conversations").await.assert_success();
        admin.erase_conversation().await.assert_status(204);
    }
    scenario.verify(AllowedLoss::None).await;
}

async fn conversation_expires_without_timers_key(kind: DeploymentKind) {
    let redis = Redis::plain().await;
    let deployment = Deployment::start(kind, &redis.env()).await;
    let TestUsers { admin, patient, .. } = TestUsers::new(deployment.url());
    admin.open_conversation(json!({"ttl_seconds": 2})).await.assert_status(201);
    redis.run_command::<()>("DEL cr:{default}:timers").await;
    wait_until("the status is `closed`", async || {
        (admin.get_conversation().await.assert_success()["status"] == "closed").then_some(())
    })
    .await;
    patient.send_text("too late").await.assert_error(409, "conversation_closed");
    admin.erase_conversation().await.assert_status(204);
    assert_eq!(pluck_field(admin.get_history().await, "kind"), json!(["closed", "erased"]));
}

async fn delete_key(redis: &Redis, tenant: &str, key: &str) {
    assert!(
        redis.run_command::<bool>(&format!("DEL cr:{{{tenant}}}:{key}")).await,
        "{key} does not exist"
    );
}
