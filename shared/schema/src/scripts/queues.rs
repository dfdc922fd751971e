//! The scripts in `lua/queues`.

use super::conversations::ConversationSnapshot;
use crate::{
    records::{ClaimRecord, IndexEntry},
    reply,
    script::FlatList,
    scripts,
};

scripts! {
    /// Summarizes the queues in `names`, and then up to `count` of the tenant's non-empty queues.
    tenant "queues/list": pub struct ListQueues {
        pub names: Vec<String>,
        /// The last queue of the previous call, or empty.
        pub after_name: String,
        pub count: usize,
    } -> FlatList<QueueDetails>;

    /// Finds the consultation that a claim should try next.
    tenant "queues/find_candidate": pub struct FindCandidate {
        pub claim_key: String,
        pub queue: String,
        /// The packed [`IndexEntry`] of the last candidate that could not be claimed, or empty.
        pub after_entry: Vec<u8>,
    } -> CandidateReply;

    /// Assigns a queued consultation to the acting user. Returns `None` if it cannot be claimed.
    transaction "queues/claim": pub struct ClaimConversation {
        pub claim_key: String,
        /// Of the request. A retry has the same one.
        pub digest: [u8; 8],
        pub queue: String,
        /// The encoded content of the `assigned` event.
        pub content: Vec<u8>,
    } -> Option<ConversationSnapshot>;

    /// Deletes a claim's record and its timer.
    tenant "queues/expire_claim": pub struct ExpireClaim {
        pub claim_key: String,
    } -> ();
}

reply! {
    "queue_details": pub struct QueueDetails {
        pub name: String,
        pub waiting_count: u32,
        pub first_entry: Option<IndexEntry>,
    }
}

reply! {
    "candidate_reply": pub struct CandidateReply {
        /// Present if the request is a retry.
        pub recorded_claim: Option<ClaimRecord>,
        pub entry: Option<IndexEntry>,
    }
}
