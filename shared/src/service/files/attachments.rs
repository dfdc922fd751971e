//! Resolves the files that a batch of messages attaches, before the batch's script runs.

use std::collections::HashMap;

use chat_rounds_schema::{keys, members::ObjectMember, records::FileRecord};

use crate::{
    Result,
    db::stored_event::StoredAttachment,
    model::{FileId, NewMessage},
    service::RequestContext,
};

/// The files that belong to the sender, are uploaded, and are not yet attached to a message.
#[derive(Default)]
pub(in crate::service) struct AttachableFiles(HashMap<FileId, FileRecord>);

impl AttachableFiles {
    /// Makes no request if `messages` have no files, and none to S3 for a file that is already sent.
    pub async fn load(
        context: RequestContext<'_>,
        conversation_id: &str,
        messages: &[NewMessage],
    ) -> Result<Self> {
        let file_ids: Vec<&FileId> = messages.iter().flat_map(|message| &message.files).collect();
        let Some(bucket) = context.backend.bucket.as_ref().filter(|_| !file_ids.is_empty()) else {
            return Ok(Self::default());
        };
        let mut command = redis::cmd("HMGET");
        command.arg(context.build_key(keys::FILES, conversation_id));
        for &file_id in &file_ids {
            command.arg(&**file_id);
        }
        let records: Vec<Option<FileRecord>> = context.query(&command).await?;

        let mut files: HashMap<_, _> = (file_ids.into_iter().zip(records))
            .filter_map(|(file_id, record)| Some((file_id.clone(), record?)))
            .filter(|(_, record)| record.sender == context.user_id && record.message_seq == 0)
            .collect();
        let object_keys = files.values().map(|record| record.object_key.clone()).collect();
        let uploaded_keys = bucket.find_existing_objects(object_keys).await?;
        files.retain(|_, record| uploaded_keys.contains(&record.object_key));
        Ok(Self(files))
    }

    /// A file that is not attachable gets an empty object key. The script then rejects the message,
    /// unless it is a duplicate.
    pub fn build_attachments<'a>(&'a self, file_ids: &'a [FileId]) -> Vec<StoredAttachment<'a>> {
        let build_attachment = |file_id: &'a FileId| match self.0.get(file_id) {
            Some(FileRecord { name, content_type, size, object_key, .. }) => {
                StoredAttachment { file_id, name, content_type, size: *size, object_key }
            }
            None => {
                StoredAttachment { file_id, name: "", content_type: "", size: 0, object_key: "" }
            }
        };
        file_ids.iter().map(build_attachment).collect()
    }
}

/// Formats pairs of an object key and a file id for `iterate_object_members` in `lua/lib/files.lua`.
pub(in crate::service) fn join_object_members<'a>(
    files: impl Iterator<Item = (&'a str, &'a str)>,
) -> String {
    let format_member = |(object_key, file_id): (&str, &str)| {
        let member =
            ObjectMember::Object { object_key: object_key.into(), file_id: file_id.into() };
        format!("{member} ")
    };
    files.map(format_member).collect()
}
