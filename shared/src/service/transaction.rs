//! Runs a script that writes to a conversation. `lua/lib/transaction.lua` is the script's side.
//!
//! A script must be given all its keys, so the caller names the participants in advance, in a
//! [`WriteTarget`]. A send may know them; other operations read the state first. If they are wrong,
//! the script changes nothing and returns the state, and the call is retried with the right ones.

use chat_rounds_schema::{
    ScriptError,
    keys::{self, KeyScope},
    layout::Layout,
    records::{ConversationState, ErasureRecord, WriteTarget},
    script::TransactionScript,
    scripts::{conversations::UpgradeConversation, erasure::EraseBacklogConversation},
};
use futures_util::future::BoxFuture;

use super::{
    context::{MAX_SCRIPT_CALLS, RequestContext},
    push::broadcast_events,
};
use crate::{
    Error, Result,
    auth::Permission,
    db::{
        scripts::{ScriptCall, ScriptReply},
        stored_event::encode_erasure_contents,
    },
};

type ParticipantCheck<'a> = &'a (dyn Fn(&ConversationState) -> Result<()> + Sync);

/// The options of a write to one conversation.
pub(super) struct Transaction<'a> {
    context: RequestContext<'a>,
    target: WriteTarget,
    subject_id: &'a str,
    check_participants: ParticipantCheck<'a>,
}

impl<'a> Transaction<'a> {
    pub fn new(context: RequestContext<'a>, target: WriteTarget) -> Self {
        Self { context, target, subject_id: "", check_participants: &|_| Ok(()) }
    }

    /// Targets the participants of `state`, and only that incarnation of the conversation.
    pub fn for_state(
        context: RequestContext<'a>,
        conversation_id: &str,
        state: &ConversationState,
    ) -> Self {
        Self::new(context, build_target(context.user_id, conversation_id, state))
    }

    /// Targets the acting user and `peer_id`, without reading the state.
    pub fn for_peer(context: RequestContext<'a>, conversation_id: &str, peer_id: &str) -> Self {
        let target = WriteTarget {
            conversation_id: conversation_id.into(),
            user_id: context.user_id.into(),
            peer_id: peer_id.into(),
            ..WriteTarget::default()
        };
        Self::new(context, target)
    }

    /// Reads the state and targets its participants, in any incarnation. An outsider's transaction
    /// gets only their own keys, with which the script rejects it.
    pub async fn look_up(context: RequestContext<'a>, conversation_id: &str) -> Result<Self> {
        let key = context.build_key(keys::STATE, conversation_id);
        let packed_state: Option<Vec<u8>> = context.query(redis::cmd("GET").arg(key)).await?;
        // The script reports a state that cannot be decoded, after it has authorized the request.
        let state = packed_state.and_then(|packed| ConversationState::unpack(&packed));

        let principal = context.principal;
        let is_acting_as_self =
            context.user_id == principal.user_id().map_or("", |user_id| user_id);
        let is_manager = is_acting_as_self && principal.has_permission(Permission::Manage);
        Ok(match state.filter(|state| is_manager || state.is_participant(context.user_id)) {
            Some(state) => {
                let target = build_target(context.user_id, conversation_id, &state);
                Self::new(context, WriteTarget { incarnation: 0, ..target })
            }
            None => Self::for_peer(context, conversation_id, ""),
        })
    }

    /// Sets the user whose keys the script gets as `subject_*`.
    pub fn with_subject(self, subject_id: &'a str) -> Self {
        Self { subject_id, ..self }
    }

    /// Sets a check that runs if the target names the wrong participants. Its error ends the
    /// transaction, which is otherwise retried.
    pub fn with_participant_check(self, check_participants: ParticipantCheck<'a>) -> Self {
        Self { check_participants, ..self }
    }

    /// Runs `script`, and pushes the events that it wrote to the participants' sockets.
    pub async fn run<S: TransactionScript>(self, script: &S) -> Result<S::Reply> {
        self.call(&ScriptCall::new(script)).await?.into_result()
    }

