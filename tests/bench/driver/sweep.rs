//! The `sweep` function with an archive, on backlogs of two sizes.

use std::time::Duration;

use chat_rounds_tests::{Postgres, Redis};
use serde_json::{Value, json};

use crate::api::{ApiClient, BenchUser, Consultation};
use crate::lambda::Lambda;
use crate::metrics::{read_peak_mib, start_redis_with_slowlog, take_slowest_command_ms};
use crate::report::{format_count, format_number, print_row, print_table_header};
use crate::scale_count;

/// Uses the Lambda functions for the API, because the harness runs its own sweep.
struct SweepBenchmark {
    api: ApiClient,
    sweep: Lambda,
    redis: Redis,
    archive: Postgres,
}

pub async fn run() {
    let columns = ["", "Time, ms", "Each, µs", "Slowest Redis command, ms", "Peak memory, MiB"];
    print_table_header("The sweep", &columns);
    for size in [1000, 10_000].map(scale_count) {
        measure_backlog(10 * size).await;
        measure_expiry(size).await;
        measure_many_tenants(size).await;
    }
    measure_expiry_across_tenants(scale_count(100)).await;
    measure_user_erasure(scale_count(1000)).await;
    measure_escaped_text(scale_count(32)).await;
}

/// JSON escapes a control character as six bytes, which makes this the sweep's worst case for memory.
async fn measure_escaped_text(tenant_count: usize) {
    let mut benchmark = SweepBenchmark::start().await;
    let (consultation, body) = (Consultation::new(0), "\u{1}".repeat(32_000));
    for index in 0..2 * tenant_count {
        let admin = create_tenant_admin(index);
        benchmark.api.call(&consultation.build_open_as(&admin));
        // Every other tenant has almost nothing, so the sweep reads several tenants at once.
        for notice_index in 0..32 * (index % 2) {
            let notice = json!({"id": notice_index.to_string(), "author": "bot", "body": body});
            benchmark.api.call(&admin.build_request(
                "POST",
                &consultation.path("/notices"),
                notice,
            ));
        }
    }
    benchmark
        .measure("Archive 1 MiB of control characters in each of # tenants", tenant_count)
        .await;
    assert_eq!(benchmark.count_archived_events("kind = 'notice'").await, 32 * tenant_count);
}

async fn measure_user_erasure(conversation_count: usize) {
    let mut benchmark = SweepBenchmark::start().await;
    let patient = BenchUser::regular("erased-user");
    for index in 0..conversation_count {
        let consultation = Consultation { patient: patient.clone(), ..Consultation::new(index) };
        benchmark.api.seed_consultation(consultation, 10);
    }
    benchmark.run_sweep();
    let erasure =
        BenchUser::admin().build_request("PUT", "erasures/1", json!({"user": patient.id}));
    benchmark.api.call(&erasure);
    benchmark
        .measure("Erase a user with # archived consultations of ten messages", conversation_count)
        .await;
    assert_eq!(benchmark.api.call(&erasure).json()["status"], "done");
    assert_eq!(benchmark.count_archived_events("kind = 'message'").await, 0);
}

async fn measure_backlog(event_count: usize) {
    let mut benchmark = SweepBenchmark::start().await;
    // Including `opened`, each consultation has 100 events.
    let consultations: Vec<_> = (0..event_count / 100)
        .map(|index| benchmark.api.seed_consultation(Consultation::new(index), 99))
        .collect();
    benchmark.measure("Archive # events", event_count).await;
    assert_eq!(benchmark.count_archived_events("true").await, event_count);

    let long_consultation = benchmark.api.seed_consultation(Consultation::new(0), event_count);
    benchmark.run_sweep();
    benchmark.api.call(&BenchUser::admin().build_request(
        "DELETE",
        &long_consultation.path(""),
        Value::Null,
    ));
    benchmark.measure("Erase # archived messages", event_count).await;
    assert_eq!(benchmark.count_archived_events("kind = 'message'").await, 99 * consultations.len());

    for consultation in &consultations {
        benchmark.api.call(&consultation.doctor.build_request(
            "POST",
            &consultation.path("/close"),
            Value::Null,
        ));
    }
    benchmark.run_sweep();
    benchmark.api.update_policy(json!({"retention_seconds": 1}));
    wait_past_one_second();
    benchmark.measure("Delete # events past retention", 2 * event_count).await;
    assert_eq!(benchmark.redis.run_command::<Vec<String>>("KEYS cr:*:e:*").await.len(), 0);
}

