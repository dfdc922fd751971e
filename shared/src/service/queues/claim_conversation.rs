//! Claims the consultation that has waited longest in a queue.
//!
//! A script must be given its conversation's keys, so one script finds a candidate and another
//! assigns it. If a concurrent claim takes the candidate in between, the search continues after it.
//! The second script also records the claim's id, so a retry finds the same consultation.

use chat_rounds_schema::{
    layout::Layout,
    records::WriteTarget,
    scripts::queues::{CandidateReply, ClaimConversation, ExpireClaim, FindCandidate},
};

use crate::{
    Code, Result,
    auth::Permission,
    db::stored_event::{EventPayload, StoredEvent},
    digest::compute_digest,
    model::{ClaimConversationRequest, Conversation, QueueName},
    service::{
        RequestContext, conversations::render_snapshot, history::look_up_event,
        transaction::Transaction,
    },
};

/// Returns `None` if the queue has no consultation that the responder can take.
pub async fn claim_conversation(
    context: RequestContext<'_>,
    queue: &QueueName,
    request: ClaimConversationRequest,
) -> Result<Option<Conversation>> {
    let responder_id = context.principal.authorize_claim(queue, request.responder.as_ref())?;
    let context = context.act_as(responder_id);
    // Admins share one set of ids, and each user has their own.
    let is_admin = context.principal.has_permission(Permission::Manage);
    let key_parts = ["claim", if is_admin { "" } else { responder_id }, &request.id];
    let claim = Claim {
        key: hex::encode(compute_digest::<14>(&key_parts.map(str::as_bytes))),
        digest: compute_digest(&[&**queue, responder_id, &*request.id].map(str::as_bytes)),
        queue,
    };

    let mut search = FindCandidate {
        claim_key: claim.key.clone(),
        queue: queue.0.clone(),
        after_entry: Vec::new(),
    };
    loop {
        let CandidateReply { recorded_claim, entry } = context.run_script(&search).await?;
        let conversation_id = match (&recorded_claim, entry) {
            (Some(recorded), _) => recorded.conversation_id.clone(),
            (None, Some(entry)) => {
                search.after_entry = entry.pack();
                entry.conversation_id
            }
            (None, None) => return Ok(None),
        };
        match claim.try_assign(context, &conversation_id).await {
            Ok(None) => {}
            // The index has an entry whose conversation is gone.
            Err(error) if error.code == Code::NotFound && recorded_claim.is_none() => {}
            result => return result,
        }
    }
}

struct Claim<'a> {
    key: String,
    digest: [u8; 8],
    queue: &'a str,
}

impl Claim<'_> {
    async fn try_assign(
        &self,
        context: RequestContext<'_>,
        conversation_id: &str,
    ) -> Result<Option<Conversation>> {
        // The `assigned` event repeats the metadata, which the responder may not read yet.
        let first_event = look_up_event(context.as_system(), conversation_id, 1).await?;
        let metadata = StoredEvent::decode_metadata(first_event.encoded.as_deref())?;
        let script = ClaimConversation {
            claim_key: self.key.clone(),
            digest: self.digest,
            queue: self.queue.into(),
            content: context.encode_content(EventPayload::Assigned { metadata }),
        };
        let target = WriteTarget {
            conversation_id: conversation_id.into(),
            user_id: context.user_id.into(),
            peer_id: first_event.state.asker,
            incarnation: first_event.state.incarnation,
            are_erasures_applied: false,
        };
        let snapshot = Transaction::new(context, target).run(&script).await?;
        snapshot.map(|snapshot| render_snapshot(context, conversation_id, &snapshot)).transpose()
    }
}

/// Fires a `Timer::Claim`.
pub(in crate::service) async fn expire_claim(
    context: RequestContext<'_>,
    claim_key: &str,
) -> Result<()> {
    context.run_script(&ExpireClaim { claim_key: claim_key.into() }).await
}