    /// As [`Self::run`], for a caller that handles some of the script's errors.
    pub async fn call(self, call: &ScriptCall) -> Result<ScriptReply> {
        let Self { context, mut target, subject_id, check_participants } = self;
        let mut tokens = context.create_fencing_tokens();
        let mut call_count = 0;
        let mut was_erased = false;
        loop {
            let WriteTarget { conversation_id, user_id, peer_id, .. } = &target;
            let scope = KeyScope { conversation_id, user_id, peer_id, subject_id, each: &[] };
            let reply = context.call_with_retries(call, &scope, Some(&target), &mut tokens).await?;
            call_count += 1;
            match reply {
                ScriptReply::Success { result, push_payload: Some(push_payload) } => {
                    // Boxed, so that it does not enlarge the future of a write with no subscriber.
                    Box::pin(broadcast_events(context, conversation_id, push_payload)).await;
                    return Ok(ScriptReply::Success { result, push_payload: None });
                }
                _ if call_count == MAX_SCRIPT_CALLS => return Ok(reply),
                ScriptReply::Error(ScriptError::OutdatedFormat) => {
                    upgrade_conversation(context, conversation_id).await?;
                }
                ScriptReply::Error(ScriptError::ErasurePending) => {
                    was_erased |= apply_erasures(context, &target).await?;
                    target.are_erasures_applied = true;
                }
                // Until this call, the conversation was open and had the participants that the caller
                // named. So neither this error nor the check's below would explain the rejection.
                ScriptReply::Error(ScriptError::Closed) if was_erased => {
                    return Ok(ScriptReply::Error(ScriptError::NotFound));
                }
                ScriptReply::Error(ScriptError::ParticipantMismatch { packed_state }) => {
                    let state = ConversationState::unpack(&packed_state)
                        .ok_or_else(|| Error::decode("malformed conversation state"))?;
                    let hide_if_erased =
                        |error| if was_erased { ScriptError::NotFound.into() } else { error };
                    check_participants(&state).map_err(hide_if_erased)?;
                    let corrected = build_target(context.user_id, conversation_id, &state);
                    target = WriteTarget { incarnation: target.incarnation, ..corrected };
                }
                _ => return Ok(reply),
            }
        }
    }
}

/// Runs `script` on a conversation whose participants the caller does not know.
pub(super) async fn run_transaction<S: TransactionScript>(
    context: RequestContext<'_>,
    conversation_id: &str,
    script: &S,
) -> Result<S::Reply> {
    Transaction::look_up(context, conversation_id).await?.run(script).await
}

/// Upgrades a conversation from an earlier format, as the system. The future is boxed because it
/// recurses through [`Transaction::call`].
pub(super) fn upgrade_conversation<'a>(
    context: RequestContext<'a>,
    conversation_id: &'a str,
) -> BoxFuture<'a, Result<()>> {
    Box::pin(run_transaction(context.as_system(), conversation_id, &UpgradeConversation {}))
}

/// Applies each participant's pending erasure to the target, ahead of the sweep. Returns whether
/// that erased it. The future is boxed because it recurses through [`Transaction::call`].
fn apply_erasures<'a>(
    context: RequestContext<'a>,
    target: &'a WriteTarget,
) -> BoxFuture<'a, Result<bool>> {
    Box::pin(async move {
        let mut is_erased = false;
        for user_id in [&target.user_id, &target.peer_id] {
            if !user_id.is_empty() {
                let actor = find_erasure_actor(context, user_id).await?;
                let (conversation_id, actor) = (&target.conversation_id, actor.as_deref());
                is_erased |=
                    erase_backlog_conversation(context, user_id, conversation_id, actor).await?;
            }
        }
        Ok(is_erased)
    })
}

pub(super) async fn find_erasure_actor(
    context: RequestContext<'_>,
    user_id: &str,
) -> Result<Option<String>> {
    let latest_key = context.build_key(keys::LATEST_ERASURE, user_id);
    let erasure_key: Option<String> = context.query(redis::cmd("GET").arg(latest_key)).await?;
    let Some(erasure_key) = erasure_key else { return Ok(None) };
    let erasures_key = context.build_key(keys::ERASURES, "");
    let record: Option<ErasureRecord> =
        context.query(redis::cmd("HGET").arg(erasures_key).arg(erasure_key)).await?;
    Ok(record.as_ref().and_then(ErasureRecord::get_actor).map(Into::into))
}

/// Erases a conversation, as the system, if it is in the erasure backlog of `user_id`. Returns
/// whether it did. `actor` is the admin whom the `closed` and `erased` events name.
pub(super) async fn erase_backlog_conversation(
    context: RequestContext<'_>,
    user_id: &str,
    conversation_id: &str,
    actor: Option<&str>,
) -> Result<bool> {
    let contents = encode_erasure_contents(actor);
    let script = EraseBacklogConversation { user_id: user_id.into(), contents };
    let transaction = Transaction::look_up(context.as_system(), conversation_id).await?;
    transaction.with_subject(user_id).run(&script).await
}

/// Returns a new conversation's incarnation, which is never 0 and fits the 48 bits of its field.
pub(super) fn generate_incarnation() -> u64 {
    fastrand::u64(1..1 << 48)
}

/// Names the participants of `state`, with `acting_user_id` first if they are one.
fn build_target(
    acting_user_id: &str,
    conversation_id: &str,
    state: &ConversationState,
) -> WriteTarget {
    let (user_id, peer_id) = if state.responder == acting_user_id {
        (&state.responder, &state.asker)
    } else {
        (&state.asker, &state.responder)
    };
    WriteTarget {
        conversation_id: conversation_id.into(),
        user_id: user_id.clone(),
        peer_id: peer_id.clone(),
        incarnation: state.incarnation,
        are_erasures_applied: false,
    }
}
