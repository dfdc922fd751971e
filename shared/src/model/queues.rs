//! Queues, and the request that claims a consultation from one.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{IdempotencyKey, SizeLimits, Time, UserId};

#[derive(Serialize, ToSchema)]
pub struct QueueList {
    /// In order of name.
    pub queues: Vec<QueueSummary>,
}

#[derive(Serialize, ToSchema)]
pub struct QueueSummary {
    pub name: String,
    /// The open consultations in the queue that have no responder.
    pub waiting_count: u32,
    /// The earliest `waiting_since` among them.
    #[schema(required)]
    pub oldest_waiting_since: Option<Time>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ClaimConversationRequest {
    /// The idempotency key. For 24 hours, a retry returns the same consultation.
    pub id: IdempotencyKey,
    /// The user to whom an admin assigns the consultation. Required from an admin, and not accepted
    /// from anyone else.
    pub responder: Option<UserId>,
}

impl SizeLimits for ClaimConversationRequest {}
