//! Long polls: the effect of many waiting polls on sends, and the delivery latency.

use std::time::{Duration, Instant};

use chat_rounds_tests::{Harness, Redis};
use serde_json::Value;

use crate::api::{ApiClient, BenchUser, Consultation, generate_uuid};
use crate::http::{HttpConnection, HttpMessage, elapsed_ms};
use crate::metrics::read_peak_mib;
use crate::nchan::{Nchan, format_long_poll, format_publish};
use crate::report::{
    format_count, format_number, median, print_comparison, print_row, print_table_header, quantile,
};
use crate::scale_count;

/// Alternates between two harnesses, so that both see the same noise. Only one has waiting polls.
pub async fn measure_waiting_overhead() {
    let redis_servers = [Redis::plain().await, Redis::plain().await];
    let (busy, idle) = (
        Harness::start(&redis_servers[0].env()).await,
        Harness::start(&redis_servers[1].env()).await,
    );
    let mut apis = [ApiClient::for_harness(&busy), ApiClient::for_harness(&idle)];
    let consultation = Consultation::new(0);
    for api in &mut apis {
        api.call(&consultation.build_open());
    }
    let users: Vec<_> =
        (0..scale_count(2000)).map(|_| BenchUser::regular(&generate_uuid())).collect();
    let start_poll = |user: &BenchUser| {
        let mut connection = HttpConnection::connect(&busy.port.address());
        connection.write(&user.build_get("inbox?wait=25").to_http());
        connection
    };
    let mut polls: Vec<_> = users.iter().map(start_poll).collect();
    redis_servers[0].wait_for_blocked_clients(polls.len()).await;

    let mut ms = [Vec::new(), Vec::new()];
    for _ in 0..scale_count(100) {
        for (api, ms) in apis.iter_mut().zip(&mut ms) {
            ms.extend((0..50).map(|turn| api.call(&consultation.build_send(turn)).ms));
        }
    }
    let (sender, mut delivered_count) = (BenchUser::direct_sender("doctor"), 0);
    for (user, poll) in users.iter().zip(&mut polls) {
        apis[0].call(&sender.build_direct_send(user));
        delivered_count +=
            usize::from(parse_page(&poll.read_success())["events"][0]["to"] == user.id.as_str());
    }
    assert_eq!(delivered_count, users.len(), "some polls ended without their message");

    let title = format!("Beside {} waiting polls in one harness", format_count(users.len()));
    print_table_header(&title, &["", "With them", "Without", "Ratio"]);
    print_comparison("A send, median, ms", median(&ms[0]), median(&ms[1]));
    print_comparison("A send, 99th percentile, ms", quantile(&ms[0], 0.99), quantile(&ms[1], 0.99));
    let [busy, idle] = [busy, idle].map(|harness| format_number(read_peak_mib(&harness.process)));
    print_row(&["Peak memory of the harness, MiB", &busy, &idle, ""]);
    print_row(&["Polls that then got their message", &format_count(delivered_count), "", ""]);
}

pub async fn measure_latency() {
    let redis_servers = [Redis::plain().await, Redis::plain().await];
    let (harness, nchan) = (
        Harness::start(&redis_servers[0].env()).await,
        Nchan::start(&redis_servers[1], true).await,
    );
    let mut api = ApiClient::for_harness(&harness);
    let consultation = api.seed_consultation(Consultation::new(0), 0);
    let doctor = &consultation.doctor;
    let mut cursor = api.call(&doctor.build_get("inbox")).json()["cursor"].take();
    let mut previous = None;
    let [mut ours, mut theirs] = [&harness.port, &nchan.port]
        .map(|port| [(); 2].map(|()| HttpConnection::connect(&port.address())));

    let mut ms = [Vec::new(), Vec::new()];
    for _ in 0..scale_count(1000) {
        let poll = doctor.build_get(&format!("inbox?wait=25&after={}", cursor.as_str().unwrap()));
        let (started_at, response) =
            send_to_poll(&mut ours, &poll.to_http(), &consultation.build_send(0).to_http());
        let mut page = parse_page(&response);
        assert_eq!(page["events"][0]["kind"], "message");
        cursor = page["cursor"].take();
        ms[0].push(elapsed_ms(started_at, response.received_at));

        let (poll, id) = (format_long_poll(doctor, previous.as_ref()), generate_uuid());
        let (started_at, response) = send_to_poll(&mut theirs, &poll, &format_publish(doctor, &id));
        assert!(response.text().starts_with(&id));
        ms[1].push(elapsed_ms(started_at, response.received_at));
        previous = Some(response);
    }
    print_table_header(
        "From a send to a waiting poll's response",
        &["", "chat-rounds", "Nchan", "Ratio"],
    );
    print_comparison("Median, ms", median(&ms[0]), median(&ms[1]));
    print_comparison("99th percentile, ms", quantile(&ms[0], 0.99), quantile(&ms[1], 0.99));
}

/// Returns the start time of the send and the poll's response.
fn send_to_poll(
    [reader, writer]: &mut [HttpConnection; 2],
    poll: &str,
    send: &str,
) -> (Instant, HttpMessage) {
    reader.write(poll);
    // Lets the poll start blocking.
    std::thread::sleep(Duration::from_millis(3));
    let (started_at, response) = (writer.write(send), reader.read_success());
    writer.read_success();
    (started_at, response)
}

fn parse_page(response: &HttpMessage) -> Value {
    serde_json::from_slice(&response.body).unwrap()
}
