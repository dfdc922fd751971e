//! Opens a consultation.

use chat_rounds_schema::{records::WriteTarget, scripts::conversations::OpenConversation};

use super::snapshot::render_snapshot;
use crate::{
    Result,
    db::stored_event::EventPayload,
    digest::compute_digest,
    model::{AppData, Conversation, ConversationId, OpenConversationRequest},
    service::{
        RequestContext,
        transaction::{Transaction, generate_incarnation},
    },
};

const UNLIMITED_ROUNDS: i64 = -1;

pub struct OpenedConversation {
    pub conversation: Conversation,
    /// False if the request is a retry of the one that opened the conversation.
    pub is_created: bool,
}

pub async fn open_conversation(
    context: RequestContext<'_>,
    id: &ConversationId,
    request: OpenConversationRequest,
) -> Result<OpenedConversation> {
    request.validate(id)?;
    let metadata = request.metadata.as_ref().map(AppData::as_str);
    let script = OpenConversation {
        incarnation: generate_incarnation(),
        digest: compute_request_digest(&request),
        queue: request.queue.as_deref().unwrap_or_default().into(),
        rounds: get_requested_rounds(&request),
        ttl_seconds: request.ttl_seconds.map(Into::into),
        answer_within_seconds: request.answer_within_seconds.map(Into::into),
        messages_per_turn: request.messages_per_turn.map(Into::into),
        remind_before_seconds: request.remind_before_seconds.map(Into::into),
        content: context.encode_content(EventPayload::Opened { metadata }),
    };
    let target = WriteTarget {
        conversation_id: id.0.clone(),
        user_id: request.asker.0,
        peer_id: request.responder.map(|responder| responder.0).unwrap_or_default(),
        ..WriteTarget::default()
    };
    let reply = Transaction::new(context, target).run(&script).await?;
    let conversation = render_snapshot(context, id, &reply.snapshot)?;
    Ok(OpenedConversation { conversation, is_created: reply.is_created })
}

fn get_requested_rounds(request: &OpenConversationRequest) -> Option<i64> {
    if request.unlimited == Some(true) {
        return Some(UNLIMITED_ROUNDS);
    }
    request.rounds.map(|rounds| u64::from(rounds).cast_signed())
}

/// The digest is stored, so its input must not change. A field that format 1 lacked is included
/// only if it is given, so that the retry of a format 1 request still matches.
fn compute_request_digest(request: &OpenConversationRequest) -> [u8; 8] {
    let terms = [
        format_term(get_requested_rounds(request)),
        format_term(request.ttl_seconds.map(u64::from)),
        format_term(request.answer_within_seconds.map(u64::from)),
        format_term(request.messages_per_turn.map(u64::from)),
    ]
    .join(",");
    let responder = request.responder.as_deref().unwrap_or_default();
    let metadata = request.metadata.as_ref().map(AppData::to_canonical_json).unwrap_or_default();
    let mut parts = [&*request.asker, responder, &terms, &metadata].map(str::as_bytes).to_vec();

    let queue = request.queue.as_deref().unwrap_or_default();
    let remind_before = format_term(request.remind_before_seconds.map(u64::from));
    if !queue.is_empty() || !remind_before.is_empty() {
        parts.extend([queue.as_bytes(), remind_before.as_bytes()]);
    }
    compute_digest(&parts)
}

fn format_term(term: Option<impl ToString>) -> String {
    term.map(|value| value.to_string()).unwrap_or_default()
}
