//! Request sequences that put a test app into a given state.

use chat_rounds_tests::*;
use serde_json::{Value, json};

use super::RETENTION;

/// Sends a question and its answer. Returns `rounds_left`.
pub async fn complete_round(users: &TestUsers) -> Value {
    users.patient.send_text("A question").await.assert_success();
    users.doctor.send_text("An answer").await.assert_success()["rounds_left"].take()
}

/// Sends a direct message from the patient to the doctor. Returns the users bound to that
/// conversation, all but the admin with the direct scope.
pub async fn start_direct_conversation(users: &TestUsers) -> TestUsers {
    let scoped_users =
        TestUsers { admin: users.admin.clone(), ..users.map(User::with_direct_scope) };
    let sent = scoped_users.patient.send_direct("doctor", "Hello").await.assert_success();
    scoped_users.with_conversation(sent["conversation"].as_str().unwrap())
}

/// Sends one message from `patient`. `fields` is inserted into the JSON body verbatim.
pub async fn send_raw_message(patient: &User, id: &str, fields: &str) -> TestResponse {
    let conversation = &patient.conversation;
    let body = format!(
        r#"{{"to":"doctor","conversation":"{conversation}","messages":[{{"id":"{id}",{fields}}}]}}"#
    );
    patient.call_raw("POST", "/v1/messages", body).await
}

/// Sets `retention_seconds` to [`RETENTION`]. The default policy deletes nothing.
pub async fn enable_retention(admin: &User) {
    admin.update_policy(json!({"retention_seconds": RETENTION})).await.assert_success();
}

pub async fn advance_and_sweep(app: &TestApp, seconds: u64) {
    app.clock.advance(seconds);
    app.run_sweep().await;
}

/// Deletes an existing Redis key, to simulate partial data loss.
pub async fn delete_key(redis: &Redis, key: &str) {
    assert!(redis.find_node(key).await.run_command::<bool>(&format!("DEL {key}")).await);
}
