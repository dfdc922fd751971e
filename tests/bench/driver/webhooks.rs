//! Webhook delivery to a receiver that responds after 20 ms.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use axum::{Json, Router};
use chat_rounds_tests::{Env, Harness, MockServer, Process, Redis, Signal, WEBHOOK_SECRET};
use serde_json::{Value, json};

use crate::api::{ApiClient, BenchUser, Consultation, MESSAGE_BYTES};
use crate::lambda::Lambda;
use crate::metrics::{
    read_cpu_us, read_peak_mib, start_redis_with_slowlog, take_slowest_command_ms,
};
use crate::report::{format_count, format_number, print_row, print_table_header, quantile};
use crate::scale_count;

const RECEIVER_LATENCY: Duration = Duration::from_millis(20);
const PROGRESS_TIMEOUT: Duration = Duration::from_mins(1);

struct WebhookBenchmark {
    harness: Harness,
    /// If set, it delivers the webhooks instead of the harness.
    function: Option<Lambda>,
    env: Env,
    /// For each delivered message, the milliseconds from its write to its delivery.
    delays: Arc<Mutex<Vec<f64>>>,
    redis: Redis,
    _receiver: MockServer,
}

/// The readings at the start of a measurement.
struct Baseline {
    started_at: Instant,
    cpu_us: f64,
}

pub async fn run() {
    print_table_header(
        "Webhooks",
        &[
            "",
            "Events a second",
            "Median delay, ms",
            "p99, ms",
            "CPU, % of a core",
            "Slowest Redis command, ms",
            "Peak memory, MiB",
        ],
    );
    measure_idle_tenants(1, false).await;
    measure_idle_tenants(scale_count(1000), true).await;
    measure_idle_tenants(scale_count(10_000), true).await;
    measure_steady_load(scale_count(2000)).await;
    measure_backlog(scale_count(1000), false).await;
    measure_backlog(scale_count(1000), true).await;
}

/// Sends messages far enough apart that their tenant counts as idle before each one.
async fn measure_idle_tenants(tenant_count: usize, uses_function: bool) {
    let mut benchmark = WebhookBenchmark::start().await;
    let mut api = ApiClient::for_harness(&benchmark.harness);
    for index in 1..tenant_count {
        let admin = BenchUser::new("backend", &format!("clinic-{index}"), "chat-rounds/admin");
        api.call(&Consultation::new(index).build_open_as(&admin));
    }
    let (consultation, message_count) =
        (api.seed_consultation(Consultation::new(0), 0), scale_count(15));
    let mut name = format!("A lone message; tenants: {}", format_count(tenant_count));
    if uses_function {
        benchmark.harness.process.stop(Signal::TERM);
        benchmark.start_function();
        (api, name) = (ApiClient::for_functions(&benchmark.env), name + ", by the function");
    }
    let baseline = benchmark.start_measurement().await;
    for turn in 0..message_count {
        tokio::time::sleep(Duration::from_millis(fastrand::u64(3000..4000))).await;
        api.call(&consultation.build_send(turn));
    }
    benchmark.print_results(&name, message_count, baseline).await;
}

/// Sends ten messages every 10 ms, through the harness that also delivers the webhooks.
async fn measure_steady_load(send_count: usize) {
    let benchmark = WebhookBenchmark::start().await;
    let mut api = ApiClient::for_harness(&benchmark.harness);
    let consultations: Vec<_> = (0..scale_count(100))
        .map(|index| api.seed_consultation(Consultation::new(index), 0))
        .collect();
    let baseline = benchmark.start_measurement().await;
    let mut ticks = tokio::time::interval(Duration::from_millis(10));
    for send_index in 0..send_count {
        ticks.tick().await;
        api.call(&consultations[send_index % consultations.len()].build_batch(
            send_index / consultations.len(),
            10,
            MESSAGE_BYTES,
        ));
    }
    benchmark.print_results("1,000 messages a second", 10 * send_count, baseline).await;
}