async fn measure_expiry(conversation_count: usize) {
    let mut benchmark = SweepBenchmark::start().await;
    benchmark.api.update_policy(json!({"ttl_seconds": 1}));
    for index in 0..conversation_count {
        benchmark.api.call(&Consultation::new(index).build_open());
    }
    wait_past_one_second();
    benchmark.measure("Close and archive # expired conversations", conversation_count).await;
    assert_eq!(benchmark.count_archived_events("kind = 'closed'").await, conversation_count);
}

async fn measure_expiry_across_tenants(tenant_count: usize) {
    let mut benchmark = SweepBenchmark::start().await;
    for admin in (0..tenant_count).map(create_tenant_admin) {
        benchmark.api.call(&admin.build_request("PATCH", "policy", json!({"ttl_seconds": 1})));
        for index in 0..100 {
            benchmark.api.call(&Consultation::new(index).build_open_as(&admin));
        }
    }
    wait_past_one_second();
    benchmark.measure("Close and archive #, a hundred in each tenant", 100 * tenant_count).await;
    assert_eq!(benchmark.count_archived_events("kind = 'closed'").await, 100 * tenant_count);
}

async fn measure_many_tenants(tenant_count: usize) {
    let mut benchmark = SweepBenchmark::start().await;
    let consultation = Consultation::new(0);
    for admin in (0..tenant_count).map(create_tenant_admin) {
        benchmark.api.call(&consultation.build_open_as(&admin));
    }
    benchmark.measure("Archive one event in each of # tenants", tenant_count).await;
    assert_eq!(benchmark.count_archived_events("true").await, tenant_count);
    benchmark.measure("Find nothing to do in # tenants", tenant_count).await;
}

fn create_tenant_admin(index: usize) -> BenchUser {
    BenchUser::new("backend", &format!("clinic-{index}"), "chat-rounds/admin")
}

fn wait_past_one_second() {
    std::thread::sleep(Duration::from_millis(1100));
}

impl SweepBenchmark {
    async fn start() -> Self {
        let (redis, archive) = (start_redis_with_slowlog().await, Postgres::start().await);
        let sweep = Lambda::start_named("sweep", &redis.env().with("ARCHIVE_URL", archive.url()));
        let mut benchmark =
            Self { api: ApiClient::for_functions(&redis.env()), sweep, redis, archive };
        // The first run connects and migrates the archive.
        benchmark.run_sweep();
        benchmark
    }

    /// Invokes the function until it reports `finished`, and returns the total milliseconds.
    fn run_sweep(&mut self) -> f64 {
        let (ms, report) = self.sweep.invoke(&json!({}));
        if report["finished"].as_bool().unwrap() { ms } else { ms + self.run_sweep() }
    }

    /// Times a sweep and prints its row. `#` in `name` is replaced with `item_count`.
    async fn measure(&mut self, name: &str, item_count: usize) {
        take_slowest_command_ms(&self.redis).await;
        let ms = self.run_sweep();
        let (us_per_item, slowest_ms) = (
            format_number(ms * 1e3 / item_count as f64),
            take_slowest_command_ms(&self.redis).await,
        );
        let (name, peak) =
            (name.replace('#', &format_count(item_count)), read_peak_mib(&self.sweep.process));
        print_row(&[&name, &format_number(ms), &us_per_item, &slowest_ms, &format_number(peak)]);
    }

    async fn count_archived_events(&self, condition: &str) -> usize {
        let query = format!("SELECT count(*) FROM chat_rounds.events WHERE {condition}");
        self.archive.query_rows(&query).await[0]["count"].as_u64().unwrap() as usize
    }
}
