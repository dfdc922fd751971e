//! Polls with `wait`.

use std::time::{Duration, Instant};

use chat_rounds_tests::*;
use futures_util::future::join_all;
use serde_json::json;
use tokio::join;

#[tokio::test]
async fn new_event_wakes_every_waiting_inbox_and_feed_poll() {
    let (app, TestUsers { admin, patient, doctor, .. }) = TestApp::start().await;
    let (phone, laptop) = (patient.with_id("patient"), patient.with_id("patient"));
    let open_conversation = async {
        app.redis.wait_for_blocked_clients(3).await;
        admin.open_conversation(json!({})).await.assert_status(201);
    };
    let (phone_poll, laptop_poll, feed_poll, ()) = join!(
        phone.poll_inbox(20),
        laptop.poll_inbox(20),
        admin.get("/v1/feed?wait=20"),
        open_conversation
    );
    for response in [phone_poll, laptop_poll, feed_poll] {
        response.assert_json_includes(json!({"events": [{"kind": "opened"}], "reset": false}));
    }

    // The delay exceeds the timeout of a non-blocking Redis command.
    let delayed_send = async {
        tokio::time::sleep(Duration::from_secs(3)).await;
        doctor.send_text("Sorry to keep you").await.assert_success();
    };
    let (response, ()) = join!(phone.poll_inbox(20), delayed_send);
    response.assert_json_includes(json!({"events": [{"seq": 2}]}));
}

#[tokio::test]
async fn cancelled_poll_loses_no_message() {
    let (app, TestUsers { patient, doctor, .. }) = TestApp::with_conversation(json!({})).await;
    patient.drain_inbox().await;
    tokio::select! {
        response = patient.poll_inbox(20) => panic!("{response}"),
        () = app.redis.wait_for_blocked_clients(1) => {}
    }
    doctor.send_text("Hello").await.assert_success();
    let poll_path = format!("/v1/inbox?wait=20&after={}", patient.cursor());
    for _ in 0..2 {
        patient.get(&poll_path).await.assert_json_includes(json!({"events": [{"body": "Hello"}]}));
    }
}

#[tokio::test]
async fn empty_page_sets_retry_after_ms_only_if_the_poll_did_not_wait() {
    let redis = Redis::start().await;
    for (max_wait, wait, should_wait) in
        [("25", 0, false), ("25", 1, true), ("1", 9999, true), ("0", 20, false)]
    {
        let server = TestServer::start(&redis.env().with("MAX_WAIT_SECONDS", max_wait)).await;
        let users = TestUsers::new(&server.url);
        let started = Instant::now();
        let page = users
            .patient
            .poll_inbox(wait)
            .await
            .assert_json_includes(json!({"events": [], "more": false}));
        assert_eq!(page["retry_after_ms"], if should_wait { 0 } else { 1000 }, "{max_wait} {wait}");
        assert!(!should_wait || started.elapsed() >= Duration::from_secs(1));
    }
}

#[tokio::test]
async fn seventeenth_waiting_poll_of_one_user_is_rate_limited() {
    let (app, TestUsers { admin, patient, stranger, .. }) = TestApp::start().await;
    let waiting_polls = join_all((0..16).map(|_| patient.get("/v1/inbox?wait=25")));
    let (responses, ()) = join!(waiting_polls, async {
        app.redis.wait_for_blocked_clients(16).await;
        assert!(patient.poll_inbox(25).await.assert_error(429, "rate_limited").contains("16"));
        patient.poll_inbox(0).await.assert_success();
        stranger.poll_inbox(1).await.assert_success();
        admin.open_conversation(json!({})).await.assert_status(201);
    });
    for response in responses {
        response.assert_json_includes(json!({"events": [{"kind": "opened"}]}));
    }
    patient.drain_inbox().await;
    patient.poll_inbox(1).await.assert_json_includes(json!({"events": []}));
}
