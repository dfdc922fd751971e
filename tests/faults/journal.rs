//! A record of what the clients received. It is the checker's only source of expected results.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Instant;

use chat_rounds_tests::{TestResponse, User};
use serde_json::Value;

use crate::erasure_client::{CompletedErasure, ERASED_PREFIX};
use crate::sleep_ms;

/// The record of one workload, shared by its clients.
#[derive(Clone, Default)]
pub struct Journal(Arc<Mutex<JournalEntries>>);

#[derive(Clone, Default)]
pub struct JournalEntries {
    pub acknowledged_writes: Vec<AcknowledgedWrite>,
    /// Every response other than a 2xx, including transport errors.
    pub failed_responses: Vec<TestResponse>,
    /// Messages acknowledged with `duplicate: true`: an attempt stored them but got no response.
    pub duplicate_count: usize,
    /// The number of writes that each writer has started, by client name.
    pub started_write_counts: BTreeMap<String, usize>,
    /// The events that each subscriber has received since its last `reset`.
    pub delivered_events: BTreeMap<Subscriber, Vec<Value>>,
    pub reset_count: usize,
    pub reset_subscribers: BTreeSet<Subscriber>,
    pub erasures: Vec<CompletedErasure>,
    /// The direct conversations of the patients who are to be erased.
    pub erased_direct_ids: BTreeSet<String>,
    /// Pages that arrived on a socket and started at the client's cursor.
    pub socket_page_count: usize,
}

/// A client that receives events, identified by its transport and user id.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Subscriber {
    Poll(String),
    Socket(String),
}

#[derive(Clone, Debug)]
pub struct AcknowledgedWrite {
    /// Fields that the stored event must include.
    pub event: Value,
    /// From the start of the successful attempt to its response.
    pub interval: Range<Instant>,
}

impl JournalEntries {
    /// Whether `event`, or a row of the archive, belongs to a conversation of the erasure client.
    pub fn is_to_be_erased(&self, event: &Value) -> bool {
        let id = event["conversation"].as_str().unwrap();
        id.starts_with(ERASED_PREFIX) || self.erased_direct_ids.contains(id)
    }
}

impl Journal {
    pub fn lock(&self) -> MutexGuard<'_, JournalEntries> {
        self.0.lock().unwrap()
    }

    /// Sends a request and records each failed attempt. Retries after a 503 or a transport error,
    /// ignoring `Retry-After`. Returns the last attempt's response and interval.
    pub async fn send_request(
        &self,
        user: &User,
        method: &str,
        path: &str,
        body: &Value,
    ) -> (TestResponse, Range<Instant>) {
        loop {
            let sent_at = Instant::now();
            let response = user.call(method, path, body.clone()).await;
            if !response.is_success() {
                self.lock().failed_responses.push(response.clone());
            }
            if !matches!(response.status, 0 | 503) {
                return (response, sent_at..Instant::now());
            }
            sleep_ms(100).await;
        }
    }

    pub async fn fetch_page(&self, user: &User, path: &str) -> Value {
        self.send_request(user, "GET", path, &Value::Null).await.0.assert_success()
    }

    pub fn record_page(&self, subscriber: Subscriber, mut page: Value) {
        let entries = &mut *self.lock();
        let events = entries.delivered_events.entry(subscriber.clone()).or_default();
        if page["reset"] == true {
            entries.reset_count += 1;
            entries.reset_subscribers.insert(subscriber);
            events.clear();
        }
        events.append(page["events"].as_array_mut().unwrap());
    }

    pub fn record_write(&self, event: Value, interval: Range<Instant>) {
        self.lock().acknowledged_writes.push(AcknowledgedWrite { event, interval });
    }

    /// Counts the failed responses with `status`, where 0 is a transport error.
    pub fn count_failures(&self, status: u16) -> usize {
        self.lock().failed_responses.iter().filter(|response| response.status == status).count()
    }
}
