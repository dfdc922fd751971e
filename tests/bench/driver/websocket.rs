//! Minimal WebSocket clients. A timed interval contains little besides system calls.

use std::io::{ErrorKind, Read, Write};
use std::net::TcpStream;
use std::time::{Duration, Instant};

use mio::{Events, Interest, Poll, Token};
use serde_json::{Value, json};

use crate::api::{ApiClient, BenchUser};
use crate::http::{READ_TIMEOUT, format_request};

/// [`buffer_frames`] returns once no frame has arrived for this long.
const IDLE_TIMEOUT: Duration = Duration::from_secs(2);

pub struct Subscriber {
    stream: TcpStream,
    read_buffer: Vec<u8>,
    /// The `cursor` of the last page. Unused with Nchan.
    cursor: Value,
}

impl Subscriber {
    pub fn open(address: &str, path: &str) -> Self {
        let mut stream = TcpStream::connect(address).unwrap();
        stream.set_read_timeout(Some(READ_TIMEOUT)).unwrap();
        let headers = "Connection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Version: 13\r\n\
            Sec-WebSocket-Key: Y2hhdC1yb3VuZHMgYmVuYw==\r\n";
        stream.write_all(format_request("GET", path, headers, "").as_bytes()).unwrap();
        let mut subscriber = Self { stream, read_buffer: Vec::new(), cursor: json!("") };
        let head = subscriber.read_until(|bytes| {
            Some((0, bytes.array_windows().position(|end| end == b"\r\n\r\n")? + 4))
        });
        assert!(head.starts_with(b"HTTP/1.1 101"), "{}", String::from_utf8_lossy(&head));
        subscriber
    }

    /// Opens a socket to the harness for `user`, and syncs it.
    pub fn for_user(user: &BenchUser, api: &mut ApiClient) -> Self {
        let ticket = api.call(&user.build_request("POST", "sockets", Value::Null)).json();
        let url = ticket["url"].as_str().unwrap();
        let ApiClient::Harness { address, .. } = api else {
            panic!("only the harness serves sockets")
        };
        let mut subscriber = Self::open(address, &url[url.find("/v1/").unwrap()..]);
        // A text frame with FIN set and a masking key of zero.
        let sync_request = br#"{"after":""}"#;
        let frame =
            [&[0x81, 0x80 | sync_request.len() as u8, 0, 0, 0, 0], &sync_request[..]].concat();
        subscriber.stream.write_all(&frame).unwrap();
        let first_page = subscriber.read_frame();
        subscriber.parse_page(&first_page);
        subscriber
    }

    /// Blocks until the next frame arrives, and returns its payload.
    pub fn read_frame(&mut self) -> Vec<u8> {
        self.read_until(find_payload_bounds)
    }

    /// Returns a page's events. Asserts that it starts at the cursor, since a real client would
    /// otherwise need a sync request.
    pub fn parse_page(&mut self, frame: &[u8]) -> Vec<Value> {
        let mut page: Value = serde_json::from_slice(frame).unwrap();
        assert_eq!(page["after"], self.cursor, "{page}");
        self.cursor = page["cursor"].take();
        std::mem::take(page["events"].as_array_mut().unwrap())
    }

    /// Returns the payloads that [`buffer_frames`] has buffered.
    pub fn take_frames(&mut self) -> Vec<Vec<u8>> {
        let mut remaining = &std::mem::take(&mut self.read_buffer)[..];
        let next_frame = || {
            let (start, end) = find_payload_bounds(remaining)?;
            Some(remaining.split_off(..end)?[start..].to_vec())
        };
        std::iter::from_fn(next_frame).collect()
    }

    fn read_until(&mut self, find_bounds: impl Fn(&[u8]) -> Option<(usize, usize)>) -> Vec<u8> {
        let mut buffer = [0; 4096];
        loop {
            if let Some((start, end)) = find_bounds(&self.read_buffer) {
                return self.read_buffer.drain(..end).skip(start).collect();
            }
            let length = self.stream.read(&mut buffer).unwrap();
            assert!(length > 0, "the server closed a socket");
            self.read_buffer.extend(&buffer[..length]);
        }
    }
}

/// Returns the start and end of the first frame's payload, or `None` if it is incomplete.
fn find_payload_bounds(bytes: &[u8]) -> Option<(usize, usize)> {
    let (start, length) = match *bytes {
        [_, 126, high, low, ..] => (4, usize::from(u16::from_be_bytes([high, low]))),
        [_, length @ ..126, ..] => (2, usize::from(length)),
        _ => return None,
    };
    (bytes.len() >= start + length).then_some((start, start + length))
}

/// Buffers incoming bytes without parsing them. Returns the seconds from the first to the last.
pub fn buffer_frames(subscribers: &mut [Subscriber]) -> f64 {
    let (mut poll, mut ready) = (Poll::new().unwrap(), Events::with_capacity(1024));
    let register = |(index, subscriber): (usize, &Subscriber)| {
        subscriber.stream.set_nonblocking(true).unwrap();
        let mut stream = mio::net::TcpStream::from_std(subscriber.stream.try_clone().unwrap());
        poll.registry().register(&mut stream, Token(index), Interest::READABLE).unwrap();
        stream
    };
    let _registered: Vec<_> = subscribers.iter().enumerate().map(register).collect();

    let (mut buffer, mut interval) = (vec![0; 1 << 16], None::<(Instant, Instant)>);
    loop {
        poll.poll(&mut ready, Some(if interval.is_some() { IDLE_TIMEOUT } else { READ_TIMEOUT }))
            .unwrap();
        if ready.is_empty() {
            let (first, last) = interval.expect("no frame arrived");
            return (last - first).as_secs_f64();
        }
        interval = Some((interval.map_or_else(Instant::now, |(first, _)| first), Instant::now()));
        for event in &ready {
            read_available(&mut subscribers[event.token().0], &mut buffer);
        }
    }
}

fn read_available(subscriber: &mut Subscriber, buffer: &mut [u8]) {
    let mut length = buffer.len();
    while length == buffer.len() {
        length = match subscriber.stream.read(buffer) {
            Err(error) if error.kind() == ErrorKind::WouldBlock => 0,
            result => result.unwrap(),
        };
        subscriber.read_buffer.extend(&buffer[..length]);
    }
}
