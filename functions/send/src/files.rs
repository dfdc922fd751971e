//! Uploading files.

use axum::Json;
use chat_rounds_shared::{
    Result,
    aws::s3::RequestHost,
    http::{ConversationIdPath, JsonBody, NoQuery, Problem, RequireWrite},
    model::{ConversationId, CreateUploadRequest, CreateUploadResponse},
    service::files,
};

/// Create an upload
///
/// For either participant, or an admin with `from`. PUT the file to the upload URL, where 412 means
/// that it is already uploaded, and list it in a message within a day. A retry returns a new URL.
#[utoipa::path(
    post,
    path = "/v1/conversations/{id}/files",
    operation_id = "announce",
    tag = "files",
    params(ConversationIdPath),
    request_body = CreateUploadRequest,
    responses(
        (status = 200, description = "The file's id, and its upload URL", body = CreateUploadResponse),
        Problem,
    ),
)]
pub async fn create_upload(
    auth: RequireWrite,
    id: ConversationId,
    host: RequestHost,
    _: NoQuery,
    JsonBody(request): JsonBody<CreateUploadRequest>,
) -> Result<Json<CreateUploadResponse>> {
    files::create_upload(auth.context(), &id, request, &host).await.map(Json)
}
