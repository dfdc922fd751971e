//! Push: the overhead of many idle sockets, the delivery throughput and the delivery latency.

use std::time::Instant;

use chat_rounds_tests::{Harness, Port, Process, Redis};
use serde_json::json;

use crate::api::{ApiClient, BenchUser, Consultation, MESSAGE_BYTES, generate_text, generate_uuid};
use crate::http::{HttpConnection, elapsed_ms};
use crate::metrics::{read_resident_kib, read_used_memory};
use crate::nchan::{Nchan, format_publish};
use crate::report::{
    format_count, format_number, median, print_comparison, print_row, print_table_header, quantile,
};
use crate::scale_count;
use crate::sends::{UUID_PLACEHOLDER, build_wrk_requests, run_wrk};
use crate::websocket::{Subscriber, buffer_frames};

/// The doctor may send any number of consecutive messages.
const DOCTOR_TURN: usize = 1;
const METRIC_NAMES: [&str; 3] =
    ["Messages delivered a second", "Server CPU per message, µs", "Redis CPU per message, µs"];

type Measurements = [f64; METRIC_NAMES.len()];

/// Alternates between two harnesses, so that both see the same noise. Only one has sockets.
pub async fn measure_idle_overhead() {
    let redis_servers = [Redis::plain().await, Redis::plain().await];
    let (busy, idle) = (
        Harness::start(&redis_servers[0].env()).await,
        Harness::start(&redis_servers[1].env()).await,
    );
    let mut apis = [ApiClient::for_harness(&busy), ApiClient::for_harness(&idle)];
    let consultation = apis[0].seed_consultation(Consultation::new(0), 0);
    apis[1].call(&consultation.build_open());

    let (kib, bytes) =
        (read_resident_kib(&busy.process), read_used_memory(&redis_servers[0]).await);
    let users: Vec<_> =
        (0..scale_count(10_000)).map(|_| BenchUser::regular(&generate_uuid())).collect();
    let mut sockets: Vec<_> =
        users.iter().map(|user| Subscriber::for_user(user, &mut apis[0])).collect();
    let bytes = read_used_memory(&redis_servers[0]).await - bytes;

    let mut ms = [Vec::new(), Vec::new()];
    for _ in 0..scale_count(100) {
        for (api, ms) in apis.iter_mut().zip(&mut ms) {
            ms.extend((0..50).map(|turn| api.call(&consultation.build_send(turn)).ms));
        }
    }
    let (sender, mut delivered_count) = (BenchUser::direct_sender("doctor"), 0);
    for (user, socket) in users.iter().zip(&mut sockets) {
        apis[0].call(&sender.build_direct_send(user));
        let frame = socket.read_frame();
        delivered_count += usize::from(socket.parse_page(&frame)[0]["to"] == user.id.as_str());
    }
    assert_eq!(delivered_count, users.len(), "some sockets received another user's message");
    let kib = read_resident_kib(&busy.process) - kib;

    let title = format!("Beside {} sockets in one harness", format_count(users.len()));
    print_table_header(&title, &["", "With them", "Without", "Ratio"]);
    print_comparison("A send, median, ms", median(&ms[0]), median(&ms[1]));
    print_comparison("A send, 99th percentile, ms", quantile(&ms[0], 0.99), quantile(&ms[1], 0.99));
    let format_per_socket = |total: f64| format_number(total / users.len() as f64);
    print_row(&["Sockets that then got their message", &format_count(delivered_count), "", ""]);
    print_row(&["Memory of the harness for each, KiB", &format_per_socket(kib), "", ""]);
    print_row(&["Redis bytes for each new user with a socket", &format_per_socket(bytes), "", ""]);
}

/// 50 doctors send to 1,000 patients, each with one socket.
pub async fn measure_throughput() {
    let consultations: Vec<_> = (0..scale_count(1000)).map(Consultation::new).collect();
    let mut runs = [Vec::new(), Vec::new(), Vec::new()];
    for _ in 0..scale_count(5) {
        runs[0].push(measure_harness(&consultations, false).await);
        runs[1].push(measure_nchan(&consultations).await);
        runs[2].push(measure_harness(&consultations, true).await);
    }
    let [ours, theirs, with_sender_sockets] = runs.map(|runs: Vec<Measurements>| -> Measurements {
        std::array::from_fn(|index| median(&runs.iter().map(|run| run[index]).collect::<Vec<_>>()))
    });
    let title = format!("Sends pushed to {} subscribers", format_count(consultations.len()));
    print_table_header(&title, &["", "chat-rounds", "Nchan", "Ratio"]);
    for (index, label) in METRIC_NAMES.iter().enumerate() {
        print_comparison(label, ours[index], theirs[index]);
    }
    print_row(&[
        "Delivered a second, also to a socket of the sender's",
        &format_number(with_sender_sockets[0]),
        "",
        "",
    ]);
}

