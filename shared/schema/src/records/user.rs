//! The records of one user.

use super::socket::SocketRecord;
use crate::{layout, layout::List};

layout! {
    /// The value of `keys::ACCOUNT`. Each quota has the start of its current window and the usage
    /// in that window; see `lua/lib/quotas.lua`.
    stored "account": pub struct Account {
        /// The latest `auth_time` of the user's tokens, in epoch seconds.
        pub auth_time: u64,
        pub auth_time_seen_at: u64,
        pub message_window_start: u64,
        pub message_count: u64,
        pub send_window_start: u64,
        pub sent_bytes: u64,
        // Format 1 ends here.
        /// 0 unless the user is being erased.
        pub erasure_requested_at: u64,
        pub read_window_start: u64,
        pub read_bytes: u64,
        pub upload_window_start: u64,
        pub uploaded_bytes: u64,
        /// The id of the inbox's last entry while the user has sockets, and otherwise empty. It is
        /// NUL-terminated text at a fixed offset, so that a write can set it with `SETRANGE`.
        pub last_inbox_entry: [u8; 24],
        /// When a duplicate write last caused a `behind` frame to be pushed to the user.
        pub resynced_at: u64,
        /// Oldest first.
        pub sockets: List<SocketRecord>,
        // Format 2 ends here.
        pub batch_window_start: u64,
        pub batch_bytes: u64,
    }
}

impl Account {
    /// Returns `last_inbox_entry` as text, which is empty if the bytes are not UTF-8.
    pub fn get_last_inbox_entry(&self) -> &str {
        let bytes = self.last_inbox_entry.split(|&byte| byte == 0).next().unwrap_or_default();
        str::from_utf8(bytes).unwrap_or_default()
    }
}

layout! {
    /// The start of the value of `keys::PRESENCE`. The [`WaitingPoll`]s follow it with no length
    /// prefixes, so neither record can gain a field.
    stored "presence": pub struct Presence {
        /// When the user last polled their inbox. While a poll waits, the end of its wait.
        pub last_seen_at: u64,
    }
}

layout! {
    /// A long poll that is blocked on a stream.
    stored "waiting_poll": pub struct WaitingPoll {
        /// False for the feed.
        pub is_inbox: bool,
        /// A random number that distinguishes the user's concurrent polls.
        pub poll_id: u64,
        /// The end of the wait, or 0 if the poll does not wait.
        pub expires_at: u64,
        /// The id of the entry after which the poll reads, or empty for the stream's start.
        pub after_entry: String,
    }
}
