//! A tenant's policy.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Count, Quota, Seconds, SecondsOrZero, SizeLimits};

/// A tenant's defaults and limits.
#[derive(Debug, Serialize, ToSchema)]
pub struct Policy {
    pub rounds: u64,
    pub ttl_seconds: u64,
    pub answer_within_seconds: u64,
    pub messages_per_turn: u64,
    pub remind_before_seconds: u64,
    pub share_presence: bool,
    pub responder_grant_limit: u64,
    pub retention_seconds: u64,
    pub single_login: bool,
    pub messages_per_minute: u64,
    pub bytes_per_day: u64,
    pub file_bytes_per_day: u64,
    pub read_bytes_per_minute: u64,
}

/// The fields to update. Omitted fields are unchanged, and open conversations keep their terms.
#[derive(Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = PolicyChange)]
pub struct UpdatePolicyRequest {
    /// The budget of rounds for a new conversation.
    pub rounds: Option<Count>,
    /// How long a new conversation stays open.
    pub ttl_seconds: Option<Seconds>,
    /// The time limit for the first answer. `ttl_seconds` then counts from that answer. 0 disables
    /// it.
    pub answer_within_seconds: Option<SecondsOrZero>,
    /// How many messages the asker may send before the responder replies. 0 disables the limit.
    pub messages_per_turn: Option<Count>,
    /// How long before a new conversation's deadline the `expiring` event is written. 0 disables
    /// it.
    pub remind_before_seconds: Option<SecondsOrZero>,
    /// Whether each participant can see when the other is online.
    pub share_presence: Option<bool>,
    /// The total number of rounds that a responder may grant in one conversation.
    pub responder_grant_limit: Option<Count>,
    /// How long a closed conversation, an inbox or feed entry, or a direct message is retained. 0
    /// means indefinitely.
    pub retention_seconds: Option<SecondsOrZero>,
    /// Whether a user's latest login replaces the earlier ones.
    pub single_login: Option<bool>,
    /// Per sender.
    pub messages_per_minute: Option<Quota>,
    /// Per sender: the bytes stored in Redis, including overhead.
    pub bytes_per_day: Option<Quota>,
    /// Per sender: the total `size` of their upload requests.
    pub file_bytes_per_day: Option<Quota>,
    /// Per user: the bytes read by polls, histories, conversation reads and lists, including
    /// overhead.
    pub read_bytes_per_minute: Option<Quota>,
}

impl SizeLimits for UpdatePolicyRequest {}