async fn measure_backlog(conversation_count: usize, uses_function: bool) {
    let mut benchmark = WebhookBenchmark::start().await;
    ApiClient::for_harness(&benchmark.harness).seed_consultation(Consultation::new(0), 1);
    benchmark.wait_for_deliveries(1).await;
    benchmark.harness.process.stop(Signal::TERM);

    let mut api = ApiClient::for_functions(&benchmark.env);
    for index in 0..conversation_count {
        api.seed_consultation(Consultation::new(index), 100);
    }
    let (message_count, mut name) = (100 * conversation_count, "The same, by the function".into());
    if uses_function {
        benchmark.start_function();
    } else {
        benchmark.harness.restart().await;
        name = format!("A backlog of {} messages", format_count(message_count));
    }
    benchmark.print_results(&name, message_count, benchmark.start_measurement().await).await;
}

impl WebhookBenchmark {
    async fn start() -> Self {
        let delays = Arc::<Mutex<Vec<f64>>>::default();
        let recorded_delays = delays.clone();
        let receiver =
            MockServer::start(Router::new().fallback(async move |Json(webhook): Json<Value>| {
                if webhook["type"] == "conversation.message" {
                    let written_at: jiff::Timestamp =
                        webhook["timestamp"].as_str().unwrap().parse().unwrap();
                    let delay = jiff::Timestamp::now().duration_since(written_at);
                    recorded_delays.lock().unwrap().push(delay.as_millis_f64());
                }
                tokio::time::sleep(RECEIVER_LATENCY).await;
            }));
        let (receiver, redis) = (receiver.await, start_redis_with_slowlog().await);
        let env = (redis.env().with("LOG_LEVEL", "warn"))
            .with("WEBHOOK_URL", &receiver.url)
            .with("WEBHOOK_SECRET", WEBHOOK_SECRET);
        let harness = Harness::start(&env).await;
        Self { harness, function: None, env, delays, redis, _receiver: receiver }
    }

    fn start_function(&mut self) {
        let function = self.function.insert(Lambda::start_named("webhooks", &self.env));
        // Each queued invocation starts when the previous one reaches its deadline.
        (0..3).for_each(|_| function.enqueue_event(&json!({})));
    }

    fn delivery_process(&self) -> &Process {
        self.function.as_ref().map_or(&self.harness.process, |function| &function.process)
    }

    async fn start_measurement(&self) -> Baseline {
        let baseline = Baseline {
            started_at: Instant::now(),
            cpu_us: read_cpu_us(self.delivery_process().id()),
        };
        take_slowest_command_ms(&self.redis).await;
        baseline
    }

    /// Waits until `message_count` messages are delivered, and takes their delays.
    async fn wait_for_deliveries(&self, message_count: usize) -> Vec<f64> {
        let (mut delivered_count, mut last_progress_at) = (0, Instant::now());
        while delivered_count < message_count {
            tokio::time::sleep(Duration::from_millis(10)).await;
            let current_count = self.delays.lock().unwrap().len();
            if current_count > delivered_count {
                (delivered_count, last_progress_at) = (current_count, Instant::now());
            }
            assert!(
                last_progress_at.elapsed() < PROGRESS_TIMEOUT,
                "{delivered_count} of {message_count} messages were delivered"
            );
        }
        std::mem::take(&mut self.delays.lock().unwrap())
    }

    async fn print_results(&self, name: &str, message_count: usize, baseline: Baseline) {
        let delays = self.wait_for_deliveries(message_count).await;
        let seconds = baseline.started_at.elapsed().as_secs_f64();
        let cpu = (read_cpu_us(self.delivery_process().id()) - baseline.cpu_us) / 1e4 / seconds;
        let [rate, median, p99, cpu, peak] = [
            message_count as f64 / seconds,
            quantile(&delays, 0.5),
            quantile(&delays, 0.99),
            cpu,
            read_peak_mib(self.delivery_process()),
        ]
        .map(format_number);
        print_row(&[
            name,
            &rate,
            &median,
            &p99,
            &cpu,
            &take_slowest_command_ms(&self.redis).await,
            &peak,
        ]);
    }
}
