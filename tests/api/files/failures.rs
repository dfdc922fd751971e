//! A bucket that is unreachable or misconfigured, lost replies, and interrupted sweeps.

use chat_rounds::object_store::LocalObjectStore;

use super::*;

#[tokio::test]
async fn bucket_outage_fails_only_file_operations_and_deletions_are_retried() {
    let (bucket, app, TestUsers { admin, patient, doctor, .. }) = start_with_bucket().await;
    let photo = TestFile::photo();
    let sent = patient.send_file(&photo).await;
    let unsent = patient.upload_file(&TestFile::photo()).await;
    admin
        .with_conversation("brief")
        .open_conversation(json!({"ttl_seconds": 60}))
        .await
        .assert_status(201);

    bucket.proxy.set_unreachable(true);
    let detail = patient
        .send_messages(build_file_message("m", &[&unsent]))
        .await
        .assert_error(503, "unavailable");
    assert!(detail.contains("file store"), "{detail}");
    patient.send_messages(build_file_message(&photo.id, &[&sent])).await.assert_success();
    doctor.send_text("Words still get through").await.assert_success();
    admin.erase_conversation().await.assert_status(204);
    app.clock.advance(61);
    let error = app.try_run_sweep().await.unwrap_err().to_string();
    assert!(error.contains("S3 did not respond"), "{error}");
    assert!(!error.contains("X-Amz"), "{error}");
    assert_eq!(
        filter_by_kind(admin.with_conversation("brief").get_history().await, "closed").len(),
        1
    );
    assert_eq!(bucket.list_keys().len(), 2);

    bucket.proxy.set_unreachable(false);
    app.run_sweep().await;
    assert_eq!(bucket.list_keys(), [""; 0]);
}

#[tokio::test]
async fn bucket_request_is_retried_after_a_lost_response() {
    let (bucket, app, TestUsers { admin, patient, .. }) = start_with_bucket().await;
    bucket.proxy.drop_reply_to("HEAD");
    patient.send_file(&TestFile::photo()).await;
    admin.erase_conversation().await.assert_status(204);
    bucket.proxy.drop_reply_to("DELETE");
    app.run_sweep().await;
    assert_eq!((bucket.proxy.dropped_reply_count(), bucket.list_keys().len()), (2, 0));
}

#[tokio::test]
async fn sweep_with_a_misconfigured_bucket_fails_and_keeps_the_deletion_queue() {
    let (bucket, app, TestUsers { admin, patient, .. }) = start_with_bucket().await;
    let valid_env = bucket.configure_env(app.redis.env());
    // As on AWS, the object keys lack the prefix that the harness's object store uses.
    let deployed_server = TestServer::start(&valid_env.clone().with("FILES_PREFIX", "")).await;
    create_pending_upload(&patient.with_url(&deployed_server.url), &TestFile::photo()).await;
    admin.erase_conversation().await.assert_status(204);

    let directory = tempfile::tempdir().unwrap();
    let local_store = LocalObjectStore::new(directory.path().into(), "secret".into());
    let store_server = MockServer::start(local_store.to_router()).await;
    let store_settings = local_store
        .get_client_settings(store_server.url.trim_start_matches("http://").parse().unwrap());
    let harness_env = store_settings
        .into_iter()
        .fold(app.redis.env(), |env, (name, value)| env.with(name, value));
    for (env, expected) in [
        (app.redis.env(), "FILES_URL"),
        (harness_env, "AnotherBucketsKey"),
        (valid_env.clone().with("FILES_SECRET_ACCESS_KEY", "wrong"), "403"),
        (
            valid_env.clone().with("FILES_URL", format!("{}-mistyped", valid_env.0["FILES_URL"])),
            "404",
        ),
    ] {
        let error = TestServer::start(&env).await.try_run_sweep().await.unwrap_err().to_string();
        assert!(error.contains(expected), "expected {expected} in: {error}");
    }
}

#[tokio::test]
async fn sweep_cancelled_after_any_request_orphans_no_object() {
    let (bucket, redis, postgres) =
        (Bucket::start().await, Redis::plain().await, Postgres::start().await);
    let redis_proxy = Proxy::start(&redis.port);
    let env = bucket
        .configure_env(redis_proxy.configure_env(redis.env()))
        .with("ARCHIVE_URL", postgres.url());
    let server = TestServer::start(&env).await;
    let (users, now) = (TestUsers::new(&server.url), server.clock.now());
    let count_requests = || redis_proxy.round_trip_count() + bucket.proxy.round_trip_count();
    users.admin.update_policy(json!({"retention_seconds": 60})).await.assert_success();

    for request_budget in 1.. {
        // Erase one conversation that is only in the archive, and one that is still in Redis.
        let [archived, live] =
            ["a", "b"].map(|name| users.with_conversation(&format!("{name}{request_budget}")));
        server.clock.set(now);
        for TestUsers { admin, patient, .. } in [&archived, &live] {
            admin.open_conversation(json!({})).await.assert_status(201);
            patient.send_file(&TestFile::photo()).await;
        }
        archived.admin.close_conversation().await.assert_success();
        server.clock.advance(120);
        server.run_sweep().await;
        archived.admin.get_conversation().await.assert_json_includes(json!({"archived": true}));
        archived.admin.erase_conversation().await.assert_status(204);
        live.admin.erase_conversation().await.assert_status(204);

        let request_limit = count_requests() + request_budget;
        let limit_reached = async {
            while count_requests() < request_limit {
                tokio::task::yield_now().await;
            }
        };
        let has_finished =
            tokio::select! { _ = server.run_sweep() => true, () = limit_reached => false };
        server.run_sweep().await;
        assert_eq!(bucket.list_keys(), [""; 0], "after {request_budget} requests");
        if has_finished {
            assert!(request_budget > 5);
            break;
        }
    }
}

#[tokio::test]
async fn retry_after_a_lost_redis_reply_creates_no_duplicate_file() {
    let (bucket, redis) = (Bucket::start().await, Redis::plain().await);
    let redis_proxy = Proxy::start(&redis.port);
    let server =
        TestServer::start(&bucket.configure_env(redis_proxy.configure_env(redis.env()))).await;
    let TestUsers { admin, patient, doctor, .. } = TestUsers::new(&server.url);
    admin.open_conversation(json!({})).await.assert_status(201);
    admin.update_policy(json!({"file_bytes_per_day": 40})).await.assert_success();
    patient.send_file(&TestFile::photo()).await;

    redis_proxy.drop_reply_to("rash.png");
    let file = patient.upload_file(&TestFile::photo()).await;
    redis_proxy.drop_reply_to("rash.png");
    patient.send_messages(build_file_message("m", &[&file])).await.assert_success();
    assert_eq!(redis_proxy.dropped_reply_count(), 2);
    assert_eq!((doctor.get_history().await.len(), bucket.list_keys().len()), (3, 2));
    doctor.download_file(&file).await.assert_status(200);
}
