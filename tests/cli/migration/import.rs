//! `chat-rounds import`.

use std::{
    fs,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::SeqCst},
    },
};

use axum::{
    Router,
    body::Bytes,
    http::{StatusCode, request::Parts},
};
use serde_json::{Value, json};

use super::*;

fn build_line(id: &str, messages: Value) -> String {
    json!({"id": id, "asker": "patient", "responder": "doctor", "messages": messages}).to_string()
}

fn build_message(id: impl ToString, body: &str) -> Value {
    json!({"id": id.to_string(), "from": "patient", "at": "2024-03-01T08:00:00Z", "body": body})
}

fn build_file_message(path: &str) -> Value {
    json!({"id": path, "from": "patient", "at": "2024-03-01T08:00:00Z", "files": [{"path": path}]})
}

#[tokio::test]
async fn differently_written_files_hold_the_same_conversations() {
    let (destination, directory) = (Destination::start().await, tempfile::tempdir().unwrap());
    let clean = r#"{"id":"7","asker":"1","responder":"2","messages":[{"id":"1","from":"1","at":"2024-03-01T08:00:00Z","body":"é"},{"id":"2","from":"2","at":"2024-03-01T08:00:01Z","body":"a"},{"id":"3","from":"1","at":"2024-03-01T08:00:01Z","body":"b"}]}"#;
    let reordered = r#"{"messages": [{"id": 2, "from": 2, "at": "2024-03-01T16:00:01.0000000+08:00", "body": "a"}, {"id": 3, "from": 1, "at": "2024-03-01 08:00:01 UTC", "body": "b", "data": null}, {"id": 1, "from": 1, "at": "2024-03-01T03:00:00-0500", "body": "\u00e9", "files": []}], "id": 7, "asker": 1, "responder": 2, "metadata": null}"#;
    let windows_text = format!("\u{feff}\r\n{reordered}\r\n \r\n");
    let utf16: Vec<u8> = windows_text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (content, expected) in [
        (windows_text.as_bytes(), "1 imported, 0 already present, 0 rejected\n"),
        (clean.as_bytes(), "0 imported, 1 already present, 0 rejected\n"),
        (&utf16, "0 imported, 1 already present, 0 rejected\n"),
    ] {
        fs::write(directory.path().join("in.jsonl"), content).unwrap();
        assert_eq!(
            destination.run_import(directory.path(), "in.jsonl").await,
            (0, expected.into())
        );
    }
    let history = destination.users.admin.with_conversation("7").get_history().await;
    assert_eq!(pluck_field(&history[1..4], "body"), json!(["é", "a", "b"]));
}

#[tokio::test]
async fn bad_lines_are_reported_and_a_dry_run_reports_the_same() {
    let (destination, parent) = (Destination::start().await, tempfile::tempdir().unwrap());
    destination.users.admin.open_conversation(json!({})).await.assert_status(201);
    let directory = parent.path().join("export");
    fs::create_dir(&directory).unwrap();
    fs::write(parent.path().join("secret"), "secret").unwrap();
    fs::write(directory.join("ear.jpg"), "a picture").unwrap();
    fs::File::create(directory.join("huge")).unwrap().set_len(25 * 1024 * 1024 + 1).unwrap();
    std::os::unix::fs::symlink("../secret", directory.join("link")).unwrap();

    let valid_line = build_line("valid", json!([build_file_message("ear.jpg")]));
    let large_messages: Value = (0..20).map(|id| build_message(id, &"x".repeat(30_000))).collect();
    let lines = [
        (valid_line.clone(), ""),
        (valid_line.clone(), ""),
        (build_line("large", large_messages), ""),
        (build_line("valid", json!([build_message(1, "other")])), "`id` is already in use"),
        (build_line("consult", json!([build_message(1, "a")])), "`id` is already in use"),
        (valid_line.replace("00Z", "00"), "`messages[0].at`: the time has no time zone"),
        (valid_line.replace("asker", "patient"), "`patient`: unknown field"),
        (valid_line[..30].into(), "is not valid JSON"),
        (build_line("a", json!([])), "`opened_at` is required"),
        (
            valid_line.replace("ear.jpg", "../secret"),
            "must be a file in the import file's directory",
        ),
        (valid_line.replace("ear.jpg", "link"), "must be a file in the import file's directory"),
        (valid_line.replace("ear.jpg", "missing"), "`messages[0].files[0]`: cannot read `path`"),
        (valid_line.replace("ear.jpg", "huge"), "`messages[0].files[0]`: at most 25 MiB"),
    ];
    let content: Vec<_> = lines.iter().map(|(line, _)| line.as_str()).collect();
    fs::write(directory.join("in.jsonl"), content.join("\n")).unwrap();

    let (exit_code, dry_output) =
        destination.run_import(parent.path(), "export/in.jsonl --dry-run").await;
    assert_eq!(exit_code, 1);
    assert_eq!(
        destination.count_rows("conversations").await
            + destination.count_rows("import_staging").await,
        0
    );
    assert_eq!(destination.bucket.list_keys().len(), 0);

    let (exit_code, output) = destination.run_import(parent.path(), "export/in.jsonl").await;
    assert_eq!(
        (exit_code, dry_output.replace(" (dry run: nothing was written)", "")),
        (1, output.clone())
    );
    let mut output_lines = output.lines();
    for (number, (_, expected)) in
        (1..).zip(&lines).filter(|(_, (_, expected))| !expected.is_empty())
    {
        assert_contains_all(output_lines.next().unwrap(), &[&format!("line {number}: "), expected]);
    }
    assert_eq!(output_lines.collect::<Vec<_>>(), ["2 imported, 1 already present, 10 rejected"]);

    assert_eq!(destination.users.patient.with_conversation("large").get_history().await.len(), 22);
    let patient = destination.users.patient.with_conversation("valid");
    let file = patient.get_history().await[1]["files"][0].clone();
    assert_json_includes(&file, json!({"name": "ear.jpg", "content_type": "image/jpeg"}));
    assert_eq!(patient.download_file(file["file"].as_str().unwrap()).await.text, "a picture");
}

