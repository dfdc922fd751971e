//! HTTP/1.1 on blocking sockets. A timed interval contains little besides system calls.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::time::{Duration, Instant};

pub const READ_TIMEOUT: Duration = Duration::from_secs(90);

/// A request or a response.
pub struct HttpMessage {
    pub head: String,
    pub body: Vec<u8>,
    /// When the last byte was read.
    pub received_at: Instant,
}

impl HttpMessage {
    pub fn header(&self, name: &str) -> Option<&str> {
        let mut headers = self.head.lines().filter_map(|line| line.split_once(": "));
        headers
            .find(|(header_name, _)| header_name.eq_ignore_ascii_case(name))
            .map(|(_, value)| value)
    }

    pub fn text(&self) -> &str {
        str::from_utf8(&self.body).unwrap()
    }

    pub fn is_success(&self) -> bool {
        self.head.starts_with("HTTP/1.1 2")
    }
}

pub struct HttpConnection(BufReader<TcpStream>);

impl HttpConnection {
    pub fn new(stream: TcpStream) -> Self {
        stream.set_nodelay(true).unwrap();
        stream.set_read_timeout(Some(READ_TIMEOUT)).unwrap();
        Self(BufReader::new(stream))
    }

    pub fn connect(address: &str) -> Self {
        Self::new(TcpStream::connect(address).unwrap())
    }

    /// Returns the time just before the write.
    pub fn write(&mut self, message: &str) -> Instant {
        let started_at = Instant::now();
        self.0.get_mut().write_all(message.as_bytes()).unwrap();
        started_at
    }

    /// Returns `None` once the peer has closed. Every measured program sends `Content-Length`.
    pub fn read(&mut self) -> Option<HttpMessage> {
        let mut head = String::with_capacity(512);
        while !head.ends_with("\r\n\r\n") {
            self.0.read_line(&mut head).ok().filter(|&length| length > 0)?;
        }
        let mut message = HttpMessage { head, body: Vec::new(), received_at: Instant::now() };
        let length = message.header("content-length").map_or(0, |text| text.parse().unwrap());
        message.body = vec![0; length];
        self.0.read_exact(&mut message.body).ok()?;
        message.received_at = Instant::now();
        Some(message)
    }

    /// Reads a response and asserts a 2xx status.
    pub fn read_success(&mut self) -> HttpMessage {
        let response = self.read().expect("the server sent no response");
        assert!(response.is_success(), "{}{}", response.head, response.text());
        response
    }
}

/// Each line of `headers` must end in CRLF.
pub fn format_request(method: &str, path: &str, headers: &str, body: &str) -> String {
    let length = body.len();
    format!(
        "{method} {path} HTTP/1.1\r\nHost: 127.0.0.1\r\n{headers}Content-Length: {length}\r\n\r\n{body}"
    )
}

pub fn elapsed_ms(from: Instant, to: Instant) -> f64 {
    (to - from).as_secs_f64() * 1e3
}
