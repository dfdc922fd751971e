//! Compares a workload's journal with the histories, the inboxes, the feed and the archive.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::time::Instant;

use chat_rounds_tests::{
    Postgres, Redis, Role, RoundsModel, User, assert_json_includes, wait_until,
};
use serde_json::{Value, json};

use crate::erasure_client::{ERASED_PREFIX, verify_erasures};
use crate::journal::{AcknowledgedWrite, JournalEntries, Subscriber};
use crate::workload::{EXPIRING_LABEL, INITIAL_ROUNDS, Workload};

/// Events by conversation id, in the order read.
type Histories = BTreeMap<String, Vec<Value>>;

/// The data that a fault may destroy, as `docs/guarantees.md` states it.
#[derive(Clone, Debug)]
pub enum AllowedLoss {
    None,
    /// With no archive: a write that overlaps this interval may be missing, but then from every view.
    Writes(Range<Instant>),
    /// With an archive: the same for these intervals, unless the write was archived. A later write
    /// may have been moved behind the restored events.
    Unarchived(Vec<Range<Instant>>),
    /// This user's inbox may lack its oldest events.
    Inbox(&'static str),
    /// The feed may lack its oldest events.
    Feed,
}

/// A repair adds at most this many restored events of one conversation to an inbox or the feed.
const MAX_RESTORED_POINTERS: usize = 1000;

impl AllowedLoss {
    fn intervals(&self) -> &[Range<Instant>] {
        match self {
            Self::Writes(interval) => std::slice::from_ref(interval),
            Self::Unarchived(intervals) => intervals,
            _ => &[],
        }
    }

    fn overlaps(&self, interval: &Range<Instant>) -> bool {
        self.intervals().iter().any(|lost| interval.end >= lost.start && interval.start <= lost.end)
    }

