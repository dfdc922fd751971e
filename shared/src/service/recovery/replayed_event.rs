//! Converts a stored event, from either store, to the argument that replays it.

use chat_rounds_schema::{
    ScriptError,
    constants::{ASKER, RESPONDER},
    layout::Layout,
    records::{ConversationState, FileRecord},
    scripts::{
        conversations::GrantAmounts,
        recovery::{ReplayedEvent, RestoredFile},
    },
};

use crate::{
    Result,
    db::{
        idempotency::{
            compute_content_digest, compute_message_digest, compute_note_digest, derive_grant_key,
            derive_later_responder_grant_key, derive_message_key, derive_note_key,
            derive_notice_key, derive_void_key,
        },
        stored_event::{EventPayload, StoredEvent},
    },
    model::canonicalize_json,
};

/// The arguments of one call of `lua/recovery/stage.lua`.
#[derive(Default)]
pub(super) struct ReplayBatch {
    pub events: Vec<ReplayedEvent>,
    pub files: Vec<RestoredFile>,
}

impl ReplayBatch {
    /// Adds the records of the files that `event` attaches, for a message that gets `seq`.
    pub fn add_files(&mut self, event: &StoredEvent<'_>, sender: &str, seq: u32) {
        let (EventPayload::Message { files, .. } | EventPayload::Notice { files, .. }) =
            &event.content.payload
        else {
            return;
        };
        for file in files {
            // The digest covers the content's SHA-256, which no event has.
            let record = FileRecord {
                message_seq: seq,
                size: file.size,
                digest: Default::default(),
                object_key: file.object_key.into(),
                sender: sender.into(),
                name: file.name.into(),
                content_type: file.content_type.into(),
            };
            self.files.push(RestoredFile { file_id: file.file_id.into(), record: record.pack() });
        }
    }
}

/// Returns the id of the participant whom `event` is attributed to, or an empty one.
pub(super) fn get_sender<'a>(event: &StoredEvent<'_>, state: &'a ConversationState) -> &'a str {
    match event.header.role {
        ASKER => &state.asker,
        RESPONDER => state.get_responder_at(event.header.seq),
        _ => "",
    }
}

pub(super) fn get_kind_name(payload: &EventPayload<'_>) -> &'static str {
    match payload {
        EventPayload::Opened { .. } => "opened",
        EventPayload::Message { .. } => "message",
        EventPayload::Granted { .. } => "granted",
        EventPayload::Read { .. } => "read",
        EventPayload::Closed => "closed",
        EventPayload::Erased => "erased",
        EventPayload::Assigned { .. } => "assigned",
        EventPayload::Retracted { .. } => "retracted",
        EventPayload::Notice { .. } => "notice",
        EventPayload::Expiring => "expiring",
        EventPayload::Note { .. } => "note",
        EventPayload::Unknown => "unknown",
    }
}

/// Returns `event` as a restored one. `state` is that of the conversation that it is from.
pub(super) fn build_replayed_event(
    event: &StoredEvent<'_>,
    state: &ConversationState,
) -> Result<ReplayedEvent> {
    let StoredEvent { header, content } = event;
    let mut replayed = ReplayedEvent {
        kind: get_kind_name(&content.payload).into(),
        is_restored: true,
        seq: header.seq,
        created_at: header.created_at,
        rounds_left: header.rounds_left,
        expires_at: header.expires_at,
        role: header.role,
        content: content.encode(),
        ..ReplayedEvent::default()
    };
    let sender = get_sender(event, state);
    let canonicalize = |data: Option<&str>| data.map(canonicalize_json).unwrap_or_default();
    match content.payload {
        EventPayload::Message { id, r#type, body, data, free, replaces, ref files } => {
            replayed.is_free = free;
            replayed.invites_reply = header.role == RESPONDER && header.reply_invited;
            let file_ids = files.iter().map(|file| file.file_id);
            let content_digest =
                compute_content_digest(r#type, body, &canonicalize(data), free, file_ids);
            // An event does not show whether the request had `replaces` or `replaces_id`. `send.lua`
            // also accepts the digest of the content alone, which matches both.
            let digest = match replaces {
                Some(_) => content_digest,
                None => compute_message_digest(content_digest, id, 0, replayed.invites_reply),
            };
            set_receipt(&mut replayed, &derive_message_key(sender, id), digest);
        }
        EventPayload::Notice { id, author, body, data, .. } => {
            let digest = compute_note_digest(id, author, body, &canonicalize(data));
            set_receipt(&mut replayed, &derive_notice_key(id), digest);
        }
        EventPayload::Note { id, author, body, data } => {
            let digest =
                compute_note_digest(id, author.unwrap_or_default(), body, &canonicalize(data));
            set_receipt(
                &mut replayed,
                &derive_note_key(author.is_none().then_some(sender), id),
                digest,
            );
        }
        EventPayload::Granted { id, rounds, extend_seconds } => {
            let is_admin = content.actor.is_some();
            let key = match is_admin || sender == state.get_responder_at(0) {
                true => derive_grant_key(is_admin, id),
                false => derive_later_responder_grant_key(sender, id),
            };
            let amounts =
                GrantAmounts { rounds: rounds as u32, extend_seconds: extend_seconds as u32 };
            (replayed.idempotency_key, replayed.idempotency_value) = (key.into(), amounts.pack());
            (replayed.rounds, replayed.extend_seconds) = (amounts.rounds, amounts.extend_seconds);
            replayed.is_responder_grant = !is_admin;
        }
        EventPayload::Read { up_to } => replayed.target_seq = up_to as u32,
        EventPayload::Retracted { target, round_voided } => {
            (replayed.target_seq, replayed.voids_round) = (target, round_voided);
            if round_voided {
                replayed.idempotency_key = derive_void_key(target).into();
                replayed.idempotency_value = b"1".into();
            }
        }
        EventPayload::Assigned { .. } => {
            replayed.responder = state.get_responder_at(header.seq).into();
            replayed.queue = state.get_queue_at(header.seq).into();
        }
        EventPayload::Opened { .. }
        | EventPayload::Closed
        | EventPayload::Erased
        | EventPayload::Expiring => {}
        EventPayload::Unknown => return Err(ScriptError::NewerFormat.into()),
    }
    Ok(replayed)
}

fn set_receipt(replayed: &mut ReplayedEvent, idempotency_key: &[u8], digest: [u8; 8]) {
    replayed.has_receipt = true;
    (replayed.idempotency_key, replayed.idempotency_value) =
        (idempotency_key.into(), digest.into());
}
