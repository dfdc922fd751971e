//! Every route with small and large data, through the harness and through the functions.

use chat_rounds_tests::{Env, Harness, Redis};
use serde_json::{Value, json};

use crate::api::{
    ApiClient, ApiRequest, BenchUser, Consultation, MESSAGE_BYTES, generate_text, generate_uuid,
};
use crate::metrics::{
    read_peak_mib, read_script_us, start_redis_with_slowlog, take_slowest_command_ms,
};
use crate::report::{format_count, format_number, median, print_row, print_table_header};
use crate::scale_count;

const MAX_BODY_BYTES: usize = 32 * 1024;

/// Prints one table, timing each row through the harness and through the functions.
pub struct RouteBenchmark {
    /// The harness, then the functions.
    pub apis: [ApiClient; 2],
    _harness: Harness,
    redis: Redis,
}

pub async fn run() {
    let mut benchmark = RouteBenchmark::start("Routes, in ms").await;
    benchmark.measure_init_routes().await;
    benchmark.measure_send_routes().await;
    benchmark.measure_poll_routes().await;
    benchmark.measure_long_history().await;

    let [_, ApiClient::Functions(functions)] = &benchmark.apis else { unreachable!() };
    let peaks: Vec<_> = functions
        .iter()
        .map(|(name, lambda)| {
            format!("`{name}` {} MiB", format_number(read_peak_mib(&lambda.process)))
        })
        .collect();
    println!("\nPeak memory after all of these: {}.", peaks.join(", "));
}

impl RouteBenchmark {
    pub async fn start(title: &str) -> Self {
        Self::with_env(title, Env::default()).await
    }

    pub async fn with_env(title: &str, mut env: Env) -> Self {
        let redis = start_redis_with_slowlog().await;
        env.0.extend(redis.env().0);
        let harness = Harness::start(&env).await;
        print_table_header(
            title,
            &["", "Harness", "Function", "In scripts", "Slowest Redis command"],
        );
        Self {
            apis: [ApiClient::for_harness(&harness), ApiClient::for_functions(&env)],
            _harness: harness,
            redis,
        }
    }

    async fn measure_init_routes(&mut self) {
        let admin = BenchUser::admin();
        self.measure("Read the policy", 200, |_| admin.build_get("policy")).await;
        let change = |_: &mut ApiClient| {
            admin.build_request("PATCH", "policy", json!({"share_presence": true}))
        };
        self.measure("Change the policy", 200, change).await;
        self.measure("Open", 200, |_| Consultation::new(0).build_open()).await;
        self.measure("Open, 8 KB of metadata", 200, |_| {
            let metadata = json!({"notes": generate_text(8000)});
            let terms =
                json!({"asker": generate_uuid(), "responder": "doctor-0", "metadata": metadata});
            admin.build_request("PUT", &format!("conversations/{}", generate_uuid()), terms)
        })
        .await;
        for (name, method, suffix, body) in [
            ("Grant", "POST", "/grants", json!({"id": "order", "extend_seconds": 60})),
            ("Close", "POST", "/close", Value::Null),
            ("Erase 20 messages", "DELETE", "", Value::Null),
        ] {
            let call = |api: &mut ApiClient| {
                admin.build_request(
                    method,
                    &seed_new_consultation(api, 20).path(suffix),
                    body.clone(),
                )
            };
            self.measure(name, 200, call).await;
        }
    }

    async fn measure_send_routes(&mut self) {
        let consultation = seed_new_consultation(&mut self.apis[0], 0);
        for (name, sample_count, message_count, bytes) in [
            ("Send", 200, 1, MESSAGE_BYTES),
            ("Send 32 KiB", 100, 1, MAX_BODY_BYTES),
            ("Send a batch of 10", 100, 10, MESSAGE_BYTES),
            ("Send a batch of 100", 50, 100, MESSAGE_BYTES),
            ("Send 7 of 32 KiB", 20, 7, MAX_BODY_BYTES),
        ] {
            self.measure(name, sample_count, |_| consultation.build_batch(0, message_count, bytes))
                .await;
        }
        let sender = BenchUser::direct_sender("doctor-0");
        self.measure("Direct message, new pair", 200, |_| {
            sender.build_direct_send(&BenchUser::regular(&generate_uuid()))
        })
        .await;
        self.measure("Mark read", 200, |api| build_mark_read(api, &consultation)).await;
    }

