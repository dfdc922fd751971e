//! Port reservation for servers that run as child processes.

use std::net::{TcpListener, TcpStream, UdpSocket};
use std::ops::Range;

/// Below the ephemeral range, so that the kernel cannot assign one to an outgoing connection.
const PORT_RANGE: Range<u16> = 20_000..32_000;

/// A loopback TCP port that stays reserved while its server restarts.
pub struct Port {
    pub number: u16,
    /// The UDP port with the same number serves as a lock between test processes.
    _lock: UdpSocket,
}

impl Port {
    pub fn reserve() -> Self {
        std::iter::repeat_with(|| fastrand::u16(PORT_RANGE)).find_map(Self::try_reserve).unwrap()
    }

    fn try_reserve(number: u16) -> Option<Self> {
        let address = ("127.0.0.1", number);
        let lock = UdpSocket::bind(address).ok()?;
        drop(TcpListener::bind(address).ok()?);
        // A child that another thread forked in the meantime may have inherited that listener.
        TcpStream::connect(address).is_err().then_some(Self { number, _lock: lock })
    }

    pub fn address(&self) -> String {
        format!("127.0.0.1:{}", self.number)
    }
}
