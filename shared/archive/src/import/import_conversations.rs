//! The operations behind the import routes.

use std::collections::HashMap;

use chat_rounds_shared::{
    Result,
    aws::s3::RequestHost,
    model::{
        IMPORT_ID_IN_USE, ImportPartRequest, ImportRequest, ImportResponse, ImportResult,
        ImportStatus, ImportUpload, ImportedConversation, Time,
    },
    service::{archive::ArchiveSession, files::ImportBucket},
};
use tokio_postgres::types::Type;

use super::{
    insert::{ReadyConversation, insert_conversations},
    staging,
};
use crate::ArchivePool;

const MISSING_PARTS: &str = "A part is not staged, or has expired. Send the parts again.";
const MISSING_BUCKET: &str = "`files`: this server stores no files, since FILES_URL is not set.";

pub async fn stage_part(session: &ArchiveSession<'_>, request: &ImportPartRequest) -> Result<()> {
    Ok(staging::store_part(session, request).await?)
}

pub async fn import_conversations(
    session: &ArchiveSession<'_>,
    request: ImportRequest,
    host: &RequestHost,
) -> Result<ImportResponse> {
    request.validate()?;
    let is_dry_run = request.dry_run == Some(true);
    let mut results = check_ids(session, &request.conversations).await?;

    // Each with its index in `results`, which says `Imported` until a step below finds otherwise.
    let mut candidates = Vec::new();
    for (index, mut conversation) in request.conversations.into_iter().enumerate() {
        if results[index].status != ImportStatus::Imported {
            if conversation.part_count() > 0 && !is_dry_run {
                staging::delete_parts(session, &conversation).await?;
            }
        } else if let Some(detail) = assemble_and_validate(session, &mut conversation).await? {
            results[index] = ImportResult::rejected(detail);
        } else {
            candidates.push((index, conversation));
        }
    }
    if is_dry_run {
        return Ok(ImportResponse { results });
    }

    let conversations: Vec<_> = candidates.iter().map(|(_, conversation)| conversation).collect();
    let staged_files = staging::stage_files(session, &conversations).await?;
    let mut ready_conversations = Vec::new();
    for ((index, conversation), files) in candidates.iter().zip(staged_files) {
        let mut uploads = Vec::new();
        for staged in files.iter().filter(|staged| !staged.is_uploaded) {
            let bucket = ImportBucket::new(session.context())?;
            let upload = bucket.presign_upload(host, &staged.object_key, staged.file)?;
            uploads.push(ImportUpload { sha256: hex::encode(staged.file.sha256), upload });
        }
        if uploads.is_empty() {
            let keys = files.into_iter().map(|staged| (staged.file.sha256, staged.object_key));
            ready_conversations
                .push(ReadyConversation { conversation, object_keys: keys.collect() });
        } else {
            results[*index] =
                ImportResult { uploads, ..ImportResult::new(ImportStatus::UploadsRequired) };
        }
    }
    insert_conversations(session, &ready_conversations).await?;
    Ok(ImportResponse { results })
}

/// Returns `Imported` for each conversation whose id is free in both Redis and the archive.
async fn check_ids(
    session: &ArchiveSession<'_>,
    conversations: &[ImportedConversation],
) -> Result<Vec<ImportResult>> {
    let ids: Vec<&str> = conversations.iter().map(|conversation| &*conversation.id).collect();
    let live_states = session.get_live_states(&ids).await?;
    let tenant = session.context().tenant();
    let rows = ArchivePool::from_session(session)
        .query(
            include_str!("sql/select_digests.sql"),
            &[(&tenant, Type::TEXT), (&ids, Type::TEXT_ARRAY)],
        )
        .await?;
    let import_digests: HashMap<&str, Option<&[u8]>> =
        rows.iter().map(|row| (row.get("id"), row.get("import_digest"))).collect();

    let results = conversations.iter().zip(live_states).map(|(conversation, live_state)| {
        match (import_digests.get(&*conversation.id), live_state) {
            (Some(&Some(digest)), _) if digest == conversation.digest => {
                ImportResult::new(ImportStatus::AlreadyPresent)
            }
            (None, None) => ImportResult::new(ImportStatus::Imported),
            _ => ImportResult::rejected(IMPORT_ID_IN_USE),
        }
    });
    Ok(results.collect())
}

/// Adds the staged parts to `conversation`. Returns the reason to reject it, if there is one.
async fn assemble_and_validate(
    session: &ArchiveSession<'_>,
    conversation: &mut ImportedConversation,
) -> Result<Option<String>> {
    if conversation.part_count() > 0 {
        let Some(messages) = staging::load_parts(session, conversation).await? else {
            return Ok(Some(MISSING_PARTS.into()));
        };
        conversation.messages.splice(..0, messages);
    }
    let context = session.context();
    Ok(match conversation.validate(Time(context.now())) {
        Err(error) => Some(error.to_string()),
        Ok(()) if conversation.files().next().is_some() && ImportBucket::new(context).is_err() => {
            Some(MISSING_BUCKET.into())
        }
        Ok(()) => None,
    })
}
