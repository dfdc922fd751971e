//! Send latency for each JWT algorithm. Identity providers sign with RS256 or ES256.

use chat_rounds_tests::{Env, Harness, JWT_SECRET, Redis, SigningKey};

use crate::api::{ApiClient, ApiRequest, Consultation, TimedResponse};
use crate::http::{HttpConnection, elapsed_ms};
use crate::lambda::Lambda;
use crate::report::{format_number, median, print_row, print_table_header};
use crate::scale_count;

const ALGORITHMS: [&str; 3] = ["HS256", "RS256", "ES256"];

/// The harness and the `send` function, configured to verify the tokens of one key.
struct AlgorithmBenchmark {
    key: SigningKey,
    connection: HttpConnection,
    send: Lambda,
    /// Samples for the harness and for the function.
    samples_us: [Vec<f64>; 2],
    _harness: Harness,
}

/// Rotates the order of the algorithms, so that all see the same noise.
pub async fn run() {
    let redis = Redis::plain().await;
    let mut api = ApiClient::for_functions(&redis.env());
    let mut benchmarks = Vec::new();
    for algorithm in ALGORITHMS {
        benchmarks.push(AlgorithmBenchmark::start(algorithm, redis.env()).await);
    }
    for index in 0..scale_count(1000) {
        let consultation = api.seed_consultation(Consultation::new(index), 1);
        for turn in index..index + benchmarks.len() {
            benchmarks[turn % ALGORITHMS.len()].measure(&consultation);
        }
    }
    print_table_header("A send, by its token's algorithm, in µs", &["", "Harness", "Function"]);
    for (algorithm, benchmark) in ALGORITHMS.iter().zip(benchmarks) {
        let [harness, function] =
            benchmark.samples_us.map(|samples| format_number(median(&samples)));
        print_row(&[algorithm, &harness, &function]);
    }
}

impl AlgorithmBenchmark {
    async fn start(algorithm: &str, env: Env) -> Self {
        let (key, env) = if algorithm == "HS256" {
            (SigningKey::from_secret(algorithm, JWT_SECRET), env)
        } else {
            let key = SigningKey::generate(algorithm);
            let env = env.without("JWT_SECRET").with("JWT_PUBLIC_KEY", &key.public_pem);
            (key, env)
        };
        let (harness, send) = (Harness::start(&env).await, Lambda::start_named("send", &env));
        let connection = HttpConnection::connect(&harness.port.address());
        Self { key, connection, send, samples_us: Default::default(), _harness: harness }
    }

    fn measure(&mut self, consultation: &Consultation) {
        let token = self.key.sign_claims(&consultation.patient.claims);
        let build_request = || ApiRequest { token: token.clone(), ..consultation.build_send(0) };
        let started_at = self.connection.write(&build_request().to_http());
        let harness_ms = elapsed_ms(started_at, self.connection.read_success().received_at);
        let function_ms =
            TimedResponse::from_invocation(self.send.invoke(&build_request().to_event(false))).ms;
        for (samples, ms) in self.samples_us.iter_mut().zip([harness_ms, function_ms]) {
            samples.push(ms * 1e3);
        }
    }
}
