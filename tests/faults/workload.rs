//! The concurrent clients of one tenant.
//!
//! - Two patients and their doctor send messages, and one patient and the doctor also send direct
//!   messages.
//! - The admin grants rounds, and opens consultations that expire after a second.
//! - Further patients each get an answer, and are then erased.
//! - The admin, the doctor and the two patients long-poll. All but the admin also have a socket.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use chat_rounds_tests::{TestUsers, User, wait_until};
use fastrand::Rng;
use jiff::Timestamp;
use serde_json::{Value, json};
use tokio::task::JoinSet;
use tokio::time::sleep;

use crate::erasure_client::ErasureClient;
use crate::journal::{Journal, Subscriber};
use crate::socket_client::SocketClient;
use crate::{create_seeded_rng, sleep_ms};

/// The round budget of every consultation.
pub const INITIAL_ROUNDS: u64 = 3;
/// Occurs in the id of each consultation that expires after a second.
pub const EXPIRING_LABEL: &str = "expiring";
const MAX_SEND_BACKOFF: Duration = Duration::from_millis(500);
const PATIENTS: [&str; 2] = ["patient", "张三}{"];
const SOCKET_USERS: [&str; 3] = [PATIENTS[0], PATIENTS[1], "doctor"];
/// Four polls and three sockets.
pub const SUBSCRIBER_COUNT: usize = 7;

pub struct Workload {
    pub tenant: String,
    pub admin: User,
    pub journal: Journal,
    is_stopping: Arc<AtomicBool>,
    writers: JoinSet<()>,
    _subscribers: JoinSet<()>,
}

impl Workload {
    pub async fn start(url: &str, tenant: &str) -> Self {
        let TestUsers { admin, doctor, .. } = TestUsers::new(url).with_tenant(tenant);
        let (journal, is_stopping) = (Journal::default(), Arc::<AtomicBool>::default());
        let (mut writers, mut subscribers) = (JoinSet::new(), JoinSet::new());
        let mut rng = create_seeded_rng();
        let mut create_client = |user: &User, label: &str| Client {
            name: format!("{}-{label}", user.id),
            user: user.clone(),
            admin: admin.clone(),
            journal: journal.clone(),
            is_stopping: is_stopping.clone(),
            rng: rng.fork(),
            id_counter: 0,
        };
        for (index, patient_id) in PATIENTS.into_iter().enumerate() {
            let conversation = format!("consult-{index}");
            let doctor = doctor.with_conversation(&conversation).with_recipient(patient_id);
            let patient = doctor.with_id(patient_id).with_recipient("doctor");
            let asker = create_client(&patient, &conversation);
            asker.open_own_consultation().await;
            writers.spawn(asker.run_send_loop());
            writers.spawn(create_client(&doctor, &conversation).run_send_loop());
            subscribers.spawn(create_client(&patient, "inbox").run_poll_loop("/v1/inbox"));
        }
        let direct_sender = doctor.with_direct_scope().with_conversation("");
        writers.spawn(create_client(&direct_sender, "direct").run_send_loop());
        let direct_recipient = direct_sender.with_id(PATIENTS[0]).with_recipient("doctor");
        writers.spawn(create_client(&direct_recipient, "direct").run_send_loop());
        let eraser =
            ErasureClient { admin: admin.clone(), tenant: tenant.into(), journal: journal.clone() };
        writers.spawn(run_erasure_loop(eraser, is_stopping.clone()));
        writers.spawn(create_client(&admin, EXPIRING_LABEL).run_open_loop());
        subscribers.spawn(create_client(&doctor, "inbox").run_poll_loop("/v1/inbox"));
        subscribers.spawn(create_client(&admin, "feed").run_poll_loop("/v1/feed"));
        for user_id in SOCKET_USERS {
            let client = SocketClient::new(&doctor.with_id(user_id), &journal, rng.fork());
            subscribers.spawn(client.run_reconnect_loop());
        }
        let tenant = tenant.into();
        Self { tenant, admin, journal, is_stopping, writers, _subscribers: subscribers }
    }

