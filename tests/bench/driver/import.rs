//! `chat-rounds import` through the harness into a local PostgreSQL, and live sends meanwhile.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;
use std::time::{Duration, Instant};

use chat_rounds_tests::{
    Env, Harness, Postgres, Process, Redis, TestUsers, create_isolated_command, format_rfc3339,
    get_binary_directory, sign_token, wait_until,
};
use serde_json::{Value, json};

use crate::api::{ApiClient, Consultation};
use crate::metrics::read_peak_mib_if_running;
use crate::report::{
    format_count, format_number, format_ratio, print_row, print_table_header, quantile,
};
use crate::scale_count;

const MESSAGES_PER_CONVERSATION: usize = 20;
const SEND_INTERVAL: Duration = Duration::from_millis(10);
const PHRASES: [&str; 12] = [
    "My ear has hurt since Tuesday",
    "there is no fever",
    "take 500 mg twice a day after meals",
    "is it safe with ibuprofen?",
    "the cough is worse at night",
    "please send a photo of the rash",
    "孩子咳嗽三天了",
    "有没有发烧",
    "对青霉素过敏",
    "建议多喝水，注意休息",
    "晚上咳得比较厉害",
    "谢谢医生",
];

pub async fn run() {
    let conversation_count = scale_count(50_000);
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("conversations.jsonl");
    write_import_file(&path, conversation_count);

    let (redis, archive) = (Redis::plain().await, Postgres::start().await);
    let harness = Harness::start(&redis.env().with("ARCHIVE_URL", archive.url())).await;
    let schema_query = "SELECT 1 AS one FROM pg_tables WHERE tablename = 'import_staging'";
    wait_until("the archive is migrated", async || archive.query_rows(schema_query).await.pop())
        .await;
    let mut api = ApiClient::for_harness(&harness);
    let idle_deadline = Instant::now() + SEND_INTERVAL * scale_count(500) as u32;
    let idle_ms = measure_sends(&mut api, 0, || Instant::now() < idle_deadline);

    let token = sign_token(&TestUsers::new(&harness.url).admin.claims);
    let env = Env::default().with("CHAT_ROUNDS_TOKEN", token);
    let mut command = create_isolated_command(get_binary_directory().join("chat-rounds"), &env);
    let started_at = Instant::now();
    let mut importer = Process::spawn(command.args(["import", &harness.url]).arg(&path));
    let mut peak_mib = 0.0;
    let busy_ms = measure_sends(&mut api, 1, || {
        peak_mib = read_peak_mib_if_running(&importer).unwrap_or(peak_mib);
        importer.is_running()
    });
    let seconds = started_at.elapsed().as_secs_f64();
    let summary = format!("{conversation_count} imported, 0 already present, 0 rejected\n");
    assert_eq!(importer.read_output(), summary);

    let message_count = conversation_count * MESSAGES_PER_CONVERSATION;
    let title = format!(
        "Importing {} messages in {} conversations",
        format_count(message_count),
        format_count(conversation_count)
    );
    print_table_header(&title, &["", "Importing", "Idle", "Ratio"]);
    print_row(&["Messages a second", &format_number(message_count as f64 / seconds), "", ""]);
    print_row(&["The importer's peak memory, MiB", &format_number(peak_mib), "", ""]);
    for (name, fraction) in [("median", 0.5), ("p95", 0.95)] {
        let (busy, idle) = (quantile(&busy_ms, fraction), quantile(&idle_ms, fraction));
        let label = format!("A live send, {name}, ms");
        print_row(&[&label, &format_number(busy), &format_number(idle), &format_ratio(busy, idle)]);
    }
}

fn write_import_file(path: &Path, conversation_count: usize) {
    let (mut file, mut random) =
        (BufWriter::new(File::create(path).unwrap()), fastrand::Rng::with_seed(1));
    for index in 0..conversation_count {
        let users = [format!("patient-{}", index / 3), format!("doctor-{}", index % 200)];
        let build_message = |turn: usize| {
            let mut choose_phrase = || random.choice(PHRASES).unwrap();
            let body = format!("{}, {} ({turn})", choose_phrase(), choose_phrase());
            let at = format_rfc3339(1_600_000_000_000 + (index * 600 + turn * 20) as u64 * 1000);
            json!({"id": format!("IM{:032x}", random.u128(..)), "from": users[turn % 2], "at": at, "body": body})
        };
        let messages: Value = (0..MESSAGES_PER_CONVERSATION).map(build_message).collect();
        let id = format!("CH{:032x}", random.u128(..));
        let line =
            json!({"id": id, "asker": users[0], "responder": users[1], "messages": messages});
        writeln!(file, "{line}").unwrap();
    }
    file.flush().unwrap();
}

/// Sends a message every [`SEND_INTERVAL`] until `should_continue` is false. Returns each latency.
fn measure_sends(
    api: &mut ApiClient,
    index: usize,
    mut should_continue: impl FnMut() -> bool,
) -> Vec<f64> {
    let consultation = Consultation::new(index);
    api.call(&consultation.build_open());
    let mut latencies_ms = Vec::new();
    while should_continue() {
        latencies_ms.push(api.call(&consultation.build_send(0)).ms);
        std::thread::sleep(SEND_INTERVAL);
    }
    latencies_ms
}