async fn measure_harness(consultations: &[Consultation], senders_subscribe: bool) -> Measurements {
    let redis = Redis::plain().await;
    let harness = Harness::start(&redis.env()).await;
    let mut api = ApiClient::for_harness(&harness);
    for consultation in consultations {
        api.call(&consultation.build_open());
    }
    let senders =
        consultations.iter().take(if senders_subscribe { crate::api::DOCTOR_COUNT } else { 0 });
    let users = consultations
        .iter()
        .map(|consultation| &consultation.patient)
        .chain(senders.map(|consultation| &consultation.doctor));
    let mut sockets: Vec<_> = users.map(|user| Subscriber::for_user(user, &mut api)).collect();

    let messages = json!([{"id": UUID_PLACEHOLDER, "body": generate_text(MESSAGE_BYTES)}]);
    let requests = build_wrk_requests(consultations, |consultation, _| {
        consultation.build_send_messages(DOCTOR_TURN, messages.clone()).to_http()
    });
    let run =
        PushRun::execute(&requests, &harness.process, &harness.port, &redis, &mut sockets).await;
    let count_messages = |socket: &mut Subscriber| -> usize {
        socket.take_frames().iter().map(|frame| socket.parse_page(frame).len()).sum()
    };
    run.to_measurements(sockets[..consultations.len()].iter_mut().map(count_messages).sum())
}

async fn measure_nchan(consultations: &[Consultation]) -> Measurements {
    let redis = Redis::plain().await;
    let nchan = Nchan::start(&redis, true).await;
    let mut sockets: Vec<_> = consultations
        .iter()
        .map(|consultation| subscribe_to_nchan(&nchan, &consultation.patient))
        .collect();
    let requests = build_wrk_requests(consultations, |consultation, _| {
        format_publish(&consultation.patient, UUID_PLACEHOLDER)
    });
    let run = PushRun::execute(&requests, &nchan.process, &nchan.port, &redis, &mut sockets).await;
    run.to_measurements(sockets.iter_mut().map(|socket| socket.take_frames().len()).sum())
}

/// Nchan subscribes in Redis shortly after the handshake, so this waits for a probe message.
pub fn subscribe_to_nchan(nchan: &Nchan, user: &BenchUser) -> Subscriber {
    let mut subscriber = Subscriber::open(&nchan.port.address(), &format!("/inbox/{}", user.id));
    let mut publisher = HttpConnection::connect(&nchan.port.address());
    publisher.write(&format_publish(user, ""));
    publisher.read_success();
    subscriber.read_frame();
    subscriber
}

/// The results of one wrk run with subscribers connected.
struct PushRun {
    send_count: usize,
    seconds: f64,
    server_us: f64,
    redis_us: f64,
}

impl PushRun {
    async fn execute(
        requests: &str,
        server: &Process,
        port: &Port,
        redis: &Redis,
        sockets: &mut Vec<Subscriber>,
    ) -> Self {
        let mut subscribers = std::mem::take(sockets);
        let reader_thread =
            std::thread::spawn(move || (buffer_frames(&mut subscribers), subscribers));
        let (send_count, [_, _, server_us, redis_us, ..]) =
            run_wrk(requests, server, port, redis, 0.0).await;
        let seconds;
        (seconds, *sockets) = reader_thread.join().unwrap();
        Self { send_count, seconds, server_us, redis_us }
    }

    fn to_measurements(&self, delivered_count: usize) -> Measurements {
        assert!(
            delivered_count >= self.send_count,
            "{delivered_count} of {} messages arrived",
            self.send_count
        );
        [delivered_count as f64 / self.seconds, self.server_us, self.redis_us]
    }
}

pub async fn measure_latency() {
    let redis_servers = [Redis::plain().await, Redis::plain().await];
    let (harness, nchan) = (
        Harness::start(&redis_servers[0].env()).await,
        Nchan::start(&redis_servers[1], true).await,
    );
    let mut api = ApiClient::for_harness(&harness);
    let consultation = api.seed_consultation(Consultation::new(0), 0);
    let patient = &consultation.patient;
    let (mut ours, mut theirs) =
        (Subscriber::for_user(patient, &mut api), subscribe_to_nchan(&nchan, patient));
    let mut writers =
        [&harness.port, &nchan.port].map(|port| HttpConnection::connect(&port.address()));

    let mut ms = [Vec::new(), Vec::new()];
    for _ in 0..scale_count(5000) {
        let (latency_ms, frame) = send_to_socket(
            &mut writers[0],
            &consultation.build_send(DOCTOR_TURN).to_http(),
            &mut ours,
        );
        assert_eq!(ours.parse_page(&frame)[0]["kind"], "message");
        ms[0].push(latency_ms);

        let id = generate_uuid();
        let (latency_ms, frame) =
            send_to_socket(&mut writers[1], &format_publish(patient, &id), &mut theirs);
        assert!(frame.starts_with(id.as_bytes()));
        ms[1].push(latency_ms);
    }
    print_table_header("From a send to its frame", &["", "chat-rounds", "Nchan", "Ratio"]);
    print_comparison("Median, µs", median(&ms[0]) * 1e3, median(&ms[1]) * 1e3);
    print_comparison(
        "99th percentile, µs",
        quantile(&ms[0], 0.99) * 1e3,
        quantile(&ms[1], 0.99) * 1e3,
    );
}

fn send_to_socket(
    writer: &mut HttpConnection,
    send: &str,
    reader: &mut Subscriber,
) -> (f64, Vec<u8>) {
    let (started_at, frame) = (writer.write(send), reader.read_frame());
    let latency_ms = elapsed_ms(started_at, Instant::now());
    writer.read_success();
    (latency_ms, frame)
}
