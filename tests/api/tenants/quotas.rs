//! The policy's per-user limits on sending and reading.

use chat_rounds_tests::*;
use serde_json::json;

use crate::common::*;

#[tokio::test]
async fn messages_per_minute_counts_new_messages_per_sender() {
    let (app, TestUsers { admin, patient, doctor, .. }) =
        TestApp::with_conversation(json!({})).await;
    admin.with_conversation("other").open_conversation(json!({})).await.assert_status(201);
    admin.update_policy(json!({"messages_per_minute": 3})).await.assert_success();

    for _ in 0..2 {
        patient.send_messages(build_batch("a", 2, "Hello")).await.assert_success();
    }
    patient.send_messages(build_batch("b", 2, "Hello")).await.assert_error(429, "rate_limited");
    patient.with_conversation("other").send_text("The third").await.assert_success();
    let rejected = patient.with_direct_scope().send_direct("doctor", "The fourth").await;
    let retry_after: u64 = rejected.header("retry-after").parse().unwrap();
    assert!(rejected.assert_error(429, "rate_limited").contains("messages_per_minute"));

    doctor.send_text("Another sender").await.assert_success();
    admin
        .send_on_behalf_of(&patient, json!([{"id": "c", "body": "Exempt", "free": false}]))
        .await
        .assert_success();
    assert!(retry_after <= 60);
    app.clock.advance(retry_after - 1);
    patient.send_text("Too soon").await.assert_error(429, "rate_limited");
    app.clock.advance(1);
    patient.send_messages(build_batch("d", 3, "A new minute")).await.assert_success();
}

#[tokio::test]
async fn bytes_per_day_counts_content_and_storage_overhead() {
    let (app, TestUsers { admin, patient, doctor, .. }) =
        TestApp::with_conversation(json!({})).await;
    admin.update_policy(json!({"bytes_per_day": 30_000})).await.assert_success();
    let long_body = "x".repeat(10_000);

    patient.send_messages(build_batch("a", 2, &long_body)).await.assert_success();
    let rejected = patient.send_text(&long_body).await;
    let retry_after: u64 = rejected.header("retry-after").parse().unwrap();
    assert!(rejected.assert_error(429, "rate_limited").contains("bytes_per_day"));
    patient.send_text("A short one still fits").await.assert_success();
    admin
        .send_on_behalf_of(&patient, json!([{"id": "b", "body": long_body, "free": false}]))
        .await
        .assert_success();
    assert!(retry_after <= DAY);
    app.clock.advance(retry_after);
    patient.send_text(&long_body).await.assert_success();

    // A new recipient costs far more Redis memory than the one-byte body.
    let (doctor, mut recipient_count) = (doctor.with_direct_scope(), 0);
    while doctor.send_direct(&format!("user-{recipient_count}"), "x").await.status == 200 {
        recipient_count += 1;
    }
    assert!((1..60).contains(&recipient_count), "30,000 bytes reached {recipient_count} users");
}

#[tokio::test]
async fn batch_larger_than_the_whole_quota_is_too_large_and_consumes_none() {
    let (_app, TestUsers { admin, patient, .. }) = TestApp::with_conversation(json!({})).await;
    admin
        .update_policy(json!({"bytes_per_day": 20_000, "messages_per_minute": 10}))
        .await
        .assert_success();
    let detail = patient.send_text(&"x".repeat(30_000)).await.assert_error(413, "too_large");
    assert!(detail.contains("bytes_per_day"), "{detail}");
    let detail =
        patient.send_messages(build_batch("m", 11, "Hello")).await.assert_error(413, "too_large");
    assert!(detail.contains("messages_per_minute"), "{detail}");

    patient.send_messages(build_batch("m", 10, "Hello")).await.assert_success();
    patient.send_text("One that could pass later").await.assert_error(429, "rate_limited");
}

#[tokio::test]
async fn read_bytes_per_minute_limits_only_that_users_reads() {
    let (app, TestUsers { admin, patient, doctor, .. }) =
        TestApp::with_conversation(json!({})).await;
    for index in 0..5 {
        patient
            .send_messages(build_batch(&format!("{index}-"), 7, &"x".repeat(32_000)))
            .await
            .assert_success();
    }
    let mut page_count = 0;
    while page_count < 100
        && call_route(&patient, [HISTORY, INBOX][page_count % 2]).await.status == 200
    {
        page_count += 1;
    }
    assert!((60..=64).contains(&page_count), "{page_count} pages of 1 MiB");
    for route in [HISTORY, INBOX, STATE, LIST] {
        let detail = call_route(&patient, route).await.assert_error(429, "rate_limited");
        assert!(detail.contains("read_bytes_per_minute"), "{detail}");
    }

    patient.send_text("Writing still works").await.assert_success();
    for other_user in [&doctor, &admin] {
        call_route(other_user, STATE).await.assert_success();
    }
    app.clock.advance(60);
    call_route(&patient, STATE).await.assert_success();
}

#[tokio::test]
async fn retraction_is_not_subject_to_the_read_quota() {
    let (_app, TestUsers { admin, doctor, .. }) = TestApp::with_conversation(json!({})).await;
    doctor.send_messages(build_batch("dose", 2, "Take ten")).await.assert_success();
    admin.update_policy(json!({"read_bytes_per_minute": 1})).await.assert_success();
    call_route(&doctor, HISTORY).await.assert_success();
    call_route(&doctor, HISTORY).await.assert_error(429, "rate_limited");

    doctor.retract_message(2).await.assert_status(204);
    doctor.call("POST", RETRACT.path, json!({"message_id": "dose1"})).await.assert_status(204);
    assert_eq!(filter_by_kind(admin.get_history().await, "retracted").len(), 2);
}

#[tokio::test]
async fn duplicate_and_rejected_large_batches_are_limited_before_any_other_check() {
    let (app, users) = TestApp::with_conversation(json!({"rounds": 0})).await;
    let TestUsers { admin, patient, doctor, stranger } = &users;
    admin.update_policy(json!({"bytes_per_day": 1 << 20})).await.assert_success();
    let batch = build_batch("m", 8, &"x".repeat(30_000));

    // The doctor's batches are duplicates, and the patient has no rounds.
    for (user, status) in [(doctor, 200), (patient, 409), (stranger, 404)] {
        let mut responses = Vec::new();
        for _ in 0..40 {
            responses.push(user.send_messages(batch.clone()).await);
        }
        // 9 MiB is 38 or 39 of these batches.
        assert!((38..=39).contains(&count_status(&responses, status)), "{}", user.id);
        let detail = responses.pop().unwrap().assert_error(429, "rate_limited");
        assert!(detail.contains("duplicates"), "{detail}");
    }

    doctor.send_text("A small message is not limited").await.assert_success();
    app.clock.advance(60);
    doctor.send_messages(batch).await.assert_success();
}

#[tokio::test]
async fn retries_of_a_batch_of_many_short_messages_are_limited_too() {
    let (_app, TestUsers { admin, doctor, .. }) = TestApp::with_conversation(json!({})).await;
    admin.update_policy(json!({"bytes_per_day": 50_000})).await.assert_success();
    let batch = build_batch("m", 100, "x");

    let mut accepted_count = 0;
    while accepted_count < 400 && doctor.send_messages(batch.clone()).await.status == 200 {
        accepted_count += 1;
    }
    // Each counts about 25 KB, of a little over 8 MiB.
    assert!((325..=350).contains(&accepted_count), "{accepted_count} batches");
    let detail = doctor.send_messages(batch).await.assert_error(429, "rate_limited");
    assert!(detail.contains("duplicates"), "{detail}");
}
