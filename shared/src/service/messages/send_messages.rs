//! Sends a batch of messages.

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use chat_rounds_schema::{
    ScriptError,
    records::ConversationState,
    scripts::messages::{SendMessages, SendReply},
};

use super::{
    batch_quota::precharge_batch,
    encode_message::encode_message,
    receipts::{find_correction_targets, render_receipt},
};
use crate::{
    Code, Error, Result,
    db::scripts::{ScriptCall, ScriptReply},
    digest::compute_digest,
    model::{ConversationId, NewMessage, SendMessagesRequest, SendMessagesResponse, Time},
    service::{
        RequestContext,
        files::AttachableFiles,
        transaction::{Transaction, generate_incarnation},
    },
};

pub async fn send_messages(
    context: RequestContext<'_>,
    request: SendMessagesRequest,
) -> Result<SendMessagesResponse> {
    context.principal.authorize_send(&request)?;
    let sender_id = request.from.as_ref().unwrap_or(&context.principal.require_identity()?.user_id);
    request.validate(sender_id)?;
    let context = context.act_as(sender_id);

    let to = request.to.as_deref();
    let direct_id = to.filter(|_| request.is_direct()).map(|to| derive_direct_id([sender_id, to]));
    let conversation_id = request.conversation.as_deref().or(direct_id.as_deref());
    let conversation_id = conversation_id.expect("a valid request has `conversation` or `to`");
    let can_create = direct_id.as_deref() == Some(conversation_id);

    let files = AttachableFiles::load(context, conversation_id, &request.messages).await?;
    // The time spent on S3 does not count against the Redis timeout.
    let context = context.with_new_deadline();
    let targets = find_correction_targets(context, conversation_id, &request.messages).await?;
    let messages: Vec<_> = (request.messages.iter().zip(targets))
        .map(|(message, target)| encode_message(context, message, &files, target))
        .collect();
    let contents: Vec<_> = messages.iter().map(|message| &message.content[..]).collect();
    let batch_charge = precharge_batch(context, &contents).await?;

    let new_incarnation = can_create.then(generate_incarnation);
    let script = SendMessages { new_incarnation, batch_charge, messages };
    let reply = call_send_script(context, conversation_id, to, &script).await?;
    if request.from.is_some() && matches!(reply, ScriptReply::Error(ScriptError::NotParticipant)) {
        return Err(build_wrong_recipient_error());
    }
    build_response(conversation_id.into(), request.messages, reply.into_result()?)
}

/// With `to`, this takes one round trip, unless `to` is not the current other participant.
async fn call_send_script(
    context: RequestContext<'_>,
    conversation_id: &str,
    to: Option<&str>,
    script: &SendMessages,
) -> Result<ScriptReply> {
    let transaction = match to {
        Some(to) => Transaction::for_peer(context, conversation_id, to),
        None => Transaction::look_up(context, conversation_id).await?,
    };
    let check = |state: &ConversationState| check_recipient(state, context.user_id, to);
    transaction.with_participant_check(&check).call(&ScriptCall::new(script)).await
}

/// `to` must be a participant, or absent. The asker may also name a former responder, since their
/// client may not know of the reassignment; the message then goes to the current one.
fn check_recipient(state: &ConversationState, sender_id: &str, to: Option<&str>) -> Result<()> {
    let Some(to) = to else { return Ok(()) };
    let is_former_responder = state.find_unassignment_seqs(to).next().is_some();
    if state.is_participant(to) || (sender_id == state.asker && is_former_responder) {
        Ok(())
    } else {
        Err(build_wrong_recipient_error())
    }
}

fn build_wrong_recipient_error() -> Error {
    let detail = "The sender and `to` must be the conversation's two participants.";
    Error::new(Code::WrongRecipient, detail)
}

/// Returns the id of two users' direct conversation, whatever their order. It is a digest, because
/// a user id may not be valid in a URL path.
fn derive_direct_id(mut user_ids: [&str; 2]) -> String {
    user_ids.sort_unstable();
    let digest = compute_digest::<18>(&user_ids.map(str::as_bytes));
    format!("{}{}", ConversationId::DIRECT_PREFIX, BASE64_URL_SAFE_NO_PAD.encode(digest))
}

fn build_response(
    conversation_id: String,
    messages: Vec<NewMessage>,
    SendReply { summary, receipts }: SendReply,
) -> Result<SendMessagesResponse> {
    if receipts.len() != messages.len() {
        return Err(Error::decode("the number of receipts differs from that of messages"));
    }
    let receipts = messages.into_iter().zip(receipts).map(|(message, receipt)| {
        render_receipt(message.id, &receipt, receipt.seq <= summary.previous_last_seq)
    });
    Ok(SendMessagesResponse {
        conversation: conversation_id,
        rounds_left: summary.rounds_left.try_into().ok(),
        expires_at: Time::from_nonzero(summary.expires_at),
        messages: receipts.collect(),
    })
}
