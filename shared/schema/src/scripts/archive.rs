//! The scripts in `lua/archive/`, and the record that they read.

use crate::{layout, records::ErasureRecord, reply, scripts};

scripts! {
    /// Checks the acting user's read quota, and returns the erasures that the archive may lack.
    tenant "archive/begin_read": pub struct BeginArchiveRead {
        /// The archive's name among the feed's consumers.
        pub consumer: String,
        /// The most tombstones, and the most erasures of users, to return.
        pub max_count: usize,
    } -> BeginArchiveReadReply;

    /// Charges a read of the archive to the acting user's read quota.
    tenant "archive/charge_read": pub struct ChargeArchiveRead {
        pub item_count: usize,
        pub byte_count: usize,
    } -> ();

    /// Takes one of the permits to use the archive. Returns false if all are taken.
    global "archive/acquire_permit": pub struct AcquireArchivePermit {
        pub permit_id: u64,
        pub max_permits: usize,
        pub now: u64,
        pub expires_at: u64,
    } -> bool;
}

layout! {
    /// A member of `keys::TOMBSTONES`: a copy of one tombstone in the feed.
    stored "tombstone": pub struct TombstoneRecord {
        /// The incarnation that Redis held, or 0 for none.
        pub live_incarnation: u64,
        pub created_at: u64,
        pub feed_entry: String,
        pub conversation_id: String,
        pub actor: String,
    }
}

reply! {
    "begin_archive_read_reply": pub struct BeginArchiveReadReply {
        pub shares_presence: bool,
        /// The last feed entry that the archive is known to have processed.
        pub offset: Option<String>,
        /// Those from the millisecond of `offset` on.
        pub tombstones: Vec<TombstoneRecord>,
        /// The erasures of users that are not done. `None` for one whose record is lost.
        pub erasures: Vec<Option<ErasureRecord>>,
    }
}
