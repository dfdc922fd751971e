//! What one user's sockets can cost the harness, and sockets that Redis has lost.

use chat_rounds_tests::{
    Env, Harness, Redis, TestSocket, TestUsers, assert_json_includes, create_isolated_command,
    get_binary_directory,
};
use serde_json::json;

use crate::support::*;

#[tokio::test]
async fn sockets_that_send_no_frame_cannot_exhaust_file_descriptors() {
    const OPEN_FILE_LIMIT: usize = 200;
    let redis = Redis::plain().await;
    let mut command = create_isolated_command("sh", &redis.env());
    command.args(["-c", &format!("ulimit -n {OPEN_FILE_LIMIT} && exec \"$0\" \"$@\"")]);
    command.arg(get_binary_directory().join("chat-rounds"));
    let harness = Harness::from_command(command).await;
    let TestUsers { patient, .. } = TestUsers::new(&harness.url);

    // The client reads nothing, so it does not acknowledge a close frame either.
    let mut sockets = Vec::new();
    for _ in 0..OPEN_FILE_LIMIT + 100 {
        sockets.push(TestSocket::open(&patient.create_socket_url().await).await.unwrap());
        assert!(!harness.process.read_output().contains("cannot accept a connection"));
    }
    let newest_sockets = sockets.split_off(sockets.len() - 16);
    for mut socket in sockets {
        socket.expect_closing_frame("too_many_sockets").await;
    }
    for mut socket in newest_sockets {
        socket.sync_events().await;
    }
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn unread_sockets_share_one_copy_of_each_frame() {
    for is_sent_through_peer in [false, true] {
        let redis = Redis::plain().await;
        // With huge pages, each thread that starts would count as 2 MiB.
        let env: Env = redis.env().with("MIMALLOC_ALLOW_THP", "0").with("LOG_LEVEL", "off");
        let (harness, peer) = tokio::join!(Harness::start(&env), Harness::start(&env));
        let TestUsers { admin, patient, doctor, .. } = TestUsers::new(&harness.url);
        let doctor = if is_sent_through_peer { doctor.with_url(&peer.url) } else { doctor };
        admin.open_conversation(json!({})).await.assert_status(201);
        let quotas = json!({"messages_per_minute": 10_000, "bytes_per_day": 1 << 30});
        admin.update_policy(quotas).await.assert_success();
        let mut sockets = Vec::new();
        for _ in 0..16 {
            sockets.push(patient.connect_socket().await);
        }

        let initial_peak_kib = read_peak_memory_kib(&harness);
        for _ in 0..280 {
            doctor.send_text(&"x".repeat(30_000)).await.assert_success();
        }
        // A full queue is 4 MiB, so a copy for each socket would be 60 MiB.
        let growth_kib = read_peak_memory_kib(&harness) - initial_peak_kib;
        assert!(growth_kib < 24 * 1024, "{growth_kib} KiB, peer: {is_sent_through_peer}");
    }
}

#[tokio::test]
async fn socket_newer_than_a_restored_snapshot_is_closed() {
    let mut redis = Redis::plain().await;
    let (_harness, TestUsers { admin, patient, doctor, .. }) = start_harness(&redis.env()).await;
    admin.open_conversation(json!({})).await.assert_status(201);
    let mut older_socket = patient.connect_socket().await;
    let mut late_subscriber = TestSocket::open(&doctor.create_socket_url().await).await.unwrap();
    let snapshot = redis.take_snapshot().await;
    late_subscriber.sync_events().await;
    let mut newer_socket = patient.connect_socket().await;

    redis.restore_snapshot(&snapshot).await;
    newer_socket.expect_closing_frame("unknown_socket").await;
    late_subscriber.expect_closing_frame("unknown_socket").await;
    doctor.send_text("After the restore").await.assert_success();
    assert_json_includes(
        older_socket.expect_events().await,
        json!([{"body": "After the restore"}]),
    );
}
