//! The `records` function: pages from archives of two sizes, against the same pages from Redis.

use chat_rounds_tests::{Postgres, Redis};
use serde_json::json;

use crate::api::{ApiClient, BenchUser, Consultation};
use crate::lambda::Lambda;
use crate::report::{
    format_count, format_number, format_ratio, median, print_row, print_table_header,
};
use crate::scale_count;

const PAGE_SIZE: usize = 100;

pub async fn run() {
    let (redis, archive) = tokio::join!(Redis::plain(), Postgres::dedicated());
    let env = redis.env().with("ARCHIVE_URL", archive.url());
    let mut api = ApiClient::for_functions(&env);
    let doctor = BenchUser::regular("live-doctor");
    let consultations: Vec<_> = (0..PAGE_SIZE)
        .map(|index| {
            api.seed_consultation(
                Consultation::with_doctor(&doctor),
                if index == 0 { PAGE_SIZE } else { 4 },
            )
        })
        .collect();
    Lambda::start_named("sweep", &env).invoke(&json!({}));

    let (long_id, short_id) = (&consultations[0].id, &consultations[1].id);
    let archived_doctor = BenchUser::regular("archived-doctor");
    archive.execute_sql(&format_copy(long_id, "'long'", "'archived-doctor'", 1, 1)).await;
    archive
        .execute_sql(&format_copy(
            short_id,
            "'listed-' || n",
            "'archived-doctor'",
            2,
            2 * PAGE_SIZE,
        ))
        .await;
    let first_page = api.call(&archived_doctor.build_get("conversations")).json();
    let archive_list = format!("conversations?page={}", first_page["next_page"].as_str().unwrap());

    let mut measure_ms = |user: &BenchUser, path: &str, field: &str| {
        let request = user.build_get(path);
        assert_eq!(api.call(&request).json()[field].as_array().unwrap().len(), PAGE_SIZE);
        median(&(0..scale_count(200)).map(|_| api.call(&request).ms).collect::<Vec<_>>())
    };
    print_table_header("Pages of 100 from the archive", &["", "Archive, ms", "Redis, ms", "Ratio"]);
    let mut row_count = 2 * PAGE_SIZE;
    for size in [1000, scale_count(1_000_000).max(2000)] {
        let filler =
            format_copy(short_id, "md5(n::text)", "'doctor-' || n % 500", row_count + 1, size);
        archive
            .execute_sql(&format!("SET session_replication_role = replica; {filler} ANALYZE"))
            .await;
        row_count = size;
        let live_history = format!("conversations/{long_id}/events");
        for (name, field, archive_path, live_path) in [
            ("A history", "events", "conversations/long/events", &*live_history),
            ("A list", "conversations", &archive_list, "conversations"),
        ] {
            let archive_ms = measure_ms(&archived_doctor, archive_path, field);
            let live_ms = measure_ms(&doctor, live_path, field);
            let label = format!("{name}, with {} archived consultations", format_count(size));
            print_row(&[
                &label,
                &format_number(archive_ms),
                &format_number(live_ms),
                &format_ratio(archive_ms, live_ms),
            ]);
        }
    }
}

/// Returns SQL that copies the conversation `source_id` for each `n` from `first` to `last`. `id`
/// and `responder` are expressions. After the first pages' worth, a copy has only its last event.
fn format_copy(source_id: &str, id: &str, responder: &str, first: usize, last: usize) -> String {
    let copies = format!("generate_series({first}, {last}) AS n");
    let min_seq = if first > 2 * PAGE_SIZE { 5 } else { 1 };
    format!(
        "INSERT INTO chat_rounds.conversations (
            tenant, id, incarnation, asker, responder, rounds, rounds_used, last_seq, opened_at, updated_at,
            expires_at, first_entry, state, writer_version
        )
        SELECT tenant, {id}, n, 'patient-' || n, {responder}, rounds, rounds_used, last_seq,
            opened_at - n * interval '1 second', updated_at, expires_at, first_entry, state, writer_version
        FROM chat_rounds.conversations, {copies} WHERE id = '{source_id}';
        INSERT INTO chat_rounds.events (
            tenant, conversation, incarnation, seq, at, kind, sender, rounds_left, expires_at, id, type, body, free
        )
        SELECT tenant, {id}, n, seq, at, kind, 'patient-' || n, rounds_left, expires_at, id, type, body, free
        FROM chat_rounds.events, {copies} WHERE conversation = '{source_id}' AND seq >= {min_seq};"
    )
}
