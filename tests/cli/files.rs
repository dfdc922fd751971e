//! The harness's local object store.

use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use chat_rounds_tests::*;
use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::support::*;

fn list_stored_files(harness: &Harness) -> Vec<PathBuf> {
    list_files(&harness.home.path().join(".chat-rounds/files/local"))
}

async fn wait_for_file_count(harness: &Harness, count: usize) {
    let condition = format!("the data directory has {count} files");
    wait_until(&condition, async || (list_stored_files(harness).len() == count).then_some(()))
        .await;
}

/// Writes the headers of a 20-byte upload without the terminating blank line, followed by `suffix`.
async fn start_raw_upload(harness: &Harness, presigned: &Value, suffix: &str) -> TcpStream {
    let (host, url) = (harness.port.address(), presigned["url"].as_str().unwrap());
    let path = url.strip_prefix(&harness.url).unwrap();
    let mut request = format!("PUT {path} HTTP/1.1\r\nhost: {host}\r\ncontent-length: 20\r\n");
    for (name, value) in presigned["headers"].as_object().unwrap() {
        request += &format!("{name}: {}\r\n", value.as_str().unwrap());
    }
    let mut socket = TcpStream::connect(host).await.unwrap();
    socket.write_all((request + suffix).as_bytes()).await.unwrap();
    socket
}

#[tokio::test]
async fn files_are_private_survive_restart_and_are_erased_with_conversation() {
    let redis = Redis::plain().await;
    let (mut harness, TestUsers { admin, patient, doctor, .. }) = start_harness(&redis.env()).await;
    admin.open_conversation(json!({})).await.assert_status(201);
    let file = patient.send_file(&TestFile::photo()).await;
    assert_eq!(list_stored_files(&harness)[0].metadata().unwrap().permissions().mode() & 0o077, 0);

    harness.restart().await;
    assert_eq!(doctor.with_retries().download_file(&file).await.text, "The pixels of a rash");
    admin.with_retries().erase_conversation().await.assert_status(204);
    wait_for_file_count(&harness, 0).await;
}

#[tokio::test]
async fn presigned_urls_use_request_host() {
    let (_harness, TestUsers { admin, patient, .. }) = start_harness(&create_test_env()).await;
    admin.open_conversation(json!({})).await.assert_status(201);
    let file = patient.send_file(&TestFile::photo()).await;

    let request =
        patient.build_request("GET", &patient.conversation_path(&format!("/files/{file}")));
    let presigned =
        patient.send_request(request.header("host", "laptop.test:8080")).await.assert_success();
    let path = presigned["url"].as_str().unwrap().strip_prefix("http://laptop.test:8080").unwrap();
    let client = patient.with_token(None);
    let response = client
        .send_request(client.build_request("GET", path).header("host", "laptop.test:8080"))
        .await;
    assert_eq!((response.status, response.header("x-content-type-options")), (200, "nosniff"));
}

#[tokio::test]
async fn partial_upload_is_rejected_and_removed_even_after_crash() {
    let redis = Redis::plain().await;
    let (mut harness, TestUsers { admin, patient, .. }) = start_harness(&redis.env()).await;
    admin.open_conversation(json!({})).await.assert_status(201);
    let created =
        patient.create_upload(TestFile::photo().to_upload_request()).await.assert_success();
    let start_partial_upload = async |harness: &Harness| {
        let socket = start_raw_upload(harness, &created["upload"], "\r\nThe pixels").await;
        wait_for_file_count(harness, 1).await;
        socket
    };

    let abandoned_upload = start_partial_upload(&harness).await;
    let message = json!([{"id": "m", "files": [created["file"]]}]);
    patient.send_messages(message).await.assert_error(409, "file_missing");
    drop(abandoned_upload);
    wait_for_file_count(&harness, 0).await;

    let _interrupted_upload = start_partial_upload(&harness).await;
    harness.restart().await;
    admin.with_retries().erase_conversation().await.assert_status(204);
    wait_for_file_count(&harness, 0).await;
}

