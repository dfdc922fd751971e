//! The baseline for the harness: Nchan on its Redis store, with one channel for each recipient.

use std::process::Command;

use chat_rounds_tests::{Port, Process, Redis, wait_until};
use tempfile::TempDir;

use crate::api::{BenchUser, MESSAGE_BYTES, generate_text};
use crate::http::{HttpConnection, HttpMessage, format_request};

pub struct Nchan {
    pub process: Process,
    pub port: Port,
    _directory: TempDir,
}

impl Nchan {
    pub async fn start(redis: &Redis, logs_requests: bool) -> Self {
        let (port, directory) = (Port::reserve(), tempfile::tempdir().unwrap());
        let worker_count = std::env::var("BENCH_NCHAN_WORKERS").unwrap_or_else(|_| "1".into());
        let config = include_str!("../peers/nginx.conf")
            .replace("ACCESS_LOG", if logs_requests { "access.log" } else { "off" })
            .replace("WORKERS", &worker_count)
            .replace("REDIS", &redis.port.address())
            .replace("LISTEN", &port.address());
        std::fs::write(directory.path().join("nginx.conf"), config).unwrap();
        let mut nginx = Command::new("/usr/sbin/nginx");
        nginx.args(["-e", "stderr", "-c", "nginx.conf", "-p"]).arg(directory.path());
        let mut process = Process::spawn(&mut nginx);
        process.wait_until_listening(&port).await;
        wait_until("Nchan reaches Redis", async || {
            let mut connection = HttpConnection::connect(&port.address());
            connection.write(&format_publish(&BenchUser::regular("probe"), ""));
            connection.read().filter(HttpMessage::is_success)
        })
        .await;
        Self { process, port, _directory: directory }
    }
}

/// Formats a request to publish [`MESSAGE_BYTES`] that start with `id`, with no envelope or token.
pub fn format_publish(to: &BenchUser, id: &str) -> String {
    let body = format!("{id}{}", generate_text(MESSAGE_BYTES - id.len()));
    format_request("POST", &format!("/inbox/{}", to.id), "", &body)
}

/// Formats a long poll for the message after `previous`.
pub fn format_long_poll(user: &BenchUser, previous: Option<&HttpMessage>) -> String {
    let cursor = previous.map_or_else(String::new, |message| {
        let [time, tag] = ["last-modified", "etag"].map(|name| message.header(name).unwrap());
        format!("If-Modified-Since: {time}\r\nIf-None-Match: {tag}\r\n")
    });
    format_request("GET", &format!("/inbox/{}", user.id), &cursor, "")
}
