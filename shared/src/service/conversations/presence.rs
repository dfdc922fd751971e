//! The participants' presence, as far as the caller may see it.

use std::collections::{BTreeSet, HashMap};

use chat_rounds_schema::{keys, records::Presence, scripts::conversations::ConversationDetails};

use crate::{
    Result,
    auth::Permission,
    model::{Participant, ReadMark, Time},
    service::RequestContext,
};

/// How long after a poll a user still counts as online.
const ONLINE_TTL_MS: u64 = 60_000;

/// `Presence::last_seen_at` by user id, or `None` for a user who has never polled. A user whose
/// presence the caller may not see has no entry.
#[derive(Default)]
pub(super) struct PresenceMap(HashMap<String, Option<Time>>);

impl PresenceMap {
    /// `shares_presence` is the policy's value. Without it, a user sees only their own presence.
    pub async fn load(
        context: RequestContext<'_>,
        shares_presence: bool,
        conversations: &[ConversationDetails],
    ) -> Result<Self> {
        let can_see_all = shares_presence || context.principal.has_permission(Permission::ReadAll);
        let user_ids: BTreeSet<&String> = conversations
            .iter()
            .flat_map(|details| [&details.state.asker, &details.state.responder])
            .filter(|user_id| can_see_all || *user_id == context.user_id)
            .collect();
        if user_ids.is_empty() {
            return Ok(Self::default());
        }
        let keys: Vec<_> =
            user_ids.iter().map(|id| context.build_key(keys::PRESENCE, id)).collect();
        let records: Vec<Option<Presence>> = context.query(redis::cmd("MGET").arg(keys)).await?;
        let times = records.into_iter().map(|record| Time::from_nonzero(record?.last_seen_at));
        Ok(Self(user_ids.into_iter().cloned().zip(times).collect()))
    }

    pub fn render_participant(&self, user_id: &str, read_mark: ReadMark, now: u64) -> Participant {
        let Some(&last_seen_at) = self.0.get(user_id) else {
            return Participant { read_mark, online: None, last_seen_at: None };
        };
        Participant {
            read_mark,
            online: Some(last_seen_at.is_some_and(|time| now < time.0 + ONLINE_TTL_MS)),
            // While a poll waits, the stored time is the end of its wait.
            last_seen_at: last_seen_at.map(|time| time.min(Time(now))),
        }
    }
}
