//! The fields of `keys::IDEMPOTENCY_KEYS`, under which a conversation records each write's id, and
//! the digests in their values.
//!
//! The digests' inputs are part of the stored format: if one changed, the retry of a stored write
//! would be applied again. A message's key has two parts and a request's has three, and a digest
//! includes each part's length, so keys of different kinds cannot collide.

use super::format_v1;
use crate::digest::compute_digest;

pub type IdempotencyDigest = [u8; 14];

pub fn derive_message_key(sender_id: &str, message_id: &str) -> IdempotencyDigest {
    compute_digest(&[sender_id.as_bytes(), message_id.as_bytes()])
}

/// A message's key, from a sender whose id no user can have.
pub fn derive_notice_key(notice_id: &str) -> IdempotencyDigest {
    derive_message_key("\0notice", notice_id)
}

pub fn derive_assignment_key(assignment_id: &str) -> IdempotencyDigest {
    compute_digest(&[b"assign", &[], assignment_id.as_bytes()])
}

/// For a grant by an admin, or by the conversation's first responder. The two have separate keys,
/// so that a responder cannot use up an admin's id.
pub fn derive_grant_key(is_admin: bool, grant_id: &str) -> IdempotencyDigest {
    compute_digest(&[b"grant", &[is_admin.into()], grant_id.as_bytes()])
}

/// For a grant by a responder who is not the conversation's first.
pub fn derive_later_responder_grant_key(responder_id: &str, grant_id: &str) -> IdempotencyDigest {
    compute_digest(&[b"gift", responder_id.as_bytes(), grant_id.as_bytes()])
}

/// `responder_id` is `None` for an admin's note.
pub fn derive_note_key(responder_id: Option<&str>, note_id: &str) -> IdempotencyDigest {
    compute_digest(&[b"note", responder_id.unwrap_or_default().as_bytes(), note_id.as_bytes()])
}

/// Records that the round which the answer `answer_seq` spent has been voided.
pub fn derive_void_key(answer_seq: u32) -> IdempotencyDigest {
    compute_digest(&[b"void", &[], &answer_seq.to_be_bytes()])
}

/// Format 1 stored this digest and had no files, so a message with files matches none of its receipts.
pub fn compute_content_digest<'a>(
    custom_type: Option<&str>,
    body: &str,
    canonical_data: &str,
    is_free: bool,
    file_ids: impl Iterator<Item = &'a str>,
) -> [u8; 8] {
    let message_type = custom_type.unwrap_or_default();
    let digest = format_v1::compute_message_digest(message_type, body, canonical_data, is_free);
    file_ids.fold(digest, |digest, file_id| compute_digest(&[&digest, file_id.as_bytes()]))
}

/// The receipt survives an erasure. With the id in this digest, it confirms no guess at the text.
pub fn compute_message_digest(
    content_digest: [u8; 8],
    message_id: &str,
    replaces_seq: u32,
    invites_reply: bool,
) -> [u8; 8] {
    let replaces_seq = replaces_seq.to_be_bytes();
    compute_digest(&[
        &content_digest,
        message_id.as_bytes(),
        &replaces_seq,
        &[invites_reply.into()],
    ])
}

/// For a note or a notice.
pub fn compute_note_digest(id: &str, author: &str, body: &str, canonical_data: &str) -> [u8; 8] {
    compute_digest(&[id, author, body, canonical_data].map(str::as_bytes))
}
