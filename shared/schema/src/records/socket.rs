//! The records of a WebSocket connection.

use crate::layout;

layout! {
    /// What a token allowed when its socket ticket was issued. It is stored under the ticket's
    /// hash, and after the handshake under the socket's id.
    stored "socket_session": pub struct SocketSession {
        /// When the token expires or API Gateway closes the socket, whichever is earlier.
        pub expires_at: u64,
        /// The token's `auth_time` in epoch seconds, or 0.
        pub auth_time: u64,
        /// True for an admin or a reader.
        pub can_read_all: bool,
        pub user_id: String,
        pub tenant: String,
    }
}

layout! {
    /// An open socket in its user's account, with the values of its [`SocketSession`].
    stored "socket": pub struct SocketRecord {
        pub id: String,
        pub expires_at: u64,
        pub auth_time: u64,
        pub can_read_all: bool,
        /// True from the handshake until the first valid frame. Nothing is pushed to such a socket.
        pub is_pending: bool,
    }
}

impl SocketSession {
    /// Returns the record of a subscribed socket with this session.
    pub fn to_record(&self, socket_id: &str) -> SocketRecord {
        let Self { expires_at, auth_time, can_read_all, .. } = *self;
        SocketRecord {
            id: socket_id.into(),
            expires_at,
            auth_time,
            can_read_all,
            is_pending: false,
        }
    }
}