    fn may_rebase(&self, interval: &Range<Instant>) -> bool {
        matches!(self, Self::Unarchived(lost) if lost.iter().any(|lost| interval.end >= lost.start))
    }
}

/// The workload's writers must have stopped.
pub async fn verify_workload(
    workload: &Workload,
    redis: &Redis,
    archive: Option<&Postgres>,
    loss: &AllowedLoss,
) {
    let (entries, admin) = (workload.journal.lock().clone(), workload.admin.with_retries());
    verify_responses(&entries, loss);

    let writes = &entries.acknowledged_writes;
    let mut histories = Histories::new();
    for id in BTreeSet::from_iter(writes.iter().map(|write| as_str(&write.event["conversation"]))) {
        if let Some(history) = get_verified_history(&admin.with_conversation(id)).await {
            histories.insert(id.into(), history);
        }
    }
    verify_writes(writes, &histories, loss);

    assert!(entries.socket_page_count > 0, "no socket received a page");
    for subscriber in entries.delivered_events.keys() {
        let (Subscriber::Poll(user_id) | Subscriber::Socket(user_id)) = subscriber;
        let expected = get_verified_stream(&admin, user_id, &histories, &entries, loss).await;
        wait_until(&format!("{subscriber:?} receives the last event"), async || {
            let mut delivered = workload.journal.lock().delivered_events[subscriber].clone();
            delivered.retain(|event| !entries.is_to_be_erased(event));
            (delivered.last() == expected.last()).then(|| {
                assert_events_equal(&delivered, &expected, &format!("delivered to {subscriber:?}"));
            })
        })
        .await;
    }
    if let Some(archive) = archive {
        verify_archive(archive, &workload.tenant, &histories, &entries).await;
    }
    // A lost feed takes with it the billing of the answers that were erased before they were archived.
    if !matches!(loss, AllowedLoss::Feed) {
        let erasures = entries.erasures.iter().filter(|erasure| !loss.overlaps(&erasure.interval));
        verify_erasures(&erasures.collect::<Vec<_>>(), &workload.tenant, redis, archive).await;
    }
}

fn verify_responses(entries: &JournalEntries, loss: &AllowedLoss) {
    for response in &entries.failed_responses {
        match (response.status, loss) {
            // A transport error is expected while the server is down, but a timeout is not.
            (0, _) => assert!(!response.text.contains("TimedOut"), "request timed out: {response}"),
            // The request named a `seq` or a conversation that Redis has lost.
            (400 | 404, AllowedLoss::Writes(_) | AllowedLoss::Unarchived(_)) => {}
            (409, _) => drop(response.clone().assert_error(409, "rounds_exhausted")),
            (429, _) => drop(response.clone().assert_error(429, "rate_limited")),
            _ => drop(response.clone().assert_error(503, "unavailable")),
        }
    }
    if matches!(loss, AllowedLoss::None) {
        assert_eq!(entries.reset_count, 0, "a cursor was reset although no data was lost");
    }
}

/// Returns a conversation's history, or `None` if it does not exist. Waits for the sweep to close
/// an expiring conversation, and asserts that the conversation's state matches the history.
async fn get_verified_history(admin: &User) -> Option<Vec<Value>> {
    if admin.get_conversation().await.status == 404 {
        return None;
    }
    let is_expiring = admin.conversation.contains(EXPIRING_LABEL);
    let history = wait_until(&format!("{} is closed", admin.conversation), async || {
        let history = admin.get_history().await;
        (!is_expiring || history.last()?["kind"] == "closed").then_some(history)
    })
    .await;
    assert!(!is_expiring || history.len() == 2, "expected only `opened` and `closed`: {history:?}");
    let state = admin.get_conversation().await.assert_success();
    assert_json_includes(&state, replay_history(&history, &state["asker"]));
    Some(history)
}

/// Checks each event against the round rule, and returns the expected final state.
fn replay_history(history: &[Value], asker: &Value) -> Value {
    let budget = (history[0]["kind"] == "opened").then_some(INITIAL_ROUNDS);
    let mut model = RoundsModel::new(budget, None);
    for (index, event) in history.iter().enumerate() {
        if event["kind"] == "granted" {
            model.grant_rounds(event["rounds"].as_u64().unwrap());
        } else if event["kind"] == "message" {
            let role = if event["from"] == *asker { Role::Asker } else { Role::Responder };
            assert_eq!(model.apply_message(role, event), Ok(()), "round rule violated: {event}");
        }
        assert_json_includes(event, json!({"seq": index + 1, "rounds_left": model.rounds_left()}));
    }
    assert!(history.is_sorted_by_key(|event| as_str(&event["at"])), "`at` decreased: {history:?}");
    json!({"rounds": model.budget, "rounds_used": model.used, "last_seq": history.len()})
}

/// Asserts that each acknowledged write is stored exactly once and in its writer's order, and that
/// every stored event that a writer caused was acknowledged.
fn verify_writes(writes: &[AcknowledgedWrite], histories: &Histories, loss: &AllowedLoss) {
    // A repair merges a consultation that was opened again into the restored one.
    let is_repaired = matches!(loss, AllowedLoss::Unarchived(_));
    let to_key = |event: &Value| {
        let opened_at = if is_repaired { &Value::Null } else { &event["at"] };
        json!([event["conversation"], event["kind"], event.get("id").unwrap_or(opened_at)])
            .to_string()
    };
    let mut stored_events = BTreeMap::new();
    for event in histories.values().flatten() {
        if !matches!(as_str(&event["kind"]), "read" | "closed") {
            assert!(stored_events.insert(to_key(event), event).is_none(), "stored twice: {event}");
        }
    }
    let mut last_seq_by_writer = BTreeMap::new();
    for AcknowledgedWrite { event, interval } in writes {
        let Some(stored_event) = stored_events.get(&to_key(event)) else {
            assert!(loss.overlaps(interval), "acknowledged write was lost: {event}");
            continue;
        };
        let mut expected = event.clone();
        if loss.may_rebase(interval) || (is_repaired && event["kind"] == "opened") {
            expected
                .as_object_mut()
                .unwrap()
                .retain(|field, _| !["seq", "at", "free"].contains(&&**field));
        }
        assert_json_includes(stored_event, expected);
        if event["kind"] == "message" {
            let seq = stored_event["seq"].as_u64().unwrap();
            let writer = (as_str(&event["conversation"]), as_str(&event["from"]));
            assert!(last_seq_by_writer.insert(writer, seq) < Some(seq), "out of order: {event}");
        }
    }
    for write in writes {
        stored_events.remove(&to_key(&write.event));
    }
    assert!(stored_events.is_empty(), "stored but never acknowledged: {stored_events:?}");
}

/// Returns the inbox of `user_id`, or the feed if that is the admin, after asserting that it
/// matches `histories`.
async fn get_verified_stream(
    admin: &User,
    user_id: &str,
    histories: &Histories,
    entries: &JournalEntries,
    loss: &AllowedLoss,
) -> Vec<Value> {
    let is_feed = user_id == admin.id;
    let user = admin.with_claim("scope", Value::Null).with_id(user_id);
    let events =
        if is_feed { admin.get_feed_events().await } else { user.get_inbox_events().await };
    let events: Vec<_> =
        events.into_iter().filter(|event| !entries.is_to_be_erased(event)).collect();
    let may_lack_oldest = match loss {
        AllowedLoss::Inbox(owner) => *owner == user_id,
        AllowedLoss::Feed => is_feed,
        _ => false,
    };
    let mut unmatched = group_by_conversation(&events);
    for (id, history) in histories {
        let is_participant =
            ["asker", "responder", "from", "to"].iter().any(|field| history[0][field] == user_id);
        let mut expected = if is_feed || is_participant { history.clone() } else { Vec::new() };
        for event in expected.iter_mut().filter(|_| !is_feed) {
            event.as_object_mut().unwrap().remove("actor");
        }
        let actual = unmatched.remove(id).unwrap_or_default();
        let is_capped =
            matches!(loss, AllowedLoss::Unarchived(_)) && actual.len() >= MAX_RESTORED_POINTERS;
        let start = if may_lack_oldest || is_capped {
            expected.len().saturating_sub(actual.len())
        } else {
            0
        };
        assert_events_equal(&actual, &expected[start..], &format!("of {id} read by {user_id}"));
    }
    assert!(unmatched.is_empty(), "{user_id} has events that are in no history: {unmatched:?}");
    events
}

async fn verify_archive(
    archive: &Postgres,
    tenant: &str,
    histories: &Histories,
    entries: &JournalEntries,
) {
    let to_key = |event: &Value| {
        let at: jiff::Timestamp = as_str(&event["at"]).parse().unwrap();
        let [conversation, seq, kind, body] =
            ["conversation", "seq", "kind", "body"].map(|field| &event[field]);
        json!([conversation, seq, at.as_millisecond(), kind, body]).to_string()
    };
    let query = format!("SELECT * FROM chat_rounds.events WHERE tenant = '{tenant}'");
    let expected: BTreeSet<_> = histories.values().flatten().map(to_key).collect();
    let archived = wait_until("the archive has every event", async || {
        let rows: Vec<_> = archive
            .query_rows(&query)
            .await
            .iter()
            .filter(|row| !entries.is_to_be_erased(row))
            .map(to_key)
            .collect();
        BTreeSet::from_iter(rows.clone()).is_superset(&expected).then_some(rows)
    })
    .await;
    assert_eq!(BTreeSet::from_iter(&archived).len(), archived.len(), "an event is archived twice");
    let unexpected: Vec<_> = archived.iter().filter(|row| !expected.contains(*row)).collect();
    assert!(unexpected.is_empty(), "archived but not in Redis: {unexpected:?}");
    let query = format!(
        "SELECT id FROM chat_rounds.conversations c
         WHERE tenant = '{tenant}' AND id NOT LIKE '{ERASED_PREFIX}%'
         AND expires_at IS NOT NULL AND rounds_used <> (
             SELECT count(*) FROM chat_rounds.rounds WHERE (tenant, conversation) = (c.tenant, c.id)
         )"
    );
    let mismatches = archive.query_rows(&query).await;
    assert!(mismatches.is_empty(), "`rounds_used` differs from the `rounds` view: {mismatches:?}");
}

fn group_by_conversation(events: &[Value]) -> Histories {
    let mut histories = Histories::new();
    for event in events {
        histories.entry(as_str(&event["conversation"]).into()).or_default().push(event.clone());
    }
    histories
}

/// Reports only the first difference.
fn assert_events_equal(actual: &[Value], expected: &[Value], description: &str) {
    for index in 0..actual.len().max(expected.len()) {
        assert_eq!(actual.get(index), expected.get(index), "events {description}, index {index}");
    }
}

fn as_str(value: &Value) -> &str {
    value.as_str().unwrap()
}
