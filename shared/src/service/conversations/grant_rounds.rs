//! Adds rounds or time to a consultation.

use chat_rounds_schema::scripts::conversations::{GrantAmounts, GrantRounds};

use super::snapshot::render_snapshot;
use crate::{
    Result,
    auth::Permission,
    db::{
        idempotency::{derive_grant_key, derive_later_responder_grant_key},
        stored_event::EventPayload,
    },
    model::{Conversation, ConversationId, CreateGrantRequest},
    service::{RequestContext, transaction::run_transaction},
};

pub async fn grant_rounds(
    context: RequestContext<'_>,
    id: &ConversationId,
    request: CreateGrantRequest,
) -> Result<Conversation> {
    let (rounds, extend_seconds) = request.validate_amounts()?;
    let is_admin = context.principal.has_permission(Permission::Manage);
    let payload = EventPayload::Granted { id: &request.id, rounds, extend_seconds };
    let script = GrantRounds {
        idempotency_key: derive_grant_key(is_admin, &request.id),
        later_responder_key: derive_later_responder_grant_key(context.user_id, &request.id),
        // The request's types bound both amounts below 2^32.
        amounts: GrantAmounts { rounds: rounds as u32, extend_seconds: extend_seconds as u32 },
        content: context.encode_content(payload),
    };
    let snapshot = run_transaction(context, id, &script).await?;
    render_snapshot(context, id, &snapshot)
}
