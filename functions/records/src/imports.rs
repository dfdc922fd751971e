//! Importing finished conversations into the archive.

use axum::{Json, http::StatusCode};
use chat_rounds_archive::import;
use chat_rounds_shared::{
    Result,
    aws::s3::RequestHost,
    http::{JsonBody, NoQuery, Problem, RequireManage},
    model::{ImportPartRequest, ImportRequest, ImportResponse},
    service::archive::ArchiveSession,
};

/// Import finished conversations
///
/// For an admin. They are stored in the archive with their original times, and cause no webhook,
/// push, unread count or round. A conversation may have 10,000 messages and 500 files. Without an
/// archive, the response is 404.
#[utoipa::path(
    post,
    path = "/v1/imports",
    operation_id = "import_conversations",
    tag = "imports",
    request_body = ImportRequest,
    responses(
        (status = 200, description = "A result for each conversation", body = ImportResponse),
        Problem,
    ),
)]
pub async fn import_conversations(
    auth: RequireManage,
    host: RequestHost,
    _: NoQuery,
    JsonBody(request): JsonBody<ImportRequest>,
) -> Result<Json<ImportResponse>> {
    let session = ArchiveSession::begin(auth.context()).await?;
    let result = import::import_conversations(&session, request, &host).await;
    session.finish(result).await.map(Json)
}

/// Stage a part of a large conversation
///
/// For an admin. Stage parts 0 to N-1, and then import the conversation with `part_count` N. Nobody
/// can read a part, and it is deleted after a day.
#[utoipa::path(
    post,
    path = "/v1/imports/parts",
    operation_id = "stage_import_part",
    tag = "imports",
    request_body = ImportPartRequest,
    responses(
        (status = 204, description = "Staged"),
        Problem,
    ),
)]
pub async fn stage_import_part(
    auth: RequireManage,
    _: NoQuery,
    JsonBody(request): JsonBody<ImportPartRequest>,
) -> Result<StatusCode> {
    let session = ArchiveSession::begin(auth.context()).await?;
    let result = import::stage_part(&session, &request).await;
    session.finish(result).await.map(|()| StatusCode::NO_CONTENT)
}
