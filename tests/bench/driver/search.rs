//! Search in a million archived messages, against `ILIKE` on a trigram index in the same database.
//!
//! Message `n` belongs to consultation `n / 20`, and is newer than message `n - 1`. Ten doctors share
//! the consultations, and each patient has five.

use std::time::Instant;

use chat_rounds_tests::{Postgres, Redis};
use serde_json::{Value, json};

use crate::api::{ApiClient, BenchUser, Consultation, generate_uuid};
use crate::lambda::Lambda;
use crate::report::{
    format_count, format_number, format_ratio, median, print_row, print_table_header, quantile,
};
use crate::scale_count;
use crate::search_corpus::{choose_terms, is_match, load_lines};

/// Spreads consecutive messages over the corpus.
const LINE_STRIDE: usize = 7919;
/// Recall is checked on this many of each search's newest results.
const RECALL_DEPTH: usize = 200;

struct SearchBenchmark {
    api: ApiClient,
    sweep: Lambda,
    archive: Postgres,
    lines: Vec<String>,
    conversation_count: usize,
    _redis: Redis,
}

/// A caller, and the consultations that they search: those whose number is a multiple of `stride`.
struct Scope {
    name: String,
    user: BenchUser,
    sql_condition: &'static str,
    stride: usize,
}

pub async fn run() {
    let mut benchmark = SearchBenchmark::start(scale_count(10_000) * 5).await;
    benchmark.measure_indexing().await;
    let create_index = "SET maintenance_work_mem = '256MB'; CREATE EXTENSION pg_trgm;
        CREATE INDEX ON chat_rounds.events USING gin (body gin_trgm_ops)";
    benchmark.archive.execute_sql(create_index).await;
    benchmark.archive.execute_sql("VACUUM ANALYZE").await;

    let count = benchmark.conversation_count;
    let doctor_name = format!("A doctor with {} consultations", format_count(count / 10));
    let scopes = [
        ("The tenant".into(), BenchUser::admin(), "true", 1),
        (doctor_name, BenchUser::regular("doctor-0"), "responder = 'doctor-0'", 10),
        (
            "A patient with 5".into(),
            BenchUser::regular("patient-0"),
            "asker = 'patient-0'",
            count / 5,
        ),
    ];
    let terms = choose_terms(&benchmark.lines);
    let title =
        format!("Search in {} messages, {} terms, ms", format_count(20 * count), terms.len());
    print_table_header(
        &title,
        &["", "Median", "p95", "ILIKE median", "ILIKE p95", "p95 ratio", "Recall"],
    );
    for (name, user, sql_condition, stride) in scopes {
        benchmark.measure_scope(&Scope { name, user, sql_condition, stride }, &terms).await;
    }
}

impl SearchBenchmark {
    async fn start(conversation_count: usize) -> Self {
        let (redis, archive) = (Redis::plain().await, Postgres::start().await);
        // In the `C` locale, pg_trgm would make no trigrams of Chinese text.
        let (name, other_database) =
            (archive.url().rsplit('/').next().unwrap().to_owned(), Postgres::start().await);
        other_database.execute_sql(&format!("DROP DATABASE {name}")).await;
        other_database
            .execute_sql(&format!("CREATE DATABASE {name} TEMPLATE template0 LOCALE 'C.UTF-8'"))
            .await;

        let env = redis.env().with("ARCHIVE_URL", archive.url());
        let (api, sweep) = (ApiClient::for_functions(&env), Lambda::start_named("sweep", &env));
        let mut benchmark =
            Self { api, sweep, archive, lines: load_lines(), conversation_count, _redis: redis };
        benchmark.run_sweep();
        benchmark.insert_messages().await;
        benchmark
    }

