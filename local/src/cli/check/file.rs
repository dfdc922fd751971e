//! Checks that a file can be uploaded, attached to a message and downloaded unchanged.

use aws_lc_rs::digest::{SHA256, digest};
use chat_rounds_shared::http_client::Method;
use serde_json::json;

use super::{
    client::{BufferedResponse, get_required_string},
    consultation::Consultation,
    report::{StepResult, ensure},
};

const FILE_CONTENT: &[u8] = b"A file from chat-rounds check.\n";

pub async fn check_file_transfer(consultation: &Consultation<'_>) -> StepResult {
    let file_id = upload_file(consultation).await?;
    consultation.send_as_asker(json!({"id": "file", "files": [file_id], "free": false})).await?;

    let client = consultation.client;
    let download = client.get(&consultation.format_path(&format!("/files/{file_id}"))).await?;
    let url = get_required_string(&download, "/url")?;
    let request = client.build_unauthenticated_request(Method::GET, url);
    let content = BufferedResponse::fetch("The download", request).await?.into_bytes()?;
    ensure(content == FILE_CONTENT, "The download differs from the upload.")
}

/// Returns the file's id.
async fn upload_file(consultation: &Consultation<'_>) -> StepResult<String> {
    let client = consultation.client;
    let metadata = json!({
        "id": "check", "from": consultation.asker, "name": "check.txt",
        "content_type": "text/plain", "size": FILE_CONTENT.len(),
        "sha256": hex::encode(digest(&SHA256, FILE_CONTENT)),
    });
    let created = client
        .send_request(Method::POST, &consultation.format_path("/files"), Some(metadata))
        .await?
        .into_json_if_deployed("Files are not deployed.")?;

    let url = get_required_string(&created, "/upload/url")?;
    let mut request = client.build_unauthenticated_request(Method::PUT, url).body(FILE_CONTENT);
    for (name, value) in created["upload"]["headers"].as_object().into_iter().flatten() {
        request = request.header(name, value.as_str().unwrap_or_default());
    }
    BufferedResponse::fetch("The upload", request).await?.into_bytes()?;
    get_required_string(&created, "/file").map(Into::into)
}
