//! The Redis memory and CPU that short conversations use, and the capacity that follows from them.

use std::collections::HashMap;

use chat_rounds_tests::{Harness, Redis};
use serde_json::{Value, json};

use crate::api::{ApiClient, BenchUser, Consultation, DOCTOR_COUNT, generate_uuid};
use crate::http::HttpConnection;
use crate::metrics::{read_cpu_us, read_used_memory};
use crate::nchan::{Nchan, format_publish};
use crate::report::{format_number, print_comparison, print_row, print_table_header};
use crate::scale_count;

/// Inbox cursors by user id.
type Cursors = HashMap<String, String>;

pub async fn run() {
    print_table_header("Redis bytes per message", &["", "chat-rounds", "Nchan", "Ratio"]);
    for message_count in [5, 20] {
        let (bytes, _) = measure_redis_cost(|api, consultation, _| {
            api.call(&consultation.build_open());
            for turn in 0..message_count {
                api.call(&consultation.build_send(turn));
            }
        })
        .await;
        let [ours, theirs] = [bytes, measure_nchan_bytes(message_count).await]
            .map(|total| total / message_count as f64);
        print_comparison(&format!("Conversations of {message_count} messages"), ours, theirs);
    }
    let (bytes, _) = measure_redis_cost(|api, Consultation { patient, doctor, .. }, _| {
        api.call(&BenchUser::direct_sender(&doctor.id).build_direct_send(patient));
    })
    .await;
    print_comparison("One direct message to a new user", bytes, measure_nchan_bytes(1).await);

    let (bytes, redis_us) = measure_redis_cost(run_consultation).await;
    print_table_header("Capacity, in whole consultations of six rounds", &["", "chat-rounds"]);
    print_row(&["Redis bytes for one", &format_number(bytes)]);
    print_row(&["Consultations in one GiB", &format_number(f64::from(1 << 30) / bytes)]);
    print_row(&["Redis CPU for one, ms", &format_number(redis_us / 1e3)]);
    print_row(&[
        "Consultations a second that fill one shard's core",
        &format_number(1e6 / redis_us),
    ]);
}

/// Opens the consultation, sends twelve messages, and closes it. Both participants poll after each
/// message, and the recipient marks it as read.
fn run_consultation(api: &mut ApiClient, consultation: &Consultation, cursors: &mut Cursors) {
    api.call(&consultation.build_open());
    for turn in 0..12 {
        let seq = api.call(&consultation.build_send(turn)).json()["messages"][0]["seq"].take();
        let (sender, recipient) = consultation.get_participants(turn);
        for user in [sender, recipient] {
            let cursor = cursors.entry(user.id.clone()).or_default();
            let page = api.call(&user.build_get(&format!("inbox?after={cursor}"))).json();
            *cursor = page["cursor"].as_str().unwrap().into();
        }
        api.call(&recipient.build_request(
            "POST",
            &consultation.path("/read"),
            json!({"up_to": seq}),
        ));
    }
    api.call(&consultation.doctor.build_request("POST", &consultation.path("/close"), Value::Null));
}

/// Returns the mean Redis bytes and CPU microseconds of one call of `workload`.
async fn measure_redis_cost(
    workload: impl Fn(&mut ApiClient, &Consultation, &mut Cursors) + Sync,
) -> (f64, f64) {
    let redis = Redis::plain().await;
    let harness = Harness::start(&redis.env()).await;
    // A warm-up call loads the scripts.
    workload(&mut ApiClient::for_harness(&harness), &Consultation::new(0), &mut Cursors::new());
    let (bytes, us) = (read_used_memory(&redis).await, read_cpu_us(redis.process.id()));
    let conversation_count = scale_count(1000);
    // One client per doctor. With a single client, every request would cost Redis a wake-up.
    let run_client = |doctor| {
        let (mut api, mut cursors) = (ApiClient::for_harness(&harness), Cursors::new());
        for index in (doctor..conversation_count).step_by(DOCTOR_COUNT) {
            workload(&mut api, &Consultation::new(index), &mut cursors);
        }
    };
    std::thread::scope(|scope| {
        for doctor in 0..DOCTOR_COUNT {
            scope.spawn(move || run_client(doctor));
        }
    });
    let (bytes, us) =
        (read_used_memory(&redis).await - bytes, read_cpu_us(redis.process.id()) - us);
    (bytes / conversation_count as f64, us / conversation_count as f64)
}

async fn measure_nchan_bytes(message_count: usize) -> f64 {
    let redis = Redis::plain().await;
    let nchan = Nchan::start(&redis, true).await;
    let mut connection = HttpConnection::connect(&nchan.port.address());
    let (initial_bytes, conversation_count) = (read_used_memory(&redis).await, scale_count(1000));
    for consultation in (0..conversation_count).map(Consultation::new) {
        for turn in 0..message_count {
            // The doctor begins, so that a single message goes to a new user.
            connection.write(&format_publish(
                consultation.get_participants(turn + 1).1,
                &generate_uuid(),
            ));
            connection.read_success();
        }
    }
    (read_used_memory(&redis).await - initial_bytes) / conversation_count as f64
}
