//! One function behind a minimal Lambda Runtime API that takes timestamps at the socket.
//!
//! The tests' `Function` uses axum and Tokio, whose overhead exceeds an empty function's run time.

use std::net::{Shutdown, TcpListener};
use std::process::Command;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use chat_rounds_tests::{Env, Process, create_isolated_command, get_binary_directory};
use serde_json::Value;
use socket2::SockRef;

use crate::api::generate_uuid;
use crate::http::{HttpConnection, HttpMessage, READ_TIMEOUT, elapsed_ms};

/// The sweep's timeout in `template.yaml`.
const TIMEOUT_MS: i64 = 55_000;

pub struct Lambda {
    pub process: Process,
    listener: Arc<TcpListener>,
    events: Sender<String>,
    dispatch_times: Receiver<Instant>,
    results: Receiver<HttpMessage>,
    is_cold: bool,
}

impl Lambda {
    pub fn start_named(name: &str, env: &Env) -> Self {
        Self::start(&mut create_isolated_command(get_binary_directory().join(name), env), None)
    }

    /// Queues `first_event` before spawning the process, as in a cold start. Read its response with
    /// [`Self::wait_for_response`].
    pub fn start(command: &mut Command, first_event: Option<&Value>) -> Self {
        let listener = Arc::new(TcpListener::bind("127.0.0.1:0").unwrap());
        command.env("AWS_LAMBDA_RUNTIME_API", listener.local_addr().unwrap().to_string()).envs([
            ("AWS_LAMBDA_FUNCTION_NAME", "bench"),
            ("AWS_LAMBDA_FUNCTION_MEMORY_SIZE", "128"),
            ("AWS_LAMBDA_FUNCTION_VERSION", "$LATEST"),
        ]);
        let ((events, event_queue), (dispatch_sender, dispatch_times), (result_sender, results)) =
            (channel(), channel(), channel());
        if let Some(event) = first_event {
            events.send(event.to_string()).unwrap();
        }
        let (acceptor, event_queue) = (listener.clone(), Arc::new(Mutex::new(event_queue)));
        std::thread::spawn(move || {
            while let Ok((stream, _)) = acceptor.accept() {
                let (event_queue, dispatch_sender, result_sender) =
                    (event_queue.clone(), dispatch_sender.clone(), result_sender.clone());
                std::thread::spawn(move || {
                    serve_connection(
                        HttpConnection::new(stream),
                        &event_queue,
                        &dispatch_sender,
                        &result_sender,
                    )
                });
            }
        });
        let process = Process::spawn(command);
        Self { process, listener, events, dispatch_times, results, is_cold: first_event.is_some() }
    }

    pub fn invoke(&mut self, event: &Value) -> (f64, Value) {
        self.enqueue_event(event);
        self.wait_for_response()
    }

    pub fn enqueue_event(&self, event: &Value) {
        self.events.send(event.to_string()).unwrap();
    }

    /// Returns the duration in milliseconds and the response. The duration starts when the event is
    /// dispatched or, for a cold start, when the process is spawned.
    pub fn wait_for_response(&mut self) -> (f64, Value) {
        let result = self.results.recv_timeout(READ_TIMEOUT);
        let result =
            result.unwrap_or_else(|_| panic!("no response:\n{}", self.process.read_output()));
        assert!(result.head.contains("/response "), "the function failed: {}", result.text());
        let dispatched_at = self.dispatch_times.recv().unwrap();
        let started_at =
            if std::mem::take(&mut self.is_cold) { self.process.started_at } else { dispatched_at };
        (elapsed_ms(started_at, result.received_at), serde_json::from_slice(&result.body).unwrap())
    }
}

impl Drop for Lambda {
    /// Stops the thread that accepts connections.
    fn drop(&mut self) {
        let _ = SockRef::from(&*self.listener).shutdown(Shutdown::Both);
    }
}

fn format_invocation(event: &str) -> String {
    let id = generate_uuid();
    let deadline = jiff::Timestamp::now().as_millisecond() + TIMEOUT_MS;
    format!(
        "HTTP/1.1 200 OK\r\nContent-Type: application/json\r\n\
         Lambda-Runtime-Aws-Request-Id: {id}\r\nLambda-Runtime-Deadline-Ms: {deadline}\r\n\
         Lambda-Runtime-Invoked-Function-Arn: arn:aws:lambda:us-east-1:0:function:bench\r\n\
         Content-Length: {}\r\n\r\n{event}",
        event.len()
    )
}

fn serve_connection(
    mut connection: HttpConnection,
    event_queue: &Mutex<Receiver<String>>,
    dispatch_sender: &Sender<Instant>,
    result_sender: &Sender<HttpMessage>,
) -> Option<()> {
    loop {
        let request = connection.read()?;
        if request.head.starts_with("GET") {
            let event = event_queue.lock().unwrap().recv().ok()?;
            dispatch_sender.send(connection.write(&format_invocation(&event))).ok()?;
        } else {
            connection.write("HTTP/1.1 202 Accepted\r\nContent-Length: 0\r\n\r\n");
            result_sender.send(request).ok()?;
        }
    }
}
