//! Builds API requests, and sends them to the harness or to the Lambda functions.

use std::assert_matches;
use std::collections::BTreeMap;
use std::time::Instant;

use axum::http::Request;
use chat_rounds_tests::{
    Env, GatewayOptions, Harness, build_http_event, find_function, sign_token,
};
use serde_json::{Value, json};

use crate::http::{self, HttpConnection, elapsed_ms};
use crate::lambda::Lambda;

pub const MESSAGE_BYTES: usize = 200;
pub const DOCTOR_COUNT: usize = 50;

pub fn generate_uuid() -> String {
    let hex = format!("{:032x}", fastrand::u128(..));
    [&hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..]].join("-")
}

pub fn generate_text(bytes: usize) -> String {
    let sentence = "The cough began on Monday and is worse at night. ";
    sentence.repeat(bytes / sentence.len() + 1)[..bytes].into()
}

#[derive(Clone)]
pub struct BenchUser {
    pub id: String,
    pub claims: Value,
    token: String,
}

impl BenchUser {
    pub fn new(id: &str, tenant: &str, scope: &str) -> Self {
        let exp = jiff::Timestamp::now().as_second() + 3600;
        let claims = json!({"sub": id, "tenant": tenant, "scope": scope, "exp": exp});
        Self { id: id.into(), token: sign_token(&claims), claims }
    }

    pub fn regular(id: &str) -> Self {
        Self::new(id, "default", "")
    }

    pub fn admin() -> Self {
        Self::new("backend", "default", "chat-rounds/admin")
    }

    /// A user with the scope for direct messages.
    pub fn direct_sender(id: &str) -> Self {
        Self::new(id, "default", "chat-rounds/direct")
    }

    /// Returns this user with a token that may claim from `queue`.
    pub fn with_queue(mut self, queue: &str) -> Self {
        self.claims["queues"] = json!([queue]);
        Self { token: sign_token(&self.claims), ..self }
    }

    pub fn build_request(&self, method: &'static str, path: &str, body: Value) -> ApiRequest {
        let body = if body.is_null() { String::new() } else { body.to_string() };
        ApiRequest { method, path: format!("/v1/{path}"), token: self.token.clone(), body }
    }

    pub fn build_get(&self, path: &str) -> ApiRequest {
        self.build_request("GET", path, Value::Null)
    }

    /// Builds a direct message of [`MESSAGE_BYTES`].
    pub fn build_direct_send(&self, to: &Self) -> ApiRequest {
        let messages = [json!({"id": generate_uuid(), "body": generate_text(MESSAGE_BYTES)})];
        self.build_request("POST", "messages", json!({"to": to.id, "messages": messages}))
    }
}

#[derive(Clone)]
pub struct Consultation {
    pub id: String,
    pub patient: BenchUser,
    pub doctor: BenchUser,
}

impl Consultation {
    /// Creates a consultation between a new patient and the doctor that `index` selects.
    pub fn new(index: usize) -> Self {
        Self::with_doctor(&BenchUser::regular(&format!("doctor-{}", index % DOCTOR_COUNT)))
    }

    pub fn with_doctor(doctor: &BenchUser) -> Self {
        Self {
            id: generate_uuid(),
            patient: BenchUser::regular(&generate_uuid()),
            doctor: doctor.clone(),
        }
    }

    pub fn path(&self, suffix: &str) -> String {
        format!("conversations/{}{suffix}", self.id)
    }

    pub fn build_open(&self) -> ApiRequest {
        self.build_open_as(&BenchUser::admin())
    }

    pub fn build_open_as(&self, admin: &BenchUser) -> ApiRequest {
        let participants = json!({"asker": self.patient.id, "responder": self.doctor.id});
        admin.build_request("PUT", &self.path(""), participants)
    }

    /// Returns the sender and the recipient. The patient sends on even turns, so each odd turn
    /// spends a round.
    pub fn get_participants(&self, turn: usize) -> (&BenchUser, &BenchUser) {
        let participants = [&self.patient, &self.doctor];
        (participants[turn % 2], participants[1 - turn % 2])
    }

    pub fn build_send(&self, turn: usize) -> ApiRequest {
        self.build_batch(turn, 1, MESSAGE_BYTES)
    }

