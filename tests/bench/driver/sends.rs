//! Send throughput under wrk, through the harness and through Nchan.

use std::process::Command;

use chat_rounds_tests::{Harness, Port, Process, Redis, get_repository_root, run_command};
use serde_json::{Value, json};

use crate::api::{ApiClient, Consultation, MESSAGE_BYTES, generate_text};
use crate::metrics::{read_cpu_us, read_script_us, read_used_memory};
use crate::nchan::{Nchan, format_publish};
use crate::report::{
    format_number, median, print_comparison, print_row, print_table_header, quantile,
};
use crate::scale_count;

/// `sends.lua` replaces this with a new UUID in each request.
pub const UUID_PLACEHOLDER: &str = "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx";
const METRIC_NAMES: [&str; 6] = [
    "Sends a second",
    "99th percentile, ms",
    "Server CPU per send, µs",
    "Redis CPU per send, µs",
    "The script, µs of wall time",
    "Redis bytes per message",
];

type Measurements = [f64; METRIC_NAMES.len()];

pub async fn run(logs_requests: bool) {
    let consultations: Vec<_> = (0..1000).map(Consultation::new).collect();
    let (mut ours, mut theirs) = (Vec::new(), Vec::new());
    for _ in 0..scale_count(5) {
        ours.push(measure_harness(&consultations, logs_requests).await);
        theirs.push(measure_nchan(&consultations, logs_requests).await);
    }
    let title =
        if logs_requests { "Sends, with a log line for each" } else { "Sends, without logs" };
    print_table_header(title, &["", "chat-rounds", "Nchan", "Ratio"]);
    let get_samples =
        |runs: &[Measurements], index| runs.iter().map(|run| run[index]).collect::<Vec<f64>>();
    for (index, label) in METRIC_NAMES.iter().enumerate() {
        print_comparison(
            label,
            median(&get_samples(&ours, index)),
            median(&get_samples(&theirs, index)),
        );
    }
    let [ours, theirs] = [ours, theirs].map(|runs| {
        [0.0, 1.0]
            .map(|fraction| format_number(quantile(&get_samples(&runs, 0), fraction)))
            .join(" to ")
    });
    print_row(&["Slowest and fastest run", &ours, &theirs, ""]);
}

async fn measure_harness(consultations: &[Consultation], logs_requests: bool) -> Measurements {
    let redis = Redis::plain().await;
    let env = if logs_requests { redis.env() } else { redis.env().with("LOG_LEVEL", "warn") };
    let harness = Harness::start(&env).await;
    let mut api = ApiClient::for_harness(&harness);
    let initial_bytes = read_used_memory(&redis).await;
    for consultation in consultations {
        api.call(&consultation.build_open());
    }
    let messages = json!([{"id": UUID_PLACEHOLDER, "body": generate_text(MESSAGE_BYTES)}]);
    let requests = build_wrk_requests(consultations, |consultation, turn| {
        consultation.build_send_messages(turn, messages.clone()).to_http()
    });
    let (send_count, measurements) =
        run_wrk(&requests, &harness.process, &harness.port, &redis, initial_bytes).await;
    let event_count: usize = redis.run_command("XLEN cr:{default}:feed").await;
    assert!(
        event_count >= consultations.len() + send_count,
        "{send_count} sends stored {event_count} events"
    );
    measurements
}

async fn measure_nchan(consultations: &[Consultation], logs_requests: bool) -> Measurements {
    let redis = Redis::plain().await;
    let nchan = Nchan::start(&redis, logs_requests).await;
    let initial_bytes = read_used_memory(&redis).await;
    let requests = build_wrk_requests(consultations, |consultation, turn| {
        format_publish(consultation.get_participants(turn).1, UUID_PLACEHOLDER)
    });
    let (send_count, measurements) =
        run_wrk(&requests, &nchan.process, &nchan.port, &redis, initial_bytes).await;
    let key_count: usize = redis.run_command("DBSIZE").await;
    assert!(key_count >= send_count, "{send_count} sends stored {key_count} keys");
    measurements
}

/// Builds the input of `sends.lua`: turn 0 of every consultation, and then turn 1.
pub fn build_wrk_requests(
    consultations: &[Consultation],
    build_request: impl Fn(&Consultation, usize) -> String,
) -> String {
    let turns =
        (0..2).flat_map(|turn| consultations.iter().map(move |consultation| (consultation, turn)));
    turns
        .map(|(consultation, turn)| {
            build_request(consultation, turn).replace(UUID_PLACEHOLDER, "\0") + "\0"
        })
        .collect()
}

/// Returns the number of sends and the values of [`METRIC_NAMES`].
pub async fn run_wrk(
    requests: &str,
    server: &Process,
    port: &Port,
    redis: &Redis,
    initial_bytes: f64,
) -> (usize, Measurements) {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, requests).unwrap();
    let mut wrk = Command::new("wrk");
    wrk.args(["-t1", "-c32", "--timeout=30", &format!("-d{}", scale_count(4)), "-s"]);
    wrk.arg(get_repository_root().join("tests/bench/sends.lua"));
    wrk.arg(format!("http://{}", port.address())).arg(file.path());

    let read_times = async || {
        [read_cpu_us(server.id()), read_cpu_us(redis.process.id()), read_script_us(redis).await]
    };
    let before = read_times().await;
    let output = run_command(&mut wrk);
    let after = read_times().await;
    let summary: Value = serde_json::from_str(output.lines().last().unwrap()).unwrap();
    assert_eq!(summary["failures"], 0, "{output}");
    let [send_count, seconds, p99] =
        ["sends", "seconds", "p99_ms"].map(|name| summary[name].as_f64().unwrap());
    let [server_us, redis_us, script_us] =
        [0, 1, 2].map(|index| (after[index] - before[index]) / send_count);
    let bytes = (read_used_memory(redis).await - initial_bytes) / send_count;
    (send_count as usize, [send_count / seconds, p99, server_us, redis_us, script_us, bytes])
}
