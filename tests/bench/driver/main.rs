//! `make bench`: prints a Markdown table for each section named, or for all of them.
//!
//! | Modules | Purpose |
//! |---|---|
//! | `api`, `lambda`, `nchan` | Clients for the product and for Nchan |
//! | `http`, `websocket` | Minimal blocking protocol clients |
//! | `deployed_redis` | A Redis configured like the stack's |
//! | `metrics`, `report` | Resource readings and table output |
//! | All others | The sections; see `main` |
//!
//! Any unsuccessful response aborts the run.
//!
//! `TEST_BIN_DIR` is the directory of the binaries to measure.
//! `BENCH_SCALE` multiplies counts and durations. `TEST_SERVER_THREADS` sets the harness's threads
//! (default: one for each core), and `BENCH_NCHAN_WORKERS` Nchan's worker processes (default: 1).
//! `BENCH_CORPUS` names a file of messages, one to a line, for the `search` section.

mod api;
mod deployed_redis;
mod fan_out;
mod files;
mod functions;
mod http;
mod import;
mod instructions;
mod lambda;
mod memory;
mod metrics;
mod nchan;
mod polls;
mod queues;
mod records;
mod recovery;
mod report;
mod routes;
mod search;
mod search_corpus;
mod sends;
mod sockets;
mod sweep;
mod tokens;
mod webhooks;
mod websocket;

use std::process::ExitCode;
use std::time::Instant;

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

const SECTIONS: &[&str] = &[
    "sends",
    "unlogged",
    "instructions",
    "memory",
    "cold",
    "warm",
    "waiting",
    "delivery",
    "sockets",
    "pushed",
    "frames",
    "devices",
    "routes",
    "clinic",
    "files",
    "tokens",
    "webhooks",
    "records",
    "import",
    "search",
    "sweep",
    "recovery",
];

#[tokio::main]
async fn main() -> ExitCode {
    let selected: Vec<_> = std::env::args().skip(1).collect();
    if let Some(unknown) = selected.iter().find(|name| !SECTIONS.contains(&name.as_str())) {
        eprintln!("Unknown section '{unknown}'. Choose from: {}", SECTIONS.join(" "));
        return ExitCode::FAILURE;
    }
    // Each waiting poll also takes a file descriptor in this process.
    let limit = getrlimit(Resource::Nofile);
    setrlimit(Resource::Nofile, Rlimit { current: limit.maximum, ..limit }).unwrap();

    println!("{}", metrics::describe_machine().await);
    for &section in SECTIONS {
        if !selected.is_empty() && !selected.iter().any(|name| name == section) {
            continue;
        }
        let started_at = Instant::now();
        match section {
            "sends" => sends::run(true).await,
            "unlogged" => sends::run(false).await,
            "instructions" => instructions::run().await,
            "memory" => memory::run().await,
            "cold" => functions::measure_cold_starts().await,
            "warm" => functions::measure_warm_sends().await,
            "waiting" => polls::measure_waiting_overhead().await,
            "delivery" => polls::measure_latency().await,
            "sockets" => sockets::measure_idle_overhead().await,
            "pushed" => sockets::measure_throughput().await,
            "frames" => sockets::measure_latency().await,
            "devices" => fan_out::run().await,
            "routes" => routes::run().await,
            "clinic" => queues::run().await,
            "files" => files::run().await,
            "tokens" => tokens::run().await,
            "import" => import::run().await,
            "webhooks" => webhooks::run().await,
            "search" => search::run().await,
            "records" => records::run().await,
            "recovery" => recovery::run().await,
            _ => sweep::run().await,
        }
        eprintln!("({section} took {} s)", started_at.elapsed().as_secs());
    }
    ExitCode::SUCCESS
}

/// Multiplies `count` by `BENCH_SCALE`. The result is at least 1.
fn scale_count(count: usize) -> usize {
    let scale = std::env::var("BENCH_SCALE")
        .map_or(1.0, |scale| scale.parse::<f64>().expect("BENCH_SCALE must be a number"));
    (count as f64 * scale).round().max(1.0) as usize
}
