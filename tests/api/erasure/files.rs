//! An erasure waits for the user's own objects, until no upload can recreate them.

use axum::Router;
use axum::http::{StatusCode, Uri};

use super::*;

/// The lifetime of an upload URL, and the allowance for clock skew.
const UPLOAD_URL_WAIT: u64 = 20 * 60;

/// Returns a presigned upload for `file`, whether or not it has been sent.
async fn create_upload_url(user: &User, file: &TestFile) -> Value {
    user.create_upload(file.to_upload_request()).await.assert_success()["upload"].take()
}

#[tokio::test]
async fn erasure_is_done_only_after_the_upload_urls_have_expired() {
    let (fixture, TestUsers { admin, patient, .. }) = ErasureFixture::start().await;
    let file = build_private_file();
    patient.send_file(&file).await;
    let upload = create_upload_url(&patient, &file).await;
    // An erase that precedes the request does not shorten the wait.
    admin.erase_conversation().await.assert_status(204);
    fixture.app.run_sweep().await;

    request_erasure(&admin, "patient").await;
    advance_and_sweep(&fixture.app, UPLOAD_URL_WAIT - 1).await;
    assert_eq!(fixture.find_stores_containing("private").await, [""; 0]);
    upload_presigned(&upload, &file.bytes).await.assert_status(200);
    assert_eq!(request_erasure(&admin, "patient").await, "pending");

    advance_and_sweep(&fixture.app, 1).await;
    assert_eq!(request_erasure(&admin, "patient").await, "done");
    fixture.assert_patient_is_erased().await;
}

#[tokio::test]
async fn erasure_waits_a_day_for_an_upload_that_may_be_in_progress() {
    let (fixture, TestUsers { admin, patient, .. }) = ErasureFixture::start().await;
    let file = build_private_file();
    let upload = create_upload_url(&patient, &file).await;
    request_erasure(&admin, "patient").await;
    for seconds in [0, HOUR, DAY - HOUR - 1] {
        advance_and_sweep(&fixture.app, seconds).await;
        assert_eq!(request_erasure(&admin, "patient").await, "pending");
    }
    upload_presigned(&upload, &file.bytes).await.assert_status(200);
    advance_and_sweep(&fixture.app, 1).await;
    assert_eq!(request_erasure(&admin, "patient").await, "done");
    fixture.assert_patient_is_erased().await;
}

#[tokio::test]
async fn unsent_file_of_a_purged_conversation_is_deleted() {
    let (fixture, TestUsers { admin, patient, .. }) = ErasureFixture::start().await;
    patient.send_file(&TestFile::new("sent", "", "Sent")).await;
    // More than the purge checks in one call.
    for _ in 0..210 {
        create_upload_url(&patient, &TestFile::photo()).await;
    }
    patient.upload_file(&build_private_file()).await;
    admin.close_conversation().await.assert_success();
    fixture.purge_closed_conversations(&admin).await;
    assert!(fixture.bucket.contains_text("Sent") && !fixture.bucket.contains_text("private"));

    request_erasure(&admin, "patient").await;
    fixture.app.run_sweep().await;
    assert_eq!(fixture.bucket.list_keys(), [""; 0]);
    advance_and_sweep(&fixture.app, DAY).await;
    assert_eq!(request_erasure(&admin, "patient").await, "done");
    fixture.assert_patient_is_erased().await;
}

#[tokio::test]
async fn undeletable_object_blocks_only_its_owners_erasure() {
    // The object is queued by the erasure, by an earlier erase, or by retention with no archive.
    for cause in ["erasure", "erase", "retention"] {
        let (bucket, redis) = (Bucket::start().await, Redis::start().await);
        let env = bucket.configure_env(redis.env());
        let app = TestApp { server: TestServer::start(&env).await, redis };
        let users = TestUsers::new(&app.url);
        let TestUsers { admin, patient, .. } = &users;
        admin.open_conversation(json!({})).await.assert_status(201);
        patient.send_file(&TestFile::photo()).await;
        let locked_key = bucket.list_keys().remove(0);
        let other = users.with_conversation("other");
        other.admin.open_conversation(json!({"asker": "stranger"})).await.assert_status(201);
        other.stranger.send_file(&TestFile::photo()).await;

        let mock_bucket = MockServer::start(Router::new().fallback(async move |uri: Uri| {
            let is_locked = uri.path().ends_with(&locked_key);
            if is_locked { StatusCode::FORBIDDEN } else { StatusCode::NO_CONTENT }
        }))
        .await;
        let mock_env = env.with("FILES_URL", format!("{}/files", mock_bucket.url));
        let failing_server = TestServer::with_clock(&mock_env, app.clock.clone()).await;
        if cause == "erase" {
            admin.erase_conversation().await.assert_status(204);
        } else if cause == "retention" {
            admin.update_policy(json!({"retention_seconds": 60})).await.assert_success();
            admin.close_conversation().await.assert_success();
            app.clock.advance(61);
            failing_server.try_run_sweep().await.unwrap_err();
        }

        let request_both = async || {
            [request_erasure(admin, "patient").await, request_erasure(admin, "stranger").await]
        };
        request_both().await;
        for _ in 0..2 {
            failing_server.try_run_sweep().await.unwrap_err();
            app.clock.advance(HOUR);
        }
        assert_eq!(request_both().await, ["pending", "done"], "{cause}");
        app.run_sweep().await;
        assert_eq!(request_both().await, ["done", "done"], "{cause}");
    }
}
