//! Downloading files.

use axum::Json;
use chat_rounds_shared::{
    Result,
    aws::s3::RequestHost,
    http::{ConversationIdPath, FileIdPath, NoQuery, Problem, RequireAuditedRead},
    model::{ConversationId, FileId, PresignedDownload},
    service::files,
};

/// Get a file's download URL
///
/// For anyone who may read the file's message. The URL is valid for five minutes.
#[utoipa::path(
    get,
    path = "/v1/conversations/{id}/files/{file}",
    operation_id = "download",
    tag = "files",
    params(ConversationIdPath, FileIdPath),
    responses(
        (status = 200, description = "The download URL", body = PresignedDownload),
        Problem,
    ),
)]
pub async fn create_download_url(
    auth: RequireAuditedRead,
    id: ConversationId,
    file_id: FileId,
    host: RequestHost,
    _: NoQuery,
) -> Result<Json<PresignedDownload>> {
    files::create_download_url(auth.context(), &id, &file_id, &host).await.map(Json)
}
