//! Files, on the harness's object store. `make check-files` runs the same tests on MinIO.

mod access;
mod archive;
mod deletion;
mod failures;
mod input;
mod send;
mod upload;

use chat_rounds_tests::*;
use serde_json::{Value, json};

use crate::common::*;

/// Starts a bucket and a test app that uses it, and opens `consult`.
async fn start_with_bucket() -> (Bucket, TestApp, TestUsers) {
    start_with_settings(Env::default()).await
}

async fn start_with_settings(settings: Env) -> (Bucket, TestApp, TestUsers) {
    let bucket = Bucket::start().await;
    let Env(settings) = bucket.configure_env(settings);
    let settings: Vec<_> = settings.iter().map(|(name, value)| (&**name, &**value)).collect();
    let (app, users) = TestApp::with_settings(&settings).await;
    users.admin.open_conversation(json!({"ttl_seconds": 300 * DAY})).await.assert_status(201);
    (bucket, app, users)
}

/// Builds a `messages` array with one message that has `files` and no body.
fn build_file_message(id: &str, files: &[&str]) -> Value {
    json!([{"id": id, "files": files}])
}

/// Creates an upload without sending its bytes. Returns the file id and the presigned upload.
async fn create_pending_upload(sender: &User, file: &TestFile) -> (String, Value) {
    let mut response = sender.create_upload(file.to_upload_request()).await.assert_success();
    (response["file"].as_str().unwrap().to_owned(), response["upload"].take())
}