#[tokio::test]
async fn chunked_upload_cannot_exceed_declared_size() {
    let (harness, TestUsers { admin, patient, .. }) = start_harness(&create_test_env()).await;
    admin.open_conversation(json!({})).await.assert_status(201);
    let mut upload_request = TestFile::new("long", "", [b'x'; 0x100]).to_upload_request();
    upload_request["size"] = 20.into();
    let created = patient.create_upload(upload_request).await.assert_success();

    let chunks =
        format!("transfer-encoding: chunked\r\n\r\n100\r\n{}\r\n0\r\n\r\n", "x".repeat(0x100));
    let mut status = [0; 10];
    start_raw_upload(&harness, &created["upload"], &chunks)
        .await
        .read_exact(&mut status)
        .await
        .unwrap();
    assert_eq!(
        (str::from_utf8(&status).unwrap(), list_stored_files(&harness)),
        ("HTTP/1.1 4", vec![])
    );
}

#[tokio::test]
async fn files_directory_has_gitignore_with_external_redis() {
    let redis = Redis::plain().await;
    let (harness, TestUsers { admin, patient, .. }) = start_harness(&redis.env()).await;
    admin.open_conversation(json!({})).await.assert_status(201);
    patient.upload_file(&TestFile::photo()).await;
    assert!(harness.home.path().join(".chat-rounds/files/.gitignore").exists());
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn maximum_size_file_is_streamed_in_bounded_memory() {
    // With huge pages, each thread that starts would count as 2 MiB.
    let env = create_test_env().with("MIMALLOC_ALLOW_THP", "0");
    let (harness, TestUsers { admin, patient, doctor, .. }) = start_harness(&env).await;
    admin.open_conversation(json!({})).await.assert_status(201);
    doctor.download_file(&patient.send_file(&TestFile::photo()).await).await.assert_status(200);
    let initial_peak_kib = read_peak_memory_kib(&harness);

    let scan = TestFile::new("scan", "", vec![b'x'; 25 * 1024 * 1024]);
    let response = doctor.download_file(&patient.send_file(&scan).await).await;
    assert_eq!(response.text.len(), scan.bytes.len());
    let growth_kib = read_peak_memory_kib(&harness) - initial_peak_kib;
    assert!(growth_kib < 12 * 1024, "peak memory grew by {growth_kib} KiB");
}

#[tokio::test]
async fn exec_command_uses_local_object_store() {
    let directory = tempfile::tempdir().unwrap();
    let mut exec = create_cli_command(directory.path(), &create_test_env(), "exec --");
    exec.arg(get_binary_directory().join("chat-rounds"));
    let mut process = Process::spawn(exec.args(["serve", "--listen=127.0.0.1:0", "--data=unused"]));
    let TestUsers { admin, patient, .. } =
        TestUsers::new(&wait_for_output(&mut process, "Listening on ").await);
    admin.open_conversation(json!({})).await.assert_status(201);
    patient.download_file(&patient.send_file(&TestFile::photo()).await).await.assert_status(200);
    assert_eq!(list_files(&directory.path().join(".chat-rounds/files/local")).len(), 1);
}

#[tokio::test]
async fn configured_bucket_is_used_and_allowed_by_csp() {
    let bucket = Bucket::start().await;
    let (harness, TestUsers { admin, patient, .. }) =
        start_harness(&bucket.configure_env(create_test_env())).await;
    admin.open_conversation(json!({})).await.assert_status(201);
    let presigned = patient
        .get_download_url(&patient.send_file(&TestFile::photo()).await)
        .await
        .assert_success();
    assert_eq!((bucket.list_keys().len(), list_stored_files(&harness).len()), (1, 0));

    let (origin, _) = presigned["url"].as_str().unwrap().split_once("/files/").unwrap();
    let page = patient.with_token(None).get("/").await;
    assert_eq!(page.header("content-security-policy").matches(origin).count(), 2);
}

#[tokio::test]
async fn invalid_files_setting_is_named_in_error() {
    let directory = tempfile::tempdir().unwrap();
    let port = Port::reserve();
    let valid_env = Env::default().with("FILES_URL", format!("http://{}/files", port.address()));
    for (env, expected_text) in [
        (valid_env.clone().with("FILES_URL", "s3://files"), "FILES_URL must be an https://"),
        (
            valid_env.clone().with("FILES_URL", format!("http://me:pw@{}/files", port.address())),
            "with no user",
        ),
        (valid_env.clone().with("FILES_PREFIX", "../up"), "FILES_PREFIX"),
        (
            valid_env.clone().with("FILES_ACCESS_KEY_ID", "key-without-secret"),
            "FILES_SECRET_ACCESS_KEY",
        ),
        (Env::default().with("FILES_ACCESS_KEY_ID", "key-without-url"), "needs FILES_URL"),
    ] {
        let (exit_code, output) =
            run_to_exit(create_cli_command(directory.path(), &env, "serve --listen=127.0.0.1:0"))
                .await;
        assert_ne!(exit_code, 0);
        assert_contains_all(&output, &[expected_text]);
    }
}

#[tokio::test]
async fn new_upload_attempt_frees_the_disk_space_of_stalled_ones() {
    let (harness, TestUsers { admin, patient, doctor, .. }) =
        start_harness(&create_test_env()).await;
    admin.open_conversation(json!({})).await.assert_status(201);
    let photo = TestFile::photo();
    let created = patient.create_upload(photo.to_upload_request()).await.assert_success();

    // Open handles show the space of a file that is unlinked but not yet closed.
    let (mut stalled_uploads, mut temporary_files) = (Vec::new(), Vec::new());
    let mut seen_paths = Vec::new();
    for _ in 0..20 {
        stalled_uploads
            .push(start_raw_upload(&harness, &created["upload"], "\r\nThe pixels").await);
        let path = wait_until("the attempt's bytes are on disk", async || {
            let has_data = |path: &PathBuf| path.metadata().is_ok_and(|file| file.len() > 0);
            list_stored_files(&harness)
                .into_iter()
                .filter(has_data)
                .find(|path| !seen_paths.contains(path))
        })
        .await;
        temporary_files.push(std::fs::File::open(&path).unwrap());
        seen_paths.push(path);
    }
    let used_bytes: u64 = temporary_files.iter().map(|file| file.metadata().unwrap().len()).sum();
    assert_eq!(used_bytes, "The pixels".len() as u64);

    let mut status_line = [0; 12];
    stalled_uploads[0].write_all(b" of a rash").await.unwrap();
    stalled_uploads[0].read_exact(&mut status_line).await.unwrap();
    assert_eq!(&status_line, b"HTTP/1.1 409");

    upload_presigned(&created["upload"], &photo.bytes).await.assert_status(200);
    patient.send_messages(json!([{"id": "m", "files": [created["file"]]}])).await.assert_success();
    let download = doctor.download_file(created["file"].as_str().unwrap()).await;
    assert_eq!(download.text, "The pixels of a rash");
    assert_eq!(list_stored_files(&harness).len(), 1);
}

#[tokio::test]
async fn only_the_store_that_holds_an_object_confirms_its_deletion() {
    let redis = Redis::plain().await;
    let (mut owner, TestUsers { admin, patient, .. }) = start_harness(&redis.env()).await;
    let (mut other, TestUsers { admin: other_admin, .. }) = start_harness(&redis.env()).await;
    admin.open_conversation(json!({})).await.assert_status(201);
    patient.send_file(&TestFile::photo()).await;
    owner.process.stop(Signal::KILL);

    let request_erasure =
        || other_admin.call("PUT", "/v1/erasures/first", json!({"user": patient.id}));
    request_erasure().await.assert_success();
    wait_for_output(&mut other.process, "AnotherBucketsKey").await;
    request_erasure().await.assert_json_includes(json!({"status": "pending"}));
    assert_eq!(list_stored_files(&owner).len(), 1);

    owner.restart().await;
    wait_for_file_count(&owner, 0).await;
}

#[tokio::test]
async fn presigned_urls_use_https_behind_a_tls_proxy() {
    let (harness, TestUsers { admin, patient, .. }) = start_harness(&create_test_env()).await;
    admin.open_conversation(json!({})).await.assert_status(201);
    let file = patient.send_file(&TestFile::photo()).await;

    let request =
        patient.build_request("GET", &patient.conversation_path(&format!("/files/{file}")));
    let request = request.header("host", "chat.test").header("x-forwarded-proto", "https");
    let presigned = patient.send_request(request).await.assert_success();
    let path = presigned["url"].as_str().unwrap().strip_prefix("https://chat.test").unwrap();
    let proxy = User::anonymous(&harness.url);
    let response = proxy.send_request(proxy.build_request("GET", path).header("host", "chat.test"));
    assert_eq!(response.await.text, "The pixels of a rash");
}
