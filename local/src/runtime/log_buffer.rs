//! Buffers log lines, so that standard error is written when the process is idle instead of once
//! for each line.

use std::{
    io::{self, BufWriter, Stderr, Write},
    sync::{LazyLock, Mutex},
};

use tracing_subscriber::fmt::MakeWriter;

static BUFFER: LazyLock<Mutex<BufWriter<Stderr>>> =
    LazyLock::new(|| BufWriter::new(io::stderr()).into());

pub fn lock_writer() -> impl Write {
    BUFFER.make_writer()
}

pub fn flush() {
    // A failure to write the log cannot be logged.
    let _ = BUFFER.lock().map(|mut buffer| buffer.flush());
}
