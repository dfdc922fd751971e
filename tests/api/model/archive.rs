//! The model of the archive: what retention has purged or trimmed from the tenant's model.

use std::collections::BTreeMap;

use chat_rounds_tests::*;
use serde_json::{Value, json};

use super::conversation::Conversation;
use super::event::Event;
use super::steps::{Call, CallKind};
use super::tenant::Tenant;

#[derive(Default)]
pub struct Archive {
    /// In the order of purging. Of two with one id, the later was opened later.
    purged: Vec<Conversation>,
    /// The trimmed events of each direct conversation that is still in Redis.
    trimmed_events: BTreeMap<String, Vec<Event>>,
}

impl Archive {
    /// Applies a sweep to `tenant`, and keeps what it removes. Returns the number closed.
    pub fn apply_sweep(&mut self, tenant: &mut Tenant, feed: &[Value]) -> usize {
        let closed_count = tenant.apply_timers(feed);
        let before_retention = tenant.conversations.clone();
        tenant.apply_retention();
        for (id, mut conversation) in before_retention {
            let mut events = self.trimmed_events.remove(&id).unwrap_or_default();
            events.append(&mut conversation.events);
            match tenant.conversations.get(&id) {
                Some(live) => {
                    events.truncate(events.len() - live.events.len());
                    self.trimmed_events.insert(id, events);
                }
                None => self.purged.push(Conversation { events, ..conversation }),
            }
        }
        closed_count
    }

    /// As [`Tenant::apply_call`], for a tenant that has this archive.
    pub fn apply_call(
        &mut self,
        tenant: &mut Tenant,
        call: &Call,
    ) -> Result<(u16, Value), &'static str> {
        let id = tenant.resolve_id(call.conversation).to_owned();
        let mut trimmed_events = self.trimmed_events.get(&id).into_iter().flatten();
        if call.kind == CallKind::Retract
            && trimmed_events.any(|event| call.body["seq"] == event.seq())
        {
            return Err("not_found");
        }
        let response = tenant.apply_call(call)?;
        if call.kind == CallKind::Erase {
            self.apply_erase(tenant, &id);
        }
        Ok(response)
    }

    /// Erases the latest conversation with `id` and the earlier ones of the same asker, or every
    /// incarnation of a direct conversation.
    fn apply_erase(&mut self, tenant: &Tenant, id: &str) {
        self.trimmed_events.remove(id);
        let Some(latest) = self.find_latest(tenant, id, |_| true) else { return };
        let asker = latest.asker.clone();
        for conversation in self.purged.iter_mut().filter(|conversation| conversation.id == id) {
            if conversation.is_direct() || conversation.asker == asker {
                conversation.apply_erase(tenant.write_time).unwrap();
            }
        }
    }

    fn find_latest<'a>(
        &'a self,
        tenant: &'a Tenant,
        id: &str,
        filter: impl Fn(&Conversation) -> bool,
    ) -> Option<&'a Conversation> {
        let mut conversations = self.purged.iter().chain(tenant.conversations.values());
        conversations.rfind(|conversation| conversation.id == id && filter(conversation))
    }

    /// Compares `user`'s reads of every id, and the archived part of their list, with the model.
    pub async fn assert_reads_match(&self, tenant: &Tenant, user: &User) {
        let mut ids: Vec<_> = self.purged.iter().map(|conversation| &conversation.id).collect();
        ids.extend(tenant.conversations.keys());
        ids.sort();
        ids.dedup();
        let mut archived_states = Vec::new();
        for id in ids {
            let user = user.with_conversation(id);
            let is_visible = |conversation: &Conversation| conversation.is_visible_to(&user.id);
            let Some(conversation) = self.find_latest(tenant, id, is_visible) else {
                user.get_conversation().await.assert_error(404, "not_found");
                continue;
            };
            let mut expected = conversation.clone();
            if tenant.conversations.get(id).is_some_and(is_visible) {
                expected
                    .events
                    .splice(..0, self.trimmed_events.get(id).cloned().unwrap_or_default());
            } else {
                let state = get_archived_state(conversation, tenant.write_time.now);
                user.get_conversation().await.assert_json_includes(state.clone());
                archived_states.push(state);
            }
            assert_eq!(
                json!(user.get_history().await),
                expected.get_history(&user.id),
                "{id} for {}",
                user.id
            );
        }

        let first_page = user.get("/v1/conversations").await.assert_success();
        let path = format!("/v1/conversations?page={}", first_page["next_page"].as_str().unwrap());
        let mut listed = user.get(&path).await.assert_success()["conversations"].take();
        listed.as_array_mut().unwrap().sort_by_key(|state| state["id"].as_str().map(str::to_owned));
        assert_json_includes(listed, json!(archived_states));
    }
}

fn get_archived_state(conversation: &Conversation, now: u64) -> Value {
    let mut state = conversation.get_state(now);
    state["archived"] = true.into();
    for participant in state["participants"].as_object_mut().unwrap().values_mut() {
        participant["unread"] = 0.into();
    }
    state
}
