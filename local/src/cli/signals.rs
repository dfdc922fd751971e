//! The signals that request a shutdown: `SIGINT`, `SIGTERM` and `SIGHUP`.

use std::io;

use rustix::process::Signal;
use tokio::signal::unix::{self, SignalKind, signal};

pub struct ShutdownSignals {
    interrupt: unix::Signal,
    terminate: unix::Signal,
    hangup: unix::Signal,
}

impl ShutdownSignals {
    /// Installs handlers, which replace the default action of terminating the process.
    pub fn register() -> io::Result<Self> {
        Ok(Self {
            interrupt: signal(SignalKind::interrupt())?,
            terminate: signal(SignalKind::terminate())?,
            hangup: signal(SignalKind::hangup())?,
        })
    }

    pub async fn recv(&mut self) -> Signal {
        tokio::select! {
            _ = self.interrupt.recv() => Signal::INT,
            _ = self.terminate.recv() => Signal::TERM,
            _ = self.hangup.recv() => Signal::HUP,
        }
    }
}