/// Forwards each request to `url`. The client then gets the status that `get_fault` returns for the
/// request's number, if any, instead of the response.
async fn start_faulty_gateway(
    url: &str,
    get_fault: impl Fn(usize) -> Option<u16> + Clone + Send + Sync + 'static,
) -> MockServer {
    let (client, request_count) = (User::anonymous(url), Arc::new(AtomicUsize::new(0)));
    let forward = move |parts: Parts, body: Bytes| async move {
        let request = client.build_request("POST", parts.uri.path()).body(body);
        let request = request.header("authorization", &parts.headers["authorization"]);
        let response = client.send_request(request).await;
        let fault = get_fault(request_count.fetch_add(1, SeqCst));
        (StatusCode::from_u16(fault.unwrap_or(response.status)).unwrap(), response.text)
    };
    MockServer::start(Router::new().fallback(forward)).await
}

/// Writes two conversations that each have a file, of which the second needs two parts.
fn write_conversations_with_files(directory: &Path) {
    let mut messages: Vec<_> = (0..10).map(|id| build_message(id, &"x".repeat(30_000))).collect();
    messages.push(build_file_message("b.pdf"));
    let lines =
        [build_line("a", json!([build_file_message("a.pdf")])), build_line("b", messages.into())];
    fs::write(directory.join("in.jsonl"), lines.join("\n")).unwrap();
    for name in ["a.pdf", "b.pdf"] {
        fs::write(directory.join(name), name).unwrap();
    }
}

async fn assert_imported_once(destination: &Destination) {
    assert_eq!(destination.count_rows("events").await, 3 + 13);
    assert_eq!(destination.count_rows("import_staging").await, 0);
    assert_eq!(destination.bucket.list_keys().len(), 2);
}

#[tokio::test]
async fn import_that_stops_after_any_request_is_finished_by_running_it_again() {
    let directory = tempfile::tempdir().unwrap();
    write_conversations_with_files(directory.path());
    // Two requests for the first conversation, and two parts and two more for the second.
    for last_request in 0..6 {
        let destination = Destination::start().await;
        let get_fault = move |number| (number == last_request).then_some(401);
        let gateway = start_faulty_gateway(&destination.server.url, get_fault).await;
        let command = destination.create_import_command(directory.path(), &gateway.url, "in.jsonl");
        let (exit_code, output) = run_to_exit(command).await;
        assert_eq!(exit_code, 1, "{output}");
        assert_contains_all(&output, &["401", "again"]);

        let (exit_code, output) = destination.run_import(directory.path(), "in.jsonl").await;
        assert_eq!(exit_code, 0, "{output}");
        assert_imported_once(&destination).await;
    }
}

#[tokio::test]
async fn killed_import_is_finished_by_running_it_again() {
    let (destination, directory) = (Destination::start().await, tempfile::tempdir().unwrap());
    write_conversations_with_files(directory.path());
    for object_count in [1, 2] {
        let url = &destination.server.url;
        let mut process = Process::spawn(&mut destination.create_import_command(
            directory.path(),
            url,
            "in.jsonl",
        ));
        wait_until("a file is uploaded", async || {
            (destination.bucket.list_keys().len() >= object_count).then_some(())
        })
        .await;
        process.stop(Signal::KILL);
    }
    assert_eq!(destination.run_import(directory.path(), "in.jsonl").await.0, 0);
    assert_imported_once(&destination).await;
}

#[tokio::test]
async fn import_retries_429_and_503() {
    let (destination, directory) = (Destination::start().await, tempfile::tempdir().unwrap());
    write_conversations_with_files(directory.path());
    let get_fault = |number: usize| [Some(429), None, Some(503), None][number % 4];
    let gateway = start_faulty_gateway(&destination.server.url, get_fault).await;
    let command = destination.create_import_command(directory.path(), &gateway.url, "in.jsonl");
    let (exit_code, output) = run_to_exit(command).await;
    assert_eq!(exit_code, 0, "{output}");
    assert_imported_once(&destination).await;
}
