//! The requests that open a conversation, grant rounds and assign a responder.

use serde::Deserialize;
use utoipa::ToSchema;

use super::{
    AppData, ConversationId, Count, IdempotencyKey, QueueName, Seconds, SecondsOrZero, SizeLimits,
    UserId, validation::reject_if,
};
use crate::Result;

/// Requires `responder` or `queue`. Omitted terms default to the tenant's policy.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = Opening)]
pub struct OpenConversationRequest {
    pub asker: UserId,
    pub responder: Option<UserId>,
    /// The queue in which the conversation waits until a responder is assigned.
    pub queue: Option<QueueName>,
    pub rounds: Option<Count>,
    /// Removes the limit on rounds. Cannot be combined with `rounds`.
    pub unlimited: Option<bool>,
    pub ttl_seconds: Option<Seconds>,
    /// The time limit for the first answer. `ttl_seconds` then counts from that answer. 0 disables
    /// it.
    pub answer_within_seconds: Option<SecondsOrZero>,
    /// How many messages the asker may send before the responder replies. 0 disables the limit.
    pub messages_per_turn: Option<Count>,
    /// How long before the deadline the `expiring` event is written. 0 disables it.
    pub remind_before_seconds: Option<SecondsOrZero>,
    /// Visible to both participants.
    pub metadata: Option<AppData>,
}

impl SizeLimits for OpenConversationRequest {
    fn check_size_limits(&self) -> Result<()> {
        AppData::check_size_limits(self.metadata.as_ref(), "metadata")
    }
}

impl OpenConversationRequest {
    pub(crate) fn validate(&self, id: &ConversationId) -> Result<()> {
        reject_if(
            id.is_direct(),
            "Ids that start with `direct:` are reserved for direct messages.",
        )?;
        validate_assignee(self.responder.as_ref(), self.queue.as_ref())?;
        reject_if(
            self.responder.as_ref() == Some(&self.asker),
            "`asker` and `responder` must differ.",
        )?;
        reject_if(
            self.unlimited == Some(true) && self.rounds.is_some(),
            "Specify `rounds` or `unlimited`, not both.",
        )
    }
}

/// Requires `rounds` or `extend_seconds`.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = Grant)]
pub struct CreateGrantRequest {
    /// The idempotency key: each `id` is applied once.
    pub id: IdempotencyKey,
    pub rounds: Option<Count>,
    /// Only an admin may set it.
    pub extend_seconds: Option<SecondsOrZero>,
}

impl SizeLimits for CreateGrantRequest {}

impl CreateGrantRequest {
    /// Returns `rounds` and `extend_seconds`, of which at least one must be above 0.
    pub(crate) fn validate_amounts(&self) -> Result<(u64, u64)> {
        let amounts =
            (self.rounds.map_or(0, Into::into), self.extend_seconds.map_or(0, Into::into));
        reject_if(amounts == (0, 0), "A grant needs `rounds` or `extend_seconds` above 0.")?;
        Ok(amounts)
    }
}

/// Requires `responder` or `queue`.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = Assignment)]
pub struct AssignConversationRequest {
    /// The idempotency key: each `id` is applied once.
    pub id: IdempotencyKey,
    pub responder: Option<UserId>,
    pub queue: Option<QueueName>,
    /// The current responder. Omit it if there is none.
    pub replaces: Option<UserId>,
}

impl SizeLimits for AssignConversationRequest {}

impl AssignConversationRequest {
    pub(crate) fn validate(&self) -> Result<()> {
        validate_assignee(self.responder.as_ref(), self.queue.as_ref())?;
        reject_if(
            self.responder.is_some() && self.responder == self.replaces,
            "`responder` and `replaces` must differ.",
        )
    }
}

fn validate_assignee(responder: Option<&UserId>, queue: Option<&QueueName>) -> Result<()> {
    reject_if(
        responder.is_some() == queue.is_some(),
        "Specify exactly one of `responder` and `queue`.",
    )
}