    /// Inserts rows as an earlier release left them, without search documents.
    async fn insert_messages(&self) {
        let (count, line_count) = (self.conversation_count, self.lines.len());
        let client = self
            .archive
            .execute_sql("CREATE TABLE lines (number bigint PRIMARY KEY, body text)")
            .await;
        let insert_lines = "INSERT INTO lines SELECT n - 1, body FROM unnest($1::text[]) WITH ORDINALITY AS t (body, n)";
        client.execute(insert_lines, &[&self.lines]).await.unwrap();
        let statements = format!(
            "INSERT INTO chat_rounds.conversations (tenant, id, incarnation, asker, responder, rounds_used, last_seq,
                opened_at, updated_at, expires_at, first_entry, writer_version)
            SELECT 'default', md5(n::text), n + 1, 'patient-' || n % ({count} / 5), 'doctor-' || n % 10, 0, 21, at, at, at, '{{0,0}}', 2
            FROM generate_series(0, {count} - 1) AS n, LATERAL (SELECT timestamptz '2020-01-01' + n * interval '20 min') AS t (at);
            INSERT INTO chat_rounds.events (tenant, conversation, incarnation, seq, at, kind, sender, id, type, free, body)
            SELECT tenant, id, incarnation, turn + 2, opened_at + turn * interval '1 min', 'message',
                CASE WHEN turn % 2 = 0 THEN asker ELSE responder END, (incarnation - 1) * 20 + turn, 'text', false,
                (SELECT body FROM lines WHERE number = ((incarnation - 1) * 20 + turn) * {LINE_STRIDE} % {line_count})
            FROM chat_rounds.conversations, generate_series(0, 19) AS turn
            ORDER BY incarnation, turn;
            UPDATE chat_rounds.search_index_progress SET tokenizer_version = 0;
            ANALYZE chat_rounds.events, chat_rounds.conversations"
        );
        client.batch_execute(&statements).await.unwrap();
    }

    /// Invokes the function until it reports `finished`, and returns the total milliseconds.
    fn run_sweep(&mut self) -> f64 {
        let (ms, report) = self.sweep.invoke(&json!({}));
        if report["finished"].as_bool().unwrap() { ms } else { ms + self.run_sweep() }
    }

    async fn measure_indexing(&mut self) {
        print_table_header("Indexing for search", &["", "Each message, µs", "Ratio"]);
        let background_us = self.run_sweep() * 1e3 / (20 * self.conversation_count) as f64;
        print_row(&["Index an earlier release's messages", &format_number(background_us), ""]);

        // Punctuation of the same size is archived like text, but has nothing to index.
        let [mut unindexed_us, mut indexed_us] = [Vec::new(), Vec::new()];
        for _ in 0..3 {
            unindexed_us.push(self.time_archiving(|line| ".".repeat(line.len())));
            indexed_us.push(self.time_archiving(str::to_owned));
        }
        let (unindexed_us, indexed_us) = (median(&unindexed_us), median(&indexed_us));
        print_row(&["Archive, with nothing to index", &format_number(unindexed_us), ""]);
        print_row(&[
            "Archive and index",
            &format_number(indexed_us),
            &format_ratio(indexed_us, unindexed_us),
        ]);
        // The searches' oracle knows only the inserted messages.
        self.archive
            .execute_sql("DELETE FROM chat_rounds.events WHERE conversation LIKE '%-%'")
            .await;
    }

    /// Sends consultations of 20 messages, and returns the microseconds that archiving takes for each message.
    fn time_archiving(&mut self, convert_line: impl Fn(&str) -> String) -> f64 {
        let consultation_count = scale_count(500);
        for index in 0..consultation_count {
            let consultation = Consultation::new(index);
            let messages = (0..20).map(|_| {
                let line = &self.lines[fastrand::usize(..self.lines.len())];
                json!({"id": generate_uuid(), "body": convert_line(line)})
            });
            let send = consultation.build_send_messages(0, messages.collect());
            self.api.call(&consultation.build_open());
            self.api.call(&send);
        }
        self.run_sweep() * 1e3 / (20 * consultation_count) as f64
    }

    async fn measure_scope(&mut self, scope: &Scope, terms: &[String]) {
        let client = self.archive.execute_sql("SET jit = off").await;
        let (mut search_ms, mut baseline_ms, mut found_count, mut expected_count) =
            (Vec::new(), Vec::new(), 0, 0);
        for term in terms {
            // This also warms the caches, as the baseline's first run does.
            let expected = self.list_expected_ids(scope, term);
            let found = self.list_found_ids(scope, term);
            found_count += expected.iter().filter(|id| found.contains(id)).count();
            expected_count += expected.len();
            search_ms.push(
                self.api
                    .call(&scope.user.build_request("POST", "search", json!({"query": term})))
                    .ms,
            );

            let baseline = format!(
                "SELECT e.* FROM chat_rounds.events AS e
                JOIN chat_rounds.conversations AS c ON (c.tenant, c.id, c.incarnation) = (e.tenant, conversation, e.incarnation)
                WHERE e.tenant = 'default' AND {} AND body ILIKE '%{term}%' ORDER BY at DESC LIMIT 20",
                scope.sql_condition
            );
            client.batch_execute(&baseline).await.unwrap();
            let started_at = Instant::now();
            client.batch_execute(&baseline).await.unwrap();
            baseline_ms.push(started_at.elapsed().as_secs_f64() * 1e3);
        }
        let [search_p95, baseline_p95] =
            [&search_ms, &baseline_ms].map(|samples| quantile(samples, 0.95));
        let times =
            [median(&search_ms), search_p95, median(&baseline_ms), baseline_p95].map(format_number);
        let recall = format!("{} of {}", format_count(found_count), format_count(expected_count));
        let ratio = format!("{:.3}", search_p95 / baseline_p95);
        print_row(&[&scope.name, &times[0], &times[1], &times[2], &times[3], &ratio, &recall]);
    }

    fn list_expected_ids(&self, scope: &Scope, term: &str) -> Vec<Value> {
        let numbers = (0..20 * self.conversation_count)
            .rev()
            .filter(|number| (number / 20).is_multiple_of(scope.stride));
        let matches = numbers
            .filter(|number| is_match(&self.lines[number * LINE_STRIDE % self.lines.len()], term));
        matches.take(RECALL_DEPTH).map(|number| number.to_string().into()).collect()
    }

    /// Reads one page more than [`RECALL_DEPTH`], because a search also finds what the oracle misses,
    /// such as a word with an accent.
    fn list_found_ids(&mut self, scope: &Scope, term: &str) -> Vec<Value> {
        let (mut ids, mut next_page) = (Vec::new(), json!(""));
        while !next_page.is_null() && ids.len() <= RECALL_DEPTH {
            let request = json!({"query": term, "limit": 100, "page": next_page});
            let mut page =
                self.api.call(&scope.user.build_request("POST", "search", request)).json();
            ids.extend(
                page["results"]
                    .as_array()
                    .unwrap()
                    .iter()
                    .map(|result| result["event"]["id"].clone()),
            );
            next_page = page["next_page"].take();
        }
        ids
    }
}
