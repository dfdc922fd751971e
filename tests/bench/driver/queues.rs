//! Tenant-wide lists, reassignments and corrections, in a small tenant and in a very large one.

use serde_json::json;

use crate::api::{
    ApiClient, ApiRequest, BenchUser, Consultation, MESSAGE_BYTES, generate_text, generate_uuid,
};
use crate::report::format_count;
use crate::routes::{RouteBenchmark, seed_new_consultation};
use crate::scale_count;

const QUEUE: &str = "general";
const PAGE_SIZE: usize = 50;

pub async fn run() {
    let mut benchmark = RouteBenchmark::start("Queues, reassignments and corrections, in ms").await;
    measure_lists(&mut benchmark).await;
    measure_reassignments(&mut benchmark).await;
    measure_corrections(&mut benchmark).await;
}

/// Every consultation waits in the queue, and so is in all three lists.
async fn measure_lists(benchmark: &mut RouteBenchmark) {
    let mut open_count = 0;
    for total in [100, scale_count(100_000)] {
        while open_count < total {
            seed_queued_consultation(&mut benchmark.apis[0]);
            open_count += 1;
        }
        for (name, filter) in [
            ("The tenant's list", "all=true"),
            ("Waiting on the responder", "waiting_on=responder"),
            ("A queue", &format!("queue={QUEUE}")),
        ] {
            let name = format!("{name}, {PAGE_SIZE} of {}", format_count(open_count));
            let path = format!("conversations?{filter}&limit={PAGE_SIZE}");
            benchmark.measure_page(&name, &BenchUser::admin(), &path, PAGE_SIZE).await;
        }
        measure_workstation(benchmark, open_count).await;
    }
    let claim =
        |api: &mut ApiClient| build_assign(&seed_queued_consultation(api), None, "doctor-0");
    benchmark
        .measure(&format!("Assign from a queue of {}", format_count(open_count)), 200, claim)
        .await;
}

/// Each claim replaces the consultation that it takes, so the queue has at least `open_count`.
async fn measure_workstation(benchmark: &mut RouteBenchmark, open_count: usize) {
    let doctor = BenchUser::regular(&generate_uuid()).with_queue(QUEUE);
    let claim = |api: &mut ApiClient| {
        seed_queued_consultation(api);
        doctor.build_request(
            "POST",
            &format!("queues/{QUEUE}/claim"),
            json!({"id": generate_uuid()}),
        )
    };
    let size = format_count(open_count);
    benchmark.measure(&format!("Claim from a queue of {size}"), 200, claim).await;
    benchmark
        .measure(&format!("Queue counts, of {size}"), 200, |_| doctor.build_get("queues"))
        .await;

    let name = format!("A doctor's waiting list, {PAGE_SIZE} among {size}");
    let path = format!("conversations?waiting_on=responder&limit={PAGE_SIZE}");
    benchmark.measure_page(&name, &doctor, &path, PAGE_SIZE.min(2 * scale_count(200))).await;
}

async fn measure_reassignments(benchmark: &mut RouteBenchmark) {
    for messages in [20, scale_count(100_000)] {
        let consultation = seed_new_consultation(&mut benchmark.apis[0], messages);
        let mut doctors = [consultation.doctor.id.as_str(), "colleague"];
        let swap_responder = |_: &mut ApiClient| {
            doctors.reverse();
            build_assign(&consultation, Some(doctors[1]), doctors[0])
        };
        // 20 samples for each of the two clients stay within a conversation's assignment limit.
        benchmark
            .measure(&format!("Reassign {} messages", format_count(messages)), 20, swap_responder)
            .await;
    }
}

async fn measure_corrections(benchmark: &mut RouteBenchmark) {
    let consultation = seed_new_consultation(&mut benchmark.apis[0], 20);
    let send_answer = |api: &mut ApiClient| {
        api.call(&consultation.build_send(1)).json()["messages"][0]["seq"].take()
    };
    let retract = |api: &mut ApiClient| {
        consultation.doctor.build_request(
            "POST",
            &consultation.path("/retract"),
            json!({"seq": send_answer(api)}),
        )
    };
    benchmark.measure("Retract", 200, retract).await;
    benchmark
        .measure("Correct a message", 200, |api| {
            consultation.build_send_messages(
                1,
                json!([{"id": generate_uuid(), "body": generate_text(MESSAGE_BYTES), "replaces": send_answer(api)}]),
            )
        })
        .await;
    let void = |api: &mut ApiClient| {
        let consultation = seed_new_consultation(api, 1);
        api.call(&consultation.build_send(1));
        let body = json!({"seq": 3, "void_round": true});
        consultation.doctor.build_request("POST", &consultation.path("/retract"), body)
    };
    benchmark.measure("Void a round", 200, void).await;
    let write_note = |_: &mut ApiClient| {
        let note = json!({"id": generate_uuid(), "body": generate_text(MESSAGE_BYTES)});
        consultation.doctor.build_request("POST", &consultation.path("/notes"), note)
    };
    benchmark.measure("Note", 200, write_note).await;
    benchmark
        .measure("Notice", 200, |_| {
            let notice = json!({"id": generate_uuid(), "author": "triage-bot", "body": generate_text(MESSAGE_BYTES)});
            BenchUser::admin().build_request("POST", &consultation.path("/notices"), notice)
        })
        .await;
}

/// Opens a queued consultation with no responder, and sends a question.
fn seed_queued_consultation(api: &mut ApiClient) -> Consultation {
    let consultation = Consultation::new(0);
    let terms = json!({"asker": consultation.patient.id, "queue": QUEUE});
    api.call(&BenchUser::admin().build_request("PUT", &consultation.path(""), terms));
    let messages = json!([{"id": generate_uuid(), "body": generate_text(MESSAGE_BYTES)}]);
    let question = json!({"conversation": consultation.id, "messages": messages});
    api.call(&consultation.patient.build_request("POST", "messages", question));
    consultation
}

fn build_assign(
    consultation: &Consultation,
    replaces: Option<&str>,
    responder: &str,
) -> ApiRequest {
    let assignment = json!({"id": generate_uuid(), "responder": responder, "replaces": replaces});
    BenchUser::admin().build_request("POST", &consultation.path("/assign"), assignment)
}
