//! The instructions that Redis executes per message. The count does not depend on machine load or
//! on the product's build profile.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use chat_rounds_tests::{Harness, Redis};
use tempfile::TempDir;

use crate::api::{ApiClient, BenchUser, Consultation, generate_uuid};
use crate::http::HttpConnection;
use crate::nchan::{Nchan, format_publish};
use crate::report::{format_count, print_comparison, print_table_header};
use crate::scale_count;
use crate::sockets::subscribe_to_nchan;
use crate::websocket::Subscriber;

/// Instructions for a patient's message, and for the doctor's answer.
type Counts = [f64; 2];

/// How many of a consultation's participants have a socket, starting with the patient.
type SubscriberCount = usize;
const NO_SUBSCRIBERS: SubscriberCount = 0;
const PATIENT_SUBSCRIBES: SubscriberCount = 1;
const BOTH_SUBSCRIBE: SubscriberCount = 2;

pub async fn run() {
    let consultations: Vec<_> = (0..scale_count(1000)).map(Consultation::new).collect();
    let title =
        format!("Redis's instructions, in {} consultations", format_count(consultations.len()));
    print_table_header(&title, &["", "chat-rounds", "Nchan", "Ratio"]);
    for (label, subscriber_count) in
        [("A send", NO_SUBSCRIBERS), ("A message delivered over a socket", BOTH_SUBSCRIBE)]
    {
        let (ours, theirs) = measure_both(&consultations, subscriber_count).await;
        print_comparison(label, (ours[0] + ours[1]) / 2.0, (theirs[0] + theirs[1]) / 2.0);
        print_comparison("… from the patient", ours[0], theirs[0]);
        print_comparison("… from the doctor, spending a round", ours[1], theirs[1]);
    }
    let (ours, theirs) = measure_both(&consultations, PATIENT_SUBSCRIBES).await;
    print_comparison("… from a doctor who has no socket", ours[1], theirs[1]);
}

async fn measure_both(
    consultations: &[Consultation],
    subscriber_count: SubscriberCount,
) -> (Counts, Counts) {
    (
        measure_harness(consultations, subscriber_count).await,
        measure_nchan(consultations, subscriber_count).await,
    )
}

/// Unlike Nchan, the product also pushes a message to its sender.
async fn measure_harness(
    consultations: &[Consultation],
    subscriber_count: SubscriberCount,
) -> Counts {
    let mut counter = InstructionCounter::start().await;
    let harness = Harness::start(&counter.redis.env()).await;
    let mut api = ApiClient::for_harness(&harness);
    for consultation in consultations {
        api.call(&consultation.build_open());
    }
    let mut sockets =
        open_sockets(consultations, subscriber_count, |user| Subscriber::for_user(user, &mut api));
    let send = |consultation: &Consultation, turn| {
        api.call(&consultation.build_send(turn));
        for participant in [&consultation.patient, &consultation.doctor] {
            if let Some(socket) = sockets.get_mut(&participant.id) {
                let frame = socket.read_frame();
                assert_eq!(socket.parse_page(&frame)[0]["conversation"], consultation.id);
            }
        }
    };
    counter.count_per_message(consultations, send).await
}

async fn measure_nchan(
    consultations: &[Consultation],
    subscriber_count: SubscriberCount,
) -> Counts {
    let mut counter = InstructionCounter::start().await;
    let nchan = Nchan::start(&counter.redis, true).await;
    let mut sockets =
        open_sockets(consultations, subscriber_count, |user| subscribe_to_nchan(&nchan, user));
    let mut publisher = HttpConnection::connect(&nchan.port.address());
    let send = |consultation: &Consultation, turn| {
        let (recipient, id) = (consultation.get_participants(turn).1, generate_uuid());
        publisher.write(&format_publish(recipient, &id));
        publisher.read_success();
        if let Some(socket) = sockets.get_mut(&recipient.id) {
            assert!(socket.read_frame().starts_with(id.as_bytes()));
        }
    };
    counter.count_per_message(consultations, send).await
}

/// Opens one socket for each subscribing user, keyed by user id.
fn open_sockets(
    consultations: &[Consultation],
    subscriber_count: SubscriberCount,
    mut connect: impl FnMut(&BenchUser) -> Subscriber,
) -> HashMap<String, Subscriber> {
    let mut sockets = HashMap::new();
    for user in consultations.iter().flat_map(|consultation| {
        [&consultation.patient, &consultation.doctor].into_iter().take(subscriber_count)
    }) {
        sockets.entry(user.id.clone()).or_insert_with(|| connect(user));
    }
    sockets
}

/// A Redis under callgrind, which dumps and resets its instruction count at each `LASTSAVE`.
/// Neither the product nor Nchan uses that command.
struct InstructionCounter {
    redis: Redis,
    dump_directory: TempDir,
    dump_count: usize,
}

impl InstructionCounter {
    async fn start() -> Self {
        let dump_directory = tempfile::tempdir().unwrap();
        let file = format!("--callgrind-out-file={}/dump", dump_directory.path().display());
        let callgrind = ["valgrind", "--tool=callgrind", "--dump-before=lastsaveCommand", &file];
        Self {
            redis: Redis::with_launcher(&callgrind, "hz 1").await,
            dump_directory,
            dump_count: 0,
        }
    }

    /// Measures the second round, because the first creates keys and loads scripts. Subtracts the
    /// idle cost of Redis's timers and of the harness's sweep.
    async fn count_per_message(
        &mut self,
        consultations: &[Consultation],
        mut send: impl FnMut(&Consultation, usize),
    ) -> Counts {
        let mut send_in_all =
            |turn| consultations.iter().for_each(|consultation| send(consultation, turn));
        (0..2).for_each(&mut send_in_all);
        let busy = [
            self.count_during(|| send_in_all(2)).await,
            self.count_during(|| send_in_all(3)).await,
        ];
        let (idle, idle_seconds) =
            self.count_during(|| std::thread::sleep(Duration::from_secs(3))).await;
        busy.map(|(total, seconds)| {
            (total - idle * seconds / idle_seconds) / consultations.len() as f64
        })
    }

    /// Returns the instructions executed and the seconds elapsed during `work`.
    async fn count_during(&mut self, work: impl FnOnce()) -> (f64, f64) {
        self.read_dump().await;
        let started_at = Instant::now();
        work();
        let seconds = started_at.elapsed().as_secs_f64();
        (self.read_dump().await, seconds)
    }

    async fn read_dump(&mut self) -> f64 {
        self.redis.run_command::<()>("LASTSAVE").await;
        self.dump_count += 1;
        let file = self.dump_directory.path().join(format!("dump.{}", self.dump_count));
        let dump = std::fs::read_to_string(file).expect("callgrind needs Redis's symbols");
        dump.lines().find_map(|line| line.strip_prefix("totals: ")).unwrap().parse().unwrap()
    }
}
