//! Finds the conversations that an acknowledged erasure of a user has yet to reach.

use std::collections::BTreeSet;

use chat_rounds_schema::{
    keys,
    records::{Account, ConversationState},
};
use futures_util::future::try_join_all;

use super::context::RequestContext;
use crate::Result;

/// A conversation in the erasure backlog of one of its participants.
pub(super) struct BacklogEntry<'a> {
    pub user_id: &'a str,
    pub conversation_id: &'a str,
    pub state: &'a ConversationState,
}

impl BacklogEntry<'_> {
    /// An erasure retains the consultations in which its user is the responder.
    pub fn will_be_erased(&self) -> bool {
        self.state.asker == self.user_id || self.state.is_direct()
    }
}

pub(super) async fn find_backlog_entries<'a>(
    context: RequestContext<'_>,
    conversations: &[(&'a str, &'a ConversationState)],
) -> Result<Vec<BacklogEntry<'a>>> {
    let participants =
        conversations.iter().flat_map(|(_, state)| [&*state.asker, &*state.responder]);
    let user_ids: BTreeSet<&str> = participants.filter(|user_id| !user_id.is_empty()).collect();
    if user_ids.is_empty() {
        return Ok(Vec::new());
    }
    let account_keys: Vec<_> =
        user_ids.iter().map(|user_id| context.build_key(keys::ACCOUNT, user_id)).collect();
    let accounts: Vec<Option<Account>> =
        context.query(redis::cmd("MGET").arg(account_keys)).await?;

    let mut lookups = Vec::new();
    for (user_id, account) in user_ids.into_iter().zip(accounts) {
        if account.is_some_and(|account| account.erasure_requested_at > 0) {
            for &(conversation_id, state) in conversations {
                if state.is_participant(user_id) {
                    lookups.push(look_up_entry(
                        context,
                        BacklogEntry { user_id, conversation_id, state },
                    ));
                }
            }
        }
    }
    Ok(try_join_all(lookups).await?.into_iter().flatten().collect())
}

/// Returns `entry` if it is in the backlog.
async fn look_up_entry<'a>(
    context: RequestContext<'_>,
    entry: BacklogEntry<'a>,
) -> Result<Option<BacklogEntry<'a>>> {
    let mut command = redis::cmd("ZSCORE");
    command.arg(context.build_key(keys::ERASURE_BACKLOG, entry.user_id)).arg(entry.conversation_id);
    Ok(context.query::<Option<f64>>(&command).await?.map(|_| entry))
}
