//! The receipts of stored messages, by which a message is found from its id.
//!
//! Each sender has their own ids, so an id may match several messages. These reads are not
//! authorized: only a script that authorizes the request may act on their results.

use std::collections::BTreeSet;

use chat_rounds_schema::{
    keys,
    records::{ConversationState, StoredReceipt},
};

use crate::{
    Result,
    auth::Permission,
    db::idempotency::{IdempotencyDigest, derive_message_key, derive_note_key, derive_notice_key},
    model::{IdempotencyKey, MessageReceipt, NewMessage, Time},
    service::RequestContext,
};

pub(super) fn render_receipt(
    id: IdempotencyKey,
    receipt: &StoredReceipt,
    is_duplicate: bool,
) -> MessageReceipt {
    let (seq, at) = (receipt.seq, Time(receipt.created_at));
    MessageReceipt { id: id.0, seq, at, duplicate: is_duplicate }
}

/// Returns, for each of `messages`, the receipt of the message that its `replaces_id` names: the
/// sender's own, or else the only one from a former responder.
pub(super) async fn find_correction_targets(
    context: RequestContext<'_>,
    conversation_id: &str,
    messages: &[NewMessage],
) -> Result<Vec<Option<StoredReceipt>>> {
    let target_ids: Vec<_> =
        messages.iter().filter_map(|message| message.replaces_id.as_deref()).collect();
    if target_ids.is_empty() {
        return Ok(vec![None; messages.len()]);
    }
    let state_key = context.build_key(keys::STATE, conversation_id);
    let state: Option<ConversationState> = context.query(redis::cmd("GET").arg(state_key)).await?;
    let state = state.filter(|state| state.responder == context.user_id).unwrap_or_default();
    let other_responders = list_responders(&state).into_iter().filter(|id| *id != context.user_id);
    let senders: Vec<_> = [context.user_id].into_iter().chain(other_responders).collect();

    let keys: Vec<_> = (target_ids.iter())
        .flat_map(|id| senders.iter().map(|sender_id| derive_message_key(sender_id, id)))
        .collect();
    let receipts = read_receipts(context, conversation_id, &keys).await?;
    let mut targets = receipts.chunks(senders.len()).map(|candidates| {
        let matches: Vec<_> = candidates.iter().flatten().collect();
        let is_own = candidates[0].is_some();
        (is_own || matches.len() == 1).then(|| matches[0].clone())
    });
    let mut take_target = |message: &NewMessage| {
        message.replaces_id.as_ref()?;
        targets.next()?
    };
    Ok(messages.iter().map(&mut take_target).collect())
}

/// Returns the receipts of all that has the id `message_id` and that the caller could retract: their
/// own writes, or for an admin anyone's.
pub(super) async fn find_retraction_targets(
    context: RequestContext<'_>,
    conversation_id: &str,
    state: &ConversationState,
    message_id: &str,
) -> Result<Vec<StoredReceipt>> {
    let mut keys = Vec::new();
    let mut authors = BTreeSet::from([context.user_id]);
    if context.principal.has_permission(Permission::Manage) {
        keys.extend([derive_notice_key(message_id), derive_note_key(None, message_id)]);
        authors = list_responders(state);
        authors.insert(&state.asker);
    }
    for author_id in authors.into_iter().filter(|id| !id.is_empty()) {
        keys.push(derive_message_key(author_id, message_id));
        keys.push(derive_note_key(Some(author_id), message_id));
    }
    Ok(read_receipts(context, conversation_id, &keys).await?.into_iter().flatten().collect())
}

/// Returns the current responder and all former ones.
fn list_responders(state: &ConversationState) -> BTreeSet<&str> {
    let former_responders = state.past_assignments.0.iter().map(|past| &*past.responder);
    former_responders.chain([&*state.responder]).filter(|id| !id.is_empty()).collect()
}

async fn read_receipts(
    context: RequestContext<'_>,
    conversation_id: &str,
    idempotency_keys: &[IdempotencyDigest],
) -> Result<Vec<Option<StoredReceipt>>> {
    let mut command = redis::cmd("HMGET");
    command.arg(context.build_key(keys::IDEMPOTENCY_KEYS, conversation_id));
    for key in idempotency_keys {
        command.arg(&key[..]);
    }
    context.query(&command).await
}
