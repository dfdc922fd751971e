//! Sends to a user with one socket and with the maximum, through the harness and the functions.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use axum::{Router, body::Bytes};
use chat_rounds_tests::{Harness, MockServer, Redis, build_socket_request_context};
use serde_json::{Value, json};

use crate::api::{ApiClient, BenchUser, Consultation, generate_uuid};
use crate::lambda::Lambda;
use crate::metrics::read_peak_mib;
use crate::report::{format_number, median, print_row, print_table_header};
use crate::scale_count;
use crate::websocket::Subscriber;

const MAX_SOCKETS_PER_USER: usize = 16;
/// The doctor may send any number of consecutive messages.
const DOCTOR_TURN: usize = 1;

/// The Lambda functions, with a mock gateway that accepts every push immediately.
struct FunctionDeployment {
    api: ApiClient,
    socket: Lambda,
    page_count: Arc<AtomicUsize>,
    _gateway: MockServer,
}

pub async fn run() {
    let redis = Redis::plain().await;
    let (harness, mut deployment) =
        (Harness::start(&redis.env()).await, FunctionDeployment::start(&redis).await);
    print_table_header("A user's sockets, in ms", &["", "Harness", "Function"]);
    for socket_count in [1, MAX_SOCKETS_PER_USER] {
        let ms = [
            measure_harness_sends(&mut ApiClient::for_harness(&harness), socket_count),
            deployment.measure_sends(socket_count),
        ];
        let [harness, function] = ms.map(|ms| format_number(median(&ms)));
        print_row(&[&format!("A send to a user with {socket_count}"), &harness, &function]);
    }

    let mut ms = [Vec::new(), Vec::new(), Vec::new()];
    for _ in 0..scale_count(200) {
        let (user, id) = (BenchUser::regular(&generate_uuid()), generate_uuid());
        let [connect, first_frame] = deployment.connect(&user, &id);
        let disconnect = deployment.invoke_socket(&id, "DISCONNECT", json!({}));
        ms.iter_mut()
            .zip([connect, first_frame, disconnect])
            .for_each(|(samples, ms)| samples.push(ms));
    }
    for (name, ms) in ["Connect", "A client's first frame", "Disconnect"].iter().zip(ms) {
        print_row(&[name, "", &format_number(median(&ms))]);
    }
    let ApiClient::Functions(functions) = &deployment.api else { unreachable!() };
    let [send, socket] = [&functions["send"], &deployment.socket]
        .map(|lambda| format_number(read_peak_mib(&lambda.process)));
    println!("\nPeak memory after these: `send` {send} MiB, `socket` {socket} MiB.");
}

fn measure_harness_sends(api: &mut ApiClient, socket_count: usize) -> Vec<f64> {
    let consultation = api.seed_consultation(Consultation::new(0), 0);
    let mut sockets: Vec<_> =
        (0..socket_count).map(|_| Subscriber::for_user(&consultation.patient, api)).collect();
    let send = |_| {
        let ms = api.call(&consultation.build_send(DOCTOR_TURN)).ms;
        for socket in &mut sockets {
            let frame = socket.read_frame();
            assert_eq!(socket.parse_page(&frame)[0]["kind"], "message");
        }
        ms
    };
    (0..scale_count(500)).map(send).collect()
}

impl FunctionDeployment {
    async fn start(redis: &Redis) -> Self {
        let page_count = Arc::<AtomicUsize>::default();
        let counter = page_count.clone();
        let count_page = async move |frame: Bytes| {
            let is_page = frame.starts_with(br#"{"type":"page""#);
            counter.fetch_add(is_page.into(), Ordering::SeqCst);
        };
        let gateway = MockServer::start(Router::new().fallback(count_page)).await;
        let env = (redis.env().with("SOCKET_URL", gateway.url.replace("http", "ws") + "/live"))
            .with("AWS_REGION", "us-east-1")
            .with("AWS_ACCESS_KEY_ID", "dummy")
            .with("AWS_SECRET_ACCESS_KEY", "dummy");
        let (api, socket) = (ApiClient::for_functions(&env), Lambda::start_named("socket", &env));
        Self { api, socket, page_count, _gateway: gateway }
    }

    fn measure_sends(&mut self, socket_count: usize) -> Vec<f64> {
        let consultation = self.api.seed_consultation(Consultation::new(0), 0);
        for _ in 0..socket_count {
            self.connect(&consultation.patient, &generate_uuid());
        }
        self.page_count.store(0, Ordering::SeqCst);
        let ms: Vec<_> = (0..scale_count(500))
            .map(|_| self.api.call(&consultation.build_send(DOCTOR_TURN)).ms)
            .collect();
        assert_eq!(self.page_count.load(Ordering::SeqCst), ms.len() * socket_count);
        ms
    }

    /// Times the handshake and the first frame, which subscribes the socket.
    fn connect(&mut self, user: &BenchUser, id: &str) -> [f64; 2] {
        let body = self.api.call(&user.build_request("POST", "sockets", Value::Null)).json();
        let (_, ticket) = body["url"].as_str().unwrap().split_once("ticket=").unwrap();
        [
            self.invoke_socket(id, "CONNECT", json!({"queryStringParameters": {"ticket": ticket}})),
            self.invoke_socket(id, "MESSAGE", json!({"body": r#"{"after":""}"#})),
        ]
    }

    fn invoke_socket(&mut self, id: &str, event_type: &str, mut event: Value) -> f64 {
        event["requestContext"] = build_socket_request_context(event_type, id);
        let (ms, response) = self.socket.invoke(&event);
        assert_eq!(response["statusCode"], 200);
        ms
    }
}