    /// Waits until every writer, except the erasure client, has a new write acknowledged.
    pub async fn wait_for_writes(&self) {
        let initial_counts = self.journal.lock().started_write_counts.clone();
        for (writer, count) in initial_counts {
            wait_until(&format!("{writer} of tenant {} writes", self.tenant), async || {
                // The first write to complete may have started before this call.
                (self.journal.lock().started_write_counts[&writer] >= count + 2).then_some(())
            })
            .await;
        }
    }

    /// As [`Self::wait_for_writes`], and also waits until every subscriber has a new event.
    pub async fn wait_for_progress(&self) {
        let started_at = Timestamp::now();
        self.wait_for_writes().await;
        let poll_users = PATIENTS.into_iter().chain(["doctor", "backend"]);
        let polls = poll_users.map(|user| Subscriber::Poll(user.into()));
        for subscriber in polls.chain(SOCKET_USERS.map(|user| Subscriber::Socket(user.into()))) {
            let condition = format!("{subscriber:?} of tenant {} receives an event", self.tenant);
            wait_until(&condition, async || {
                let entries = self.journal.lock();
                let event_time =
                    entries.delivered_events.get(&subscriber)?.last()?["at"].as_str()?;
                (event_time.parse::<Timestamp>().unwrap() > started_at).then_some(())
            })
            .await;
        }
    }

    pub fn assert_every_subscriber_was_reset(&self) {
        let subscribers = &self.journal.lock().reset_subscribers;
        assert_eq!(subscribers.len(), SUBSCRIBER_COUNT, "only these were reset: {subscribers:?}");
    }

    /// Stops each writer after its current request. The subscribers keep running.
    pub async fn stop_writers(&mut self) {
        self.is_stopping.store(true, Ordering::SeqCst);
        wait_until("the writers stop", async || {
            while let Some(result) = self.writers.try_join_next() {
                result.unwrap();
            }
            self.writers.is_empty().then_some(())
        })
        .await;
    }
}

/// The erasure of a user waits for the archive, so this client does not count towards progress.
async fn run_erasure_loop(client: ErasureClient, is_stopping: Arc<AtomicBool>) {
    for number in 0.. {
        client.run_cycle(number).await;
        sleep_ms(300).await;
        if is_stopping.load(Ordering::SeqCst) {
            return;
        }
    }
}

struct Client {
    name: String,
    /// An empty `conversation` means that the client sends direct messages.
    user: User,
    admin: User,
    journal: Journal,
    is_stopping: Arc<AtomicBool>,
    rng: Rng,
    id_counter: usize,
}

impl Client {
    async fn run_send_loop(mut self) {
        while self.begin_write(200).await {
            let batch_size = self.rng.usize(1..=3);
            let batch: Vec<_> = (0..batch_size).map(|_| self.generate_message()).collect();
            let started_at = Instant::now();
            let last_seq = self.send_batch(&batch).await;
            // A repair commits between two writes, so their interval must grow with the latency.
            sleep((started_at.elapsed() * 5).min(MAX_SEND_BACKOFF)).await;
            if !self.user.conversation.is_empty() && self.rng.u8(..4) == 0 {
                let (path, body) =
                    (self.user.conversation_path("/read"), json!({"up_to": last_seq}));
                let _ = self.journal.send_request(&self.user, "POST", &path, &body).await;
            }
        }
    }

    fn generate_message(&mut self) -> Value {
        let body = "头疼\"\\".repeat(self.rng.usize(1..40));
        let is_responder = self.user.id == "doctor" && !self.user.conversation.is_empty();
        let free = is_responder && self.rng.u8(..5) == 0;
        let invites_reply = free && self.rng.bool();
        json!({"id": self.next_id(), "body": body, "free": free, "invites_reply": invites_reply})
    }