    async fn measure_poll_routes(&mut self) {
        let health = |_: &mut ApiClient| ApiRequest {
            path: "/healthz".into(),
            ..BenchUser::admin().build_get("")
        };
        self.measure("Health", 200, health).await;
        let api = &mut self.apis[0];
        let (short, long, large) = (
            seed_new_consultation(api, 20),
            seed_new_consultation(api, 500),
            seed_new_consultation(api, 0),
        );
        for _ in 0..40 {
            api.call(&large.build_batch(0, 1, MAX_BODY_BYTES));
        }
        let cursor = api.call(&short.patient.build_get("inbox")).json()["cursor"].take();
        let empty_inbox_path = format!("inbox?after={}", cursor.as_str().unwrap());
        for (name, reader, path, events) in [
            ("Inbox, nothing new", &short.patient, &*empty_inbox_path, 0),
            ("Inbox, 1 event", &short.patient, "inbox?limit=1", 1),
            ("Inbox, 50 events", &long.patient, "inbox?limit=50", 50),
            ("Inbox, 500 events", &long.patient, "inbox?limit=500", 500),
            ("Inbox, 1 MiB of 32 KiB bodies", &large.patient, "inbox", 30),
            ("History, 20 events", &short.patient, &short.path("/events"), 20),
            ("History, 1 MiB of 32 KiB bodies", &large.patient, &large.path("/events"), 30),
        ] {
            self.measure_page(name, reader, path, events).await;
        }
        self.measure("State", 200, |_| short.patient.build_get(&short.path(""))).await;
        self.measure_page("List, 1 conversation", &short.patient, "conversations", 1).await;

        for total in [500, 5000].map(scale_count) {
            let doctor = BenchUser::regular(&generate_uuid());
            for _ in 0..total {
                self.apis[0].seed_consultation(Consultation::with_doctor(&doctor), 1);
            }
            let size_label = format!("of {} conversations", format_count(total));
            for limit in [20, 500] {
                let path = format!("conversations?status=open&limit={limit}");
                self.measure_page(
                    &format!("List, {limit} {size_label}"),
                    &doctor,
                    &path,
                    limit.min(total),
                )
                .await;
            }
            let name = format!("Inbox, 500 events {size_label}");
            self.measure_page(&name, &doctor, "inbox?limit=500", total.min(500)).await;
        }
        self.measure_page(
            "Feed, 500 events",
            &BenchUser::admin(),
            "feed?limit=500",
            scale_count(100),
        )
        .await;
    }

    async fn measure_long_history(&mut self) {
        for total in [10_000, 100_000].map(scale_count) {
            let consultation = seed_new_consultation(&mut self.apis[0], total);
            let size_label = format!("{} messages", format_count(total));
            let middle = consultation.path(&format!("/events?after={}&limit=500", total / 2));
            let name = format!("History, 500 from the middle of {size_label}");
            self.measure_page(&name, &consultation.patient, &middle, (total / 2).min(500)).await;
            self.measure(&format!("State, {size_label}"), 200, |_| {
                consultation.doctor.build_get(&consultation.path(""))
            })
            .await;
            self.measure(&format!("Send after {size_label}"), 200, |_| consultation.build_send(0))
                .await;
            self.measure(&format!("Mark read after {size_label}"), 200, |api| {
                build_mark_read(api, &consultation)
            })
            .await;
            let mut seeded = Some(consultation);
            self.measure(&format!("Erase {size_label}, once"), 1, |api| {
                let consultation =
                    seeded.take().unwrap_or_else(|| seed_new_consultation(api, total));
                BenchUser::admin().build_request("DELETE", &consultation.path(""), Value::Null)
            })
            .await;
        }
    }

    /// Times a read, after asserting that its page has at least `min_entries` entries.
    pub async fn measure_page(
        &mut self,
        name: &str,
        reader: &BenchUser,
        path: &str,
        min_entries: usize,
    ) {
        let page = self.apis[0].call(&reader.build_get(path)).json();
        let entry_count =
            page.get("events").unwrap_or(&page["conversations"]).as_array().unwrap().len();
        assert!(entry_count >= min_entries, "{name}: the page has only {entry_count} entries");
        self.measure(name, if min_entries > 20 { 30 } else { 200 }, |_| reader.build_get(path))
            .await;
    }

    /// Prints a row. `prepare` builds each request and the data that it needs, outside the timing.
    pub async fn measure(
        &mut self,
        name: &str,
        sample_count: usize,
        mut prepare: impl FnMut(&mut ApiClient) -> ApiRequest,
    ) {
        let requests: Vec<_> =
            (0..2 * scale_count(sample_count)).map(|_| prepare(&mut self.apis[0])).collect();
        take_slowest_command_ms(&self.redis).await;
        let (mut ms, initial_script_us) =
            ([Vec::new(), Vec::new()], read_script_us(&self.redis).await);
        for (index, call) in requests.iter().enumerate() {
            ms[index % 2].push(self.apis[index % 2].call(call).ms);
        }
        let script_ms =
            (read_script_us(&self.redis).await - initial_script_us) / 1e3 / requests.len() as f64;
        let [harness, function] = ms.map(|ms| format_number(median(&ms)));
        print_row(&[
            name,
            &harness,
            &function,
            &format_number(script_ms),
            &take_slowest_command_ms(&self.redis).await,
        ]);
    }
}

pub fn seed_new_consultation(api: &mut ApiClient, message_count: usize) -> Consultation {
    api.seed_consultation(Consultation::new(0), message_count)
}

/// Sends a message as the patient, and builds the doctor's request to mark it as read.
fn build_mark_read(api: &mut ApiClient, consultation: &Consultation) -> ApiRequest {
    let seq = api.call(&consultation.build_send(0)).json()["messages"][0]["seq"].take();
    consultation.doctor.build_request("POST", &consultation.path("/read"), json!({"up_to": seq}))
}
