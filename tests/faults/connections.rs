//! Lost connections and a flushed script cache on a healthy Redis. No client may see an error.

use std::time::Duration;

use chat_rounds_tests::{Redis, TestUsers, pluck_field, sign_token, wait_until};
use serde_json::json;
use tokio::io::AsyncWriteExt;
use tokio::net::TcpStream;

use crate::checker::AllowedLoss;
use crate::deployment::{Deployment, DeploymentKind};
use crate::scenario::Scenario;
use crate::sleep_ms;
use crate::stale_attempts::get_script_sha1;

pub const SLOW_HANDSHAKE: Duration = Duration::from_millis(1600);
pub const SWEEP_SCRIPTS: [&str; 3] =
    ["timers/close_expired", "erasure/erase_backlog_conversation", "recovery/advance_version"];

test_each_deployment!(
    write_with_lost_reply_is_applied_once,
    lost_connections_and_scripts_cause_no_errors,
    lost_sweep_replies_lose_nothing,
    slow_handshake_causes_no_lasting_outage,
    long_poll_survives_redis_disconnect,
    disconnected_poll_consumes_no_events,
);

async fn write_with_lost_reply_is_applied_once(kind: DeploymentKind) {
    let scenario = Scenario::with_proxy(kind, Redis::plain().await).await;
    let TestUsers { admin, patient, doctor, .. } = scenario.create_users("manual");
    // The first iteration loads the scripts, so that no dropped reply is a `NOSCRIPT` error.
    for (conversation, drops_replies) in [("warm-up", false), ("faulty", true)] {
        let [admin, patient, doctor] =
            [&admin, &patient, &doctor].map(|user| user.with_conversation(conversation));
        // Of a write's Redis commands, only the write script names a participant's list.
        let drop_next_reply =
            || drops_replies.then(|| scenario.proxy().drop_reply_to("{manual}:l:patient"));
        drop_next_reply();
        admin.open_conversation(json!({})).await.assert_status(201);
        drop_next_reply();
        patient.send_text("question").await.assert_json_includes(json!({"messages": [{"seq": 2}]}));
        drop_next_reply();
        doctor.send_text("answer").await.assert_json_includes(json!({"rounds_left": 5}));
        drop_next_reply();
        patient.mark_read(3).await.assert_json_includes(json!({"unread": 0, "read_seq": 3}));
        drop_next_reply();
        admin
            .grant_rounds(json!({"id": "order", "rounds": 2}))
            .await
            .assert_json_includes(json!({"rounds_left": 7}));
        drop_next_reply();
        doctor.close_conversation().await.assert_json_includes(json!({"last_seq": 6}));
        drop_next_reply();
        admin.erase_conversation().await.assert_status(204);
        assert_eq!(pluck_field(admin.get_history().await, "seq"), json!([6, 7]));
    }
    assert_eq!(scenario.proxy().dropped_reply_count(), 7);

    wait_until("the replies to three messages are dropped", async || {
        scenario.proxy().drop_reply_to(":m:consult-");
        scenario.wait_for_progress().await;
        (scenario.workloads[0].journal.lock().duplicate_count >= 3).then_some(())
    })
    .await;
    verify_no_client_errors(scenario).await;
}

async fn lost_connections_and_scripts_cause_no_errors(kind: DeploymentKind) {
    let scenario = Scenario::with_proxy(kind, Redis::plain().await).await;
    scenario.deployment.run_while_suspended(|| scenario.proxy().blackhole_connections());
    scenario.wait_for_progress().await;
    scenario.redis.run_command::<()>("SCRIPT FLUSH").await;
    scenario.wait_for_progress().await;
    scenario.redis.run_command::<()>("SCRIPT FLUSH").await;
    scenario.deployment.run_while_suspended(|| scenario.proxy().close_connections());
    verify_no_client_errors(scenario).await;
}

async fn lost_sweep_replies_lose_nothing(kind: DeploymentKind) {
    let scenario = Scenario::with_proxy(kind, Redis::plain().await).await;
    for (index, script) in SWEEP_SCRIPTS.into_iter().enumerate() {
        scenario.proxy().drop_reply_to(get_script_sha1(script));
        let condition = format!("the reply to {script} is dropped");
        wait_until(&condition, async || {
            (scenario.proxy().dropped_reply_count() > index).then_some(())
        })
        .await;
    }
    verify_no_client_errors(scenario).await;
}

/// The handshake takes longer than one attempt may.
async fn slow_handshake_causes_no_lasting_outage(kind: DeploymentKind) {
    let mut scenario = Scenario::with_authentication(kind, Redis::plain().await).await;
    scenario.proxy().set_handshake_delay(SLOW_HANDSHAKE);
    scenario.proxy().close_connections();
    scenario.wait_for_writes().await;
    scenario.proxy().set_handshake_delay(Duration::ZERO);
    scenario.verify(AllowedLoss::None).await;
}

async fn verify_no_client_errors(mut scenario: Scenario) {
    scenario.verify(AllowedLoss::None).await;
    let journal = &scenario.workloads[0].journal;
    assert_eq!((journal.count_failures(0), journal.count_failures(503)), (0, 0), "requests failed");
}

async fn long_poll_survives_redis_disconnect(kind: DeploymentKind) {
    let redis = Redis::plain().await;
    let deployment = Deployment::start(kind, &redis.env()).await;
    let TestUsers { admin, patient, doctor, .. } = TestUsers::new(deployment.url());
    admin.open_conversation(json!({})).await.assert_status(201);
    patient.send_text("question").await.assert_success();
    patient.drain_inbox().await;
    patient.poll_inbox(0).await.assert_json_includes(json!({"events": []}));

    let delayed_answer = async {
        redis.wait_for_blocked_clients(1).await;
        // Exceeds the Redis client library's default response timeout of 500 ms.
        sleep_ms(3000).await;
        redis.run_command::<()>("CLIENT KILL TYPE normal").await;
        redis.run_command::<()>("SCRIPT FLUSH").await;
        doctor.send_text("answer").await.assert_success();
    };
    let (page, ()) = tokio::join!(patient.poll_inbox(20), delayed_answer);
    page.assert_json_includes(json!({"events": [{"seq": 3, "body": "answer"}], "reset": false}));
    admin.get_conversation().await.assert_json_includes(json!({"last_seq": 3, "rounds_used": 1}));
}

async fn disconnected_poll_consumes_no_events(kind: DeploymentKind) {
    let redis = Redis::plain().await;
    let deployment = Deployment::start(kind, &redis.env()).await;
    let TestUsers { admin, patient, doctor, .. } = TestUsers::new(deployment.url());
    admin.open_conversation(json!({})).await.assert_status(201);
    patient.drain_inbox().await;

    let poll_path = format!("/v1/inbox?wait=20&after={}", patient.cursor());
    let token = sign_token(&patient.claims);
    let request = format!("GET {poll_path} HTTP/1.1\r\nHost: a\r\nAuthorization: Bearer {token}");
    let mut socket =
        TcpStream::connect(deployment.url().trim_start_matches("http://")).await.unwrap();
    socket.write_all(format!("{request}\r\n\r\n").as_bytes()).await.unwrap();
    redis.wait_for_blocked_clients(1).await;
    drop(socket);
    doctor.send_text("are you there?").await.assert_success();

    for _device in ["phone", "laptop"] {
        let page =
            patient.get(&poll_path).await.assert_json_includes(json!({"events": [{"seq": 2}]}));
        let next_path = format!("/v1/inbox?after={}", page["cursor"].as_str().unwrap());
        patient.get(&next_path).await.assert_json_includes(json!({"events": [], "reset": false}));
    }
}