    /// Sends `batch` until it is acknowledged, granting rounds or reopening the consultation as
    /// needed. Returns the `seq` of its last message.
    async fn send_batch(&mut self, batch: &[Value]) -> Value {
        let conversation = Some(&self.user.conversation).filter(|id| !id.is_empty());
        let request =
            json!({"to": self.user.recipient, "conversation": conversation, "messages": batch});
        let (body, interval) = loop {
            let (response, interval) =
                self.journal.send_request(&self.user, "POST", "/v1/messages", &request).await;
            match response.code() {
                "rounds_exhausted" => self.grant_rounds().await,
                "not_found" => self.open_own_consultation().await,
                // Occurs only after Redis loses the policy, which restores the default quota.
                "rate_limited" => sleep_ms(100).await,
                _ => break (response.assert_success(), interval),
            }
        };
        let receipts = body["messages"].as_array().unwrap();
        assert_eq!(receipts.len(), batch.len());
        for (message, receipt) in batch.iter().zip(receipts) {
            let event = json!({
                "conversation": body["conversation"], "kind": "message", "from": self.user.id,
                "to": self.user.recipient, "id": message["id"], "body": message["body"],
                "free": message["free"], "seq": receipt["seq"], "at": receipt["at"],
            });
            self.journal.record_write(event, interval.clone());
            self.journal.lock().duplicate_count += usize::from(receipt["duplicate"] == true);
        }
        receipts.last().unwrap()["seq"].clone()
    }

    async fn grant_rounds(&mut self) {
        let mut grant = json!({"id": self.next_id(), "rounds": self.rng.u8(1..=3)});
        let path = self.user.conversation_path("/grants");
        let (response, interval) =
            self.journal.send_request(&self.admin, "POST", &path, &grant).await;
        if response.status == 200 {
            grant["conversation"] = response.json["id"].clone();
            grant["kind"] = "granted".into();
            self.journal.record_write(grant, interval);
        }
    }

    async fn open_own_consultation(&self) {
        let asker = if self.user.id == "doctor" { &self.user.recipient } else { &self.user.id };
        self.open_consultation(&self.user.conversation, asker, 86_400).await;
    }

    async fn run_open_loop(mut self) {
        while self.begin_write(400).await {
            let id = self.next_id();
            self.open_consultation(&id, PATIENTS[0], 1).await;
        }
    }

    async fn open_consultation(&self, id: &str, asker: &str, ttl_seconds: u64) {
        let terms = json!({
            "asker": asker, "responder": "doctor",
            "rounds": INITIAL_ROUNDS, "ttl_seconds": ttl_seconds,
        });
        let path = format!("/v1/conversations/{id}");
        let (response, interval) =
            self.journal.send_request(&self.admin, "PUT", &path, &terms).await;
        let opened_at = &response.assert_success()["opened_at"];
        let event = json!({"conversation": id, "kind": "opened", "asker": asker, "at": opened_at});
        self.journal.record_write(event, interval);
    }

    async fn run_poll_loop(self, path: &str) {
        let mut cursor = String::new();
        loop {
            let path = format!("{path}?wait=2&limit=20&after={cursor}");
            let page = self.journal.fetch_page(&self.user, &path).await;
            cursor = page["cursor"].as_str().unwrap().to_owned();
            let retry_after_ms = page["retry_after_ms"].as_u64().unwrap();
            self.journal.record_page(Subscriber::Poll(self.user.id.clone()), page);
            sleep_ms(retry_after_ms).await;
        }
    }

    /// Counts a write as started and sleeps for a random delay. Returns false if the workload is
    /// stopping.
    async fn begin_write(&mut self, max_delay_ms: u64) -> bool {
        *self.journal.lock().started_write_counts.entry(self.name.clone()).or_default() += 1;
        sleep_ms(self.rng.u64(..max_delay_ms)).await;
        !self.is_stopping.load(Ordering::SeqCst)
    }

    fn next_id(&mut self) -> String {
        self.id_counter += 1;
        format!("{}-{}", self.name, self.id_counter)
    }
}
