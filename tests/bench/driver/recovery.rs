//! How long the `sweep` function takes to restore a wiped Redis from the archive.

use chat_rounds_tests::{Postgres, Redis};
use serde_json::json;

use crate::api::{ApiClient, Consultation, MESSAGE_BYTES};
use crate::lambda::Lambda;
use crate::metrics::{read_peak_mib, start_redis_with_slowlog, take_slowest_command_ms};
use crate::report::{format_count, format_number, print_row, print_table_header};
use crate::scale_count;

/// A question and an answer, each of this many messages.
const MESSAGES_PER_TURN: usize = 3;

pub async fn run() {
    let columns = ["", "Time, s", "Each, ms", "Slowest Redis command, ms", "Peak memory, MiB"];
    print_table_header("Restoring a wiped Redis", &columns);
    for consultation_count in [1000, 10_000].map(scale_count) {
        measure_restore(consultation_count).await;
    }
}

async fn measure_restore(consultation_count: usize) {
    let (redis, archive) = (start_redis_with_slowlog().await, Postgres::start().await);
    let env = redis.env().with("ARCHIVE_URL", archive.url());
    let mut api = ApiClient::for_functions(&redis.env());
    for consultation in (0..consultation_count).map(Consultation::new) {
        api.call(&consultation.build_open());
        for turn in 0..2 {
            api.call(&consultation.build_batch(turn, MESSAGES_PER_TURN, MESSAGE_BYTES));
        }
    }
    let mut archiving_sweep = Lambda::start_named("sweep", &env);
    while archiving_sweep.invoke(&json!({})).1["finished"] != true {}
    redis.run_command::<()>("FLUSHALL").await;
    take_slowest_command_ms(&redis).await;

    // A new instance, so that the peak memory is that of the restore.
    let (mut sweep, mut total_ms) = (Lambda::start_named("sweep", &env), 0.0);
    loop {
        let (ms, report) = sweep.invoke(&json!({}));
        total_ms += ms;
        if report["finished"] == true {
            break;
        }
    }
    let slowest_ms = take_slowest_command_ms(&redis).await;
    assert_eq!(count_states(&redis).await, consultation_count);
    print_row(&[
        &format!("{} open consultations of six messages", format_count(consultation_count)),
        &format_number(total_ms / 1e3),
        &format_number(total_ms / consultation_count as f64),
        &slowest_ms,
        &format_number(read_peak_mib(&sweep.process)),
    ]);
}

async fn count_states(redis: &Redis) -> usize {
    redis.run_command::<Vec<String>>("KEYS cr:*:s:*").await.len()
}
