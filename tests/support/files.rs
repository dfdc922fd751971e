//! File uploads and downloads.

use aws_lc_rs::digest::{SHA256, digest};
use serde_json::{Value, json};

use crate::user::generate_id;
use crate::{TestResponse, User};

/// A file to upload.
#[derive(Clone)]
pub struct TestFile {
    /// The id of the upload request, and of the message that [`User::send_file`] sends.
    pub id: String,
    pub name: String,
    pub content_type: String,
    pub bytes: Vec<u8>,
}

impl TestFile {
    /// Creates a file with a random id.
    pub fn new(name: &str, content_type: &str, bytes: impl Into<Vec<u8>>) -> Self {
        let id = generate_id();
        Self { id, name: name.into(), content_type: content_type.into(), bytes: bytes.into() }
    }

    pub fn photo() -> Self {
        Self::new("rash.png", "image/png", "The pixels of a rash")
    }

    /// Returns the request body for [`User::create_upload`].
    pub fn to_upload_request(&self) -> Value {
        let Self { id, name, content_type, bytes } = self;
        let (size, sha256) = (bytes.len(), hex::encode(digest(&SHA256, bytes)));
        json!({"id": id, "name": name, "content_type": content_type, "size": size, "sha256": sha256})
    }
}

impl User {
    pub async fn create_upload(&self, request: Value) -> TestResponse {
        self.call("POST", &self.conversation_path("/files"), request).await
    }

    /// Creates an upload, uploads the content, and returns the file id.
    pub async fn upload_file(&self, file: &TestFile) -> String {
        let created = self.create_upload(file.to_upload_request()).await.assert_success();
        upload_presigned(&created["upload"], &file.bytes).await.assert_status(200);
        created["file"].as_str().unwrap().to_owned()
    }

    /// Uploads `file`, sends it in a message with no body, and returns the file id.
    pub async fn send_file(&self, file: &TestFile) -> String {
        let file_id = self.upload_file(file).await;
        self.send_messages(json!([{"id": file.id, "files": [file_id]}])).await.assert_success();
        file_id
    }

    pub async fn get_download_url(&self, file_id: &str) -> TestResponse {
        self.get(&self.conversation_path(&format!("/files/{file_id}"))).await
    }

    pub async fn download_file(&self, file_id: &str) -> TestResponse {
        download_presigned(&self.get_download_url(file_id).await.assert_success()).await
    }
}

/// Sends `PUT` to `presigned.url` with `presigned.headers`.
pub async fn upload_presigned(presigned: &Value, bytes: impl AsRef<[u8]>) -> TestResponse {
    let client = User::anonymous(presigned["url"].as_str().unwrap());
    let mut request = client.build_request("PUT", "").body(bytes.as_ref().to_vec());
    for (name, value) in presigned["headers"].as_object().unwrap() {
        request = request.header(name, value.as_str().unwrap());
    }
    client.send_request(request).await
}

/// Sends `GET` to `presigned.url`.
pub async fn download_presigned(presigned: &Value) -> TestResponse {
    User::anonymous(presigned["url"].as_str().unwrap()).get("").await
}