    pub fn build_batch(&self, turn: usize, count: usize, bytes: usize) -> ApiRequest {
        self.build_send_messages(
            turn,
            (0..count)
                .map(|_| json!({"id": generate_uuid(), "body": generate_text(bytes)}))
                .collect(),
        )
    }

    pub fn build_send_messages(&self, turn: usize, messages: Value) -> ApiRequest {
        let (from, to) = self.get_participants(turn);
        let body = json!({"to": to.id, "conversation": self.id, "messages": messages});
        from.build_request("POST", "messages", body)
    }
}

pub struct ApiRequest {
    pub method: &'static str,
    pub path: String,
    pub token: String,
    pub body: String,
}

impl ApiRequest {
    pub fn to_http(&self) -> String {
        let headers = format!("Authorization: Bearer {}\r\n", self.token);
        http::format_request(self.method, &self.path, &headers, &self.body)
    }

    /// Converts to an API Gateway event, with the JWT authorizer's claims if `authorizer` is true.
    pub fn to_event(&self, authorizer: bool) -> Value {
        let request = Request::builder().method(self.method).uri(&self.path);
        let request = request.header("authorization", format!("Bearer {}", self.token));
        let options = GatewayOptions { authorizer, ..GatewayOptions::default() };
        build_http_event(&request.body(&self.body).unwrap(), &options)
    }
}

pub struct TimedResponse {
    pub ms: f64,
    pub body: String,
}

impl TimedResponse {
    /// Converts the result of [`Lambda::invoke`], and asserts a 2xx status.
    pub fn from_invocation((ms, payload): (f64, Value)) -> Self {
        assert_matches!(payload["statusCode"].as_u64(), Some(200..300), "{payload}");
        Self { ms, body: payload["body"].as_str().unwrap_or_default().into() }
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap()
    }
}

pub enum ApiClient {
    Harness { address: String, connection: HttpConnection, last_used_at: Instant },
    Functions(BTreeMap<&'static str, Lambda>),
}

impl ApiClient {
    pub fn for_harness(harness: &Harness) -> Self {
        let address = harness.port.address();
        Self::Harness {
            connection: HttpConnection::connect(&address),
            address,
            last_used_at: Instant::now(),
        }
        .with_max_quotas()
    }

    pub fn for_functions(env: &Env) -> Self {
        let functions =
            ["init", "send", "poll", "records"].map(|name| (name, Lambda::start_named(name, env)));
        Self::Functions(functions.into()).with_max_quotas()
    }

    /// Raises the quotas, so that they are still counted but never reached.
    fn with_max_quotas(mut self) -> Self {
        let quota = 10_u64.pow(12);
        self.update_policy(json!({
            "rounds": 10_000,
            "messages_per_minute": quota,
            "bytes_per_day": quota,
            "file_bytes_per_day": quota,
            "read_bytes_per_minute": quota,
        }));
        self
    }

    pub fn update_policy(&mut self, policy: Value) {
        self.call(&BenchUser::admin().build_request("PATCH", "policy", policy));
    }

    pub fn call(&mut self, call: &ApiRequest) -> TimedResponse {
        match self {
            Self::Harness { address, connection, last_used_at } => {
                // The harness closes idle connections.
                if last_used_at.elapsed().as_secs() > 5 {
                    *connection = HttpConnection::connect(address);
                }
                *last_used_at = connection.write(&call.to_http());
                let response = connection.read_success();
                TimedResponse {
                    ms: elapsed_ms(*last_used_at, response.received_at),
                    body: response.text().into(),
                }
            }
            Self::Functions(functions) => {
                let name = find_function(call.method, &call.path).unwrap();
                let function = functions.get_mut(name).unwrap();
                TimedResponse::from_invocation(function.invoke(&call.to_event(false)))
            }
        }
    }

    /// Opens `consultation` and sends `message_count` messages in batches of 100.
    pub fn seed_consultation(
        &mut self,
        consultation: Consultation,
        message_count: usize,
    ) -> Consultation {
        self.call(&consultation.build_open());
        for (turn, sent_count) in (0..message_count).step_by(100).enumerate() {
            self.call(&consultation.build_batch(
                turn,
                (message_count - sent_count).min(100),
                MESSAGE_BYTES,
            ));
        }
        consultation
    }
}
