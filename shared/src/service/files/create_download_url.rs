//! Returns a file's presigned URL to a caller who may read the message that attaches it.

use chat_rounds_schema::{keys, records::FileRecord};

use crate::{
    Code, Error, Result,
    aws::s3::RequestHost,
    model::{ConversationId, FileId, PresignedDownload},
    service::{RequestContext, history::read_file_message},
};

pub async fn create_download_url(
    context: RequestContext<'_>,
    conversation_id: &ConversationId,
    file_id: &FileId,
    host: &RequestHost,
) -> Result<PresignedDownload> {
    let bucket = context.backend.require_bucket()?;
    let files_key = context.build_key(keys::FILES, conversation_id);
    let record: Option<FileRecord> =
        context.query(redis::cmd("HGET").arg(files_key).arg(&**file_id)).await?;

    // The record only locates the message, which decides as it is rendered for this caller. An
    // outsider therefore gets the same response for every file id.
    let live_seq = record.map(|record| record.message_seq);
    let read = read_file_message(context, conversation_id, file_id, live_seq).await?;
    let event = match read.events.first() {
        Some(encoded) => read.render_event(conversation_id, encoded)?,
        None => None,
    };
    let mut attachments = event.iter().flat_map(|event| event.files());
    let attachment =
        attachments.find(|attachment| attachment.file == &**file_id).ok_or_else(|| {
            Error::new(Code::NotFound, "No message in this conversation has this file.")
        })?;
    bucket.presign_download(host, attachment, context.now())
}
