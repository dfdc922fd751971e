//! `chat-rounds export-twilio`, against a mock.

use std::fs;

use serde_json::{Value, json};

use super::{twilio_mock::TwilioMock, *};

const ALL_RESPONDERS: &str = "--responder staff-* --responder locum";

fn format_sid(prefix: &str, number: usize) -> String {
    format!("{prefix}{number:032x}")
}

async fn start_twilio() -> TwilioMock {
    let twilio = TwilioMock::start().await;
    twilio.state.lock().unwrap().files.insert(format_sid("ME", 1), "a picture".into());
    twilio
}

/// Exports to `out` in `directory`.
async fn run_export(twilio: &TwilioMock, directory: &Path, options: &str) -> (i32, String) {
    let env =
        Env::default().with("TWILIO_ACCOUNT_SID", "account").with("TWILIO_AUTH_TOKEN", "token");
    let urls = format!("--conversations-url {} --media-url {}", twilio.api.url, twilio.media.url);
    run_to_exit(create_cli_command(directory, &env, &format!("export-twilio out {urls} {options}")))
        .await
}

fn read_exported_lines(directory: &Path) -> Vec<Value> {
    let text = fs::read_to_string(directory.join("out/conversations.jsonl")).unwrap();
    text.lines().map(|line| line.parse().unwrap()).collect()
}

/// Returns the number of requests whose path contains `text`, and forgets them.
fn take_request_count(twilio: &TwilioMock, text: &str) -> usize {
    twilio.state.lock().unwrap().request_paths.extract_if(.., |path| path.contains(text)).count()
}

#[tokio::test]
async fn exported_account_is_imported_whole() {
    let (twilio, directory) = (start_twilio().await, tempfile::tempdir().unwrap());
    twilio.state.lock().unwrap().next_fault = Some(("Messages".into(), 429));
    fs::write(directory.path().join("staff.txt"), "\u{feff}staff-*\r\n\r\nlocum\r\n").unwrap();
    let options = format!("--responders-file staff.txt --service {}", format_sid("IS", 1));
    let summary = "3 exported, 0 exported with problems, 0 not exported\n";
    assert_eq!(run_export(&twilio, directory.path(), &options).await, (0, summary.into()));
    assert_eq!(take_request_count(&twilio, "/v1/Conversations"), 0);
    assert_json_includes(
        read_exported_lines(directory.path()),
        json!([
            {"asker": "patient", "responder": "staff-doctor"},
            {"asker": "+15555550100", "responder": "staff-doctor", "metadata": {"attributes": [1]}},
            {"asker": "other-patient", "responder": "locum", "metadata": null, "messages": []},
        ]),
    );

    let destination = Destination::start().await;
    let result = destination.run_import(directory.path(), "out/conversations.jsonl").await;
    assert_eq!(result, (0, "3 imported, 0 already present, 0 rejected\n".into()));
    let patient = destination.users.patient.with_conversation(&format_sid("CH", 1));
    let history = patient.get_history().await;
    assert_json_includes(
        &history,
        json!([
            {"kind": "opened", "at": "2024-03-01T08:00:00.000Z", "metadata": {"friendly_name": "Earache"}},
            {"from": "patient", "body": "My ear hurts", "data": {"attributes": "urgent"}},
            {"kind": "notice", "author": "staff-nurse", "data": null},
            {"from": "patient", "body": "", "files": [{"name": "ear.jpg"}]},
            {"from": "staff-doctor", "body": "多喝水"},
            {"from": "staff-doctor", "body": "Get well"},
            {"kind": "notice", "author": "system"},
            {"kind": "closed", "at": "2024-03-02T08:00:00.000Z"},
        ]),
    );
    assert!(patient.get_conversation().await.text.contains("12345678901234567890123"));
    let file_id = history[3]["files"][0]["file"].as_str().unwrap();
    assert_eq!(patient.download_file(file_id).await.text, "a picture");
}

#[tokio::test]
async fn whatever_cannot_be_exported_is_reported() {
    let (twilio, directory) = (start_twilio().await, tempfile::tempdir().unwrap());
    let (conversation_sid, large_sid) = (format_sid("CH", 1), format_sid("ME", 2));
    {
        let mut state = twilio.state.lock().unwrap();
        state.files.insert(large_sid.clone(), vec![0; 25 * 1024 * 1024 + 1]);
        state.account["conversations"][0]["attributes"] =
            json!("x".repeat(9000)).to_string().into();
        let media =
            state.account["messages"][&conversation_sid][2]["media"].as_array_mut().unwrap();
        media.extend([json!({"sid": large_sid}), json!({"sid": format_sid("ME", 3)})]);
    }
    let (exit_code, output) = run_export(&twilio, directory.path(), "--responder staff-*").await;
    assert_eq!(exit_code, 1);
    let report = fs::read_to_string(directory.path().join("out/report.txt")).unwrap();
    assert_eq!(output, report + "1 exported, 1 exported with problems, 1 not exported\n");
    assert_contains_all(
        &output,
        &[
            "is larger than 25 MiB",
            "is missing from Twilio",
            "attributes of the conversation exceed 8 KiB",
            &format!("{}: not exported: none of its participants matches", format_sid("CH", 3)),
        ],
    );
    let line = &read_exported_lines(directory.path())[0];
    assert_eq!(line["metadata"]["omitted"], json!(["attributes"]));
    assert_eq!(line["messages"][2]["files"].as_array().unwrap().len(), 1);
    let omitted_path = line["messages"][2]["data"]["omitted"][0].as_str().unwrap();
    assert!(directory.path().join("out").join(omitted_path).exists());

    let (_, output) = run_export(&twilio, directory.path(), "--responder staff-doctor").await;
    assert_contains_all(&output, &[r#"only one of ["patient", "staff-nurse"] can be the asker"#]);
}

#[tokio::test]
async fn interrupted_export_resumes_and_a_later_one_refreshes_open_conversations() {
    let (twilio, directory) = (start_twilio().await, tempfile::tempdir().unwrap());
    let [closed_sid, open_sid, last_sid] = [1, 2, 3].map(|number| format_sid("CH", number));
    twilio.state.lock().unwrap().next_fault = Some((last_sid, 403));
    let (exit_code, output) = run_export(&twilio, directory.path(), ALL_RESPONDERS).await;
    assert_eq!(exit_code, 1);
    assert_contains_all(&output, &["403", "again"]);
    assert!(!directory.path().join("out/conversations.jsonl").exists());

    take_request_count(&twilio, "");
    for expected_open_requests in [0, 2] {
        assert_eq!(run_export(&twilio, directory.path(), ALL_RESPONDERS).await.0, 0);
        assert_eq!(read_exported_lines(directory.path()).len(), 3);
        assert_eq!(
            take_request_count(&twilio, &closed_sid) + take_request_count(&twilio, "Media"),
            0
        );
        assert_eq!(take_request_count(&twilio, &open_sid), expected_open_requests);
    }
    run_export(&twilio, directory.path(), &format!("{ALL_RESPONDERS} --closed-only")).await;
    assert_eq!(read_exported_lines(directory.path()).len(), 2);
}

#[tokio::test]
async fn next_page_on_another_origin_is_not_requested() {
    let (twilio, directory) = (start_twilio().await, tempfile::tempdir().unwrap());
    twilio.state.lock().unwrap().next_page_origin = Some(twilio.content.url.clone());
    let (exit_code, output) = run_export(&twilio, directory.path(), ALL_RESPONDERS).await;
    assert_eq!((exit_code, take_request_count(&twilio, "")), (1, 1));
    assert_contains_all(&output, &["`next_page_url` is not on --conversations-url"]);
}
