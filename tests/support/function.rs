//! One instance of a built Lambda function, driven by a mock of the Lambda Runtime API.

use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::body::Bytes;
use axum::extract::{DefaultBodyLimit, State};
use axum::http::{StatusCode, Uri};
use axum::response::IntoResponse;
use axum::routing::{get, post};
use serde_json::{Value, json};
use tokio::sync::{Mutex, mpsc};

use crate::{Env, MockServer, Process, create_isolated_command, get_binary_directory};

/// Lambda's limit on a response payload.
const MAX_RESPONSE_BYTES: usize = 6 * 1024 * 1024;
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(29);

/// The payload that the function posted to `.../response`, or to an error endpoint.
type InvocationResult = Result<Bytes, Bytes>;

pub struct Function {
    pub process: Process,
    /// The timeout of each invocation.
    pub timeout: Duration,
    /// The request id of the latest invocation.
    pub request_id: String,
    invocations: mpsc::UnboundedSender<Invocation>,
    results: mpsc::UnboundedReceiver<InvocationResult>,
    _runtime_api: MockServer,
}

struct Invocation {
    request_id: String,
    deadline_ms: i64,
    event: String,
}

struct RuntimeState {
    invocations: Mutex<mpsc::UnboundedReceiver<Invocation>>,
    results: mpsc::UnboundedSender<InvocationResult>,
}

impl Function {
    /// Starts the function binary `name`, such as `send` or `sweep`.
    pub async fn start(name: &str, env: &Env) -> Self {
        Self::from_command(create_isolated_command(get_binary_directory().join(name), env)).await
    }

    /// Starts any client of the Runtime API, without waiting for it to initialise.
    pub async fn from_command(mut command: Command) -> Self {
        let (invocation_sender, invocation_receiver) = mpsc::unbounded_channel();
        let (result_sender, result_receiver) = mpsc::unbounded_channel();
        let state =
            RuntimeState { invocations: Mutex::new(invocation_receiver), results: result_sender };
        let router = Router::new()
            .route("/2018-06-01/runtime/invocation/next", get(get_next_invocation))
            .fallback(post(record_result))
            .layer(DefaultBodyLimit::disable())
            .with_state(Arc::new(state));
        let runtime_api = MockServer::start(router).await;
        command.envs([
            ("AWS_LAMBDA_RUNTIME_API", runtime_api.url.trim_start_matches("http://")),
            ("AWS_LAMBDA_FUNCTION_NAME", "test"),
            ("AWS_LAMBDA_FUNCTION_MEMORY_SIZE", "128"),
            ("AWS_LAMBDA_FUNCTION_VERSION", "$LATEST"),
        ]);
        Self {
            process: Process::spawn(&mut command),
            timeout: DEFAULT_TIMEOUT,
            request_id: String::new(),
            invocations: invocation_sender,
            results: result_receiver,
            _runtime_api: runtime_api,
        }
    }

    /// Returns the function's response, or the error that Lambda would report. The instance cannot
    /// be invoked again after a timeout or an exit.
    pub async fn invoke(&mut self, event: &Value) -> Result<Value, Value> {
        self.request_id = format!("{:032x}", fastrand::u128(..));
        let invocation = Invocation {
            request_id: self.request_id.clone(),
            deadline_ms: (jiff::Timestamp::now() + self.timeout).as_millisecond(),
            event: event.to_string(),
        };
        self.invocations.send(invocation).unwrap();
        let process_exit = async {
            while self.process.is_running() {
                tokio::time::sleep(Duration::from_millis(50)).await;
            }
        };
        let parse_json = |bytes: Bytes| serde_json::from_slice(&bytes).unwrap();
        let error_type = tokio::select! {
            biased;
            Some(result) = self.results.recv() => match result {
                Ok(payload) if payload.len() > MAX_RESPONSE_BYTES => "Function.ResponseSizeTooLarge",
                result => return result.map(parse_json).map_err(parse_json),
            },
            () = process_exit => "Runtime.ExitError",
            () = tokio::time::sleep(self.timeout) => "Sandbox.Timedout",
        };
        Err(json!({"errorType": error_type, "errorMessage": self.process.read_output()}))
    }
}

async fn get_next_invocation(
    State(state): State<Arc<RuntimeState>>,
) -> Result<impl IntoResponse, StatusCode> {
    let invocation = state.invocations.lock().await.recv().await.ok_or(StatusCode::GONE)?;
    let headers = [
        ("content-type", "application/json".into()),
        ("lambda-runtime-aws-request-id", invocation.request_id),
        ("lambda-runtime-deadline-ms", invocation.deadline_ms.to_string()),
        ("lambda-runtime-invoked-function-arn", "arn:aws:lambda:us-east-1:0:function:test".into()),
    ];
    Ok((headers, invocation.event))
}

/// Handles `.../response`, `.../error` and `init/error`.
async fn record_result(
    State(state): State<Arc<RuntimeState>>,
    uri: Uri,
    body: Bytes,
) -> StatusCode {
    let result = if uri.path().ends_with("/response") { Ok(body) } else { Err(body) };
    let _ = state.results.send(result);
    StatusCode::ACCEPTED
}
