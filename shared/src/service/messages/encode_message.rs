//! Converts a message of a request to the script's argument.

use chat_rounds_schema::{
    layout::Layout,
    records::{Correction, StoredReceipt},
    scripts::messages::EncodedMessage,
};

use crate::{
    db::{
        idempotency::{compute_content_digest, compute_message_digest, derive_message_key},
        stored_event::EventPayload,
    },
    digest::compute_digest,
    model::{AppData, NewMessage},
    service::{
        RequestContext,
        files::{AttachableFiles, join_object_members},
    },
};

/// `correction_target` is the receipt of the message that `replaces_id` names, if there is one.
pub(super) fn encode_message(
    context: RequestContext<'_>,
    message: &NewMessage,
    attachable_files: &AttachableFiles,
    correction_target: Option<StoredReceipt>,
) -> EncodedMessage {
    let NewMessage { id, body, .. } = message;
    let r#type = get_custom_type(message);
    let data = message.data.as_ref().map(AppData::as_str);
    let free = message.is_free();
    let correction = build_correction(context, message, correction_target);
    let replaces = correction.as_ref().map(|correction| correction.seq);

    let files = attachable_files.build_attachments(&message.files);
    let attachments = join_object_members(files.iter().map(|file| (file.object_key, file.file_id)));
    let payload = EventPayload::Message { id, r#type, body, data, free, replaces, files };
    let canonical_data = message.data.as_ref().map(AppData::to_canonical_json).unwrap_or_default();
    let file_ids = message.files.iter().map(|file_id| &**file_id);
    let format_v1_digest = compute_content_digest(r#type, body, &canonical_data, free, file_ids);
    EncodedMessage {
        idempotency_key: derive_message_key(context.user_id, id),
        digest: compute_request_digest(message, format_v1_digest),
        format_v1_digest,
        is_free: free,
        invites_reply: message.invites_reply == Some(true),
        correction: correction.as_ref().map(Layout::pack).unwrap_or_default(),
        content: context.encode_content(payload),
        attachments,
    }
}

fn get_custom_type(message: &NewMessage) -> Option<&str> {
    message.r#type.as_deref().filter(|&name| name != "text")
}

/// An id that matches nothing becomes seq 0, on which the script rejects all but a duplicate.
fn build_correction(
    context: RequestContext<'_>,
    message: &NewMessage,
    target: Option<StoredReceipt>,
) -> Option<Correction> {
    let (seq, created_at) = match (message.replaces, &message.replaces_id) {
        (Some(seq), _) => (seq.0 as u32, 0),
        (None, Some(_)) => target.map_or((0, 0), |receipt| (receipt.seq, receipt.created_at)),
        (None, None) => return None,
    };
    let retracted_content =
        context.encode_content(EventPayload::Retracted { target: seq, round_voided: false });
    Some(Correction { seq, created_at, retracted_content })
}

fn compute_request_digest(message: &NewMessage, content_digest: [u8; 8]) -> [u8; 8] {
    let replaces_seq = message.replaces.map_or(0, |seq| seq.0 as u32);
    let invites_reply = message.invites_reply == Some(true);
    let digest = compute_message_digest(content_digest, &message.id, replaces_seq, invites_reply);
    match &message.replaces_id {
        Some(target_id) => compute_digest(&[&digest, target_id.as_bytes()]),
        None => digest,
    }
}
