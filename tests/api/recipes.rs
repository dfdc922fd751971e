//! Runs the commands in docs/recipes.md and docs/clinic.md, and checks the output that they show.

use std::collections::HashMap;

use axum::{http::StatusCode, response::IntoResponse};
use chat_rounds_tests::*;
use serde_json::Value;

use crate::common::*;
use crate::outbox::WebhookFixture;

#[tokio::test]
async fn each_recipe_produces_the_documented_output_on_its_own() {
    for recipe in list_recipes("docs/recipes.md") {
        let (fixture, TestUsers { admin, patient, doctor, .. }) =
            WebhookFixture::with_settings(&[]).await;
        defer_messages_to_online_users(&fixture.receiver);
        let token_variables = [("ADMIN", admin), ("PATIENT", patient), ("DOCTOR", doctor)];
        run_documented_commands(&recipe, &fixture, &token_variables).await;
    }
}

#[tokio::test]
async fn each_clinic_recipe_produces_the_documented_output_on_its_own() {
    for recipe in list_recipes("docs/clinic.md") {
        let (fixture, TestUsers { admin, patient, stranger, .. }) =
            WebhookFixture::with_settings(&[]).await;
        let token_variables = [
            ("ADMIN", admin),
            ("SUPERVISOR", stranger.with_id("supervisor").as_reader()),
            ("PATIENT", patient),
            ("DAY_DOCTOR", stranger.with_id("day-doctor").with_claim("queues", "general")),
            ("NIGHT_DOCTOR", stranger.with_id("night-doctor")),
            ("BOT", stranger.with_id("triage-bot")),
        ];
        run_documented_commands(&recipe, &fixture, &token_variables).await;
    }
}

#[tokio::test]
async fn search_and_transcript_page_commands_produce_the_documented_output() {
    for path in ["docs/search.md", "docs/transcripts.md"] {
        let postgres = Postgres::start().await;
        let (fixture, TestUsers { admin, patient, doctor, .. }) =
            WebhookFixture::with_settings(&[("ARCHIVE_URL", &postgres.url())]).await;
        let reader = doctor.as_reader();
        let token_variables =
            [("ADMIN", admin), ("PATIENT", patient), ("DOCTOR", doctor), ("READER", reader)];
        run_documented_commands(&read_page(path), &fixture, &token_variables).await;
    }
}

fn read_page(path: &str) -> String {
    std::fs::read_to_string(get_repository_root().join(path)).unwrap()
}

/// Returns the sections of a page that have commands.
fn list_recipes(path: &str) -> Vec<String> {
    let page = read_page(path);
    let recipes: Vec<_> =
        page.split("\n## ").filter(|section| section.contains("```sh")).map(Into::into).collect();
    assert!(recipes.len() >= 5, "{path}");
    recipes
}

/// The output of each `sh` block must include the `json` block that follows it, and may be an error
/// only if that block shows it. A `json` block that is a webhook payload must match the next
/// request for its event.
async fn run_documented_commands(
    page: &str,
    fixture: &WebhookFixture,
    token_variables: &[(&str, User)],
) {
    let mut env = Env::default().with("API", &fixture.app.url);
    for (name, user) in token_variables {
        env = env.with(name, sign_token(&user.claims));
    }
    let (mut last_output, mut webhooks, mut compared_count) = (Value::Null, HashMap::new(), 0);
    for part in page.split("```") {
        if let Some(script) = part.strip_prefix("sh\n") {
            assert_not_an_error(&last_output);
            last_output = run_script(script, &env).await;
            if let Some(cursor) = last_output["cursor"].as_str() {
                env = env.with("CURSOR", cursor);
            }
        } else if let Some(documented) = part.strip_prefix("json\n") {
            let documented: Value = documented.parse().unwrap();
            if documented["data"]["event"].is_object() {
                let delivered = fixture.deliver_due().await.into_iter();
                webhooks
                    .extend(delivered.map(|webhook| (get_event_key(&webhook.json), webhook.json)));
                assert_not_an_error(&last_output);
                last_output = webhooks.remove(&get_event_key(&documented)).unwrap_or_default();
            }
            assert_json_includes(last_output.take(), documented);
            compared_count += 1;
        } else if part.contains("An hour passes") {
            fixture.app.clock.advance(HOUR);
            fixture.app.run_sweep().await;
        } else if part.contains("after the next sweep") {
            advance_and_sweep(&fixture.app, 1).await;
        } else if part.contains("A minute passes") {
            fixture.app.clock.advance(60);
        }
    }
    assert_not_an_error(&last_output);
    assert!(compared_count > 0);
    assert_eq!(compared_count, page.matches("```json").count());
}

/// Runs `script`, and returns the last JSON value that it prints. No earlier value may be an error.
async fn run_script(script: &str, env: &Env) -> Value {
    let working_directory = tempfile::tempdir().unwrap();
    let mut shell = create_isolated_command("sh", env);
    shell.current_dir(&working_directory).args(["-e", "-c", script]);
    let output = tokio::task::spawn_blocking(move || run_command(&mut shell)).await.unwrap();
    let mut last = Value::Null;
    for printed in serde_json::Deserializer::from_str(&output).into_iter::<Value>() {
        assert_not_an_error(&last);
        last = printed.unwrap();
    }
    last
}

fn assert_not_an_error(output: &Value) {
    assert!(output.get("code").is_none(), "undocumented error: {output}");
}

fn get_event_key(webhook: &Value) -> String {
    let event = &webhook["data"]["event"];
    format!("{} {}", event["conversation"], event["seq"])
}

/// Implements the receiver from the recipe for push notifications.
fn defer_messages_to_online_users(receiver: &WebhookReceiver) {
    receiver.set_handler(async |webhook| {
        let participants = &webhook.json["data"]["conversation"]["participants"];
        match webhook.event()["to"].as_str().is_some_and(|to| participants[to]["online"] == true) {
            true => (StatusCode::CONFLICT, [("retry-after", "60")]).into_response(),
            false => ().into_response(),
        }
    });
}
