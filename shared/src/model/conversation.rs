//! Conversations, as the API returns them.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::value::RawValue;
use utoipa::ToSchema;

use super::{AppData, CloseReason, ConversationStatus, Event, ParticipantRole, Time};

#[derive(Serialize, ToSchema)]
pub struct Conversation {
    pub id: String,
    /// `null` after that user has been erased.
    #[schema(required)]
    pub asker: Option<String>,
    /// `null` while the conversation is waiting in a queue.
    #[schema(required)]
    pub responder: Option<String>,
    /// The last queue that the conversation was in. It stays set after a responder is assigned.
    #[schema(required)]
    pub queue: Option<String>,
    pub status: ConversationStatus,
    /// The budget of rounds, including grants. `null` if it is unlimited.
    #[schema(required)]
    pub rounds: Option<u32>,
    pub rounds_used: u32,
    #[schema(required)]
    pub rounds_left: Option<u32>,
    pub last_seq: u32,
    #[schema(value_type = Option<AppData>, required)]
    pub metadata: Option<Box<RawValue>>,
    pub opened_at: Time,
    #[schema(required)]
    pub expires_at: Option<Time>,
    /// The participant who did not send the last message.
    #[schema(required)]
    pub waiting_on: Option<ParticipantRole>,
    /// When `waiting_on` last changed. Initially `opened_at`.
    pub waiting_since: Time,
    /// Whether the responder has invited a reply, which the asker may send without a round.
    pub reply_invited: bool,
    /// When the first round was spent.
    #[schema(required)]
    pub answered_at: Option<Time>,
    #[schema(required)]
    pub closed_at: Option<Time>,
    /// One of `CloseReason`, or a reason that is newer than this document.
    #[schema(value_type = Option<String>, required)]
    pub close_reason: Option<CloseReason>,
    /// Whether only the archive holds the conversation. It can then be read and erased, but not
    /// written to.
    pub archived: bool,
}

/// A conversation with its last message, read marks and presence.
#[derive(Serialize, ToSchema)]
#[schema(as = Overview)]
pub struct ConversationOverview<'a> {
    #[serde(flatten)]
    pub conversation: Conversation,
    #[schema(required)]
    pub last_message: Option<Event<'a>>,
    /// The current participants, by user id.
    pub participants: BTreeMap<String, Participant>,
    /// The position in its queue, from 1. `null` unless it is open and has no responder.
    #[schema(required)]
    pub queue_position: Option<u32>,
}

/// The conversation in a webhook's payload.
#[derive(Serialize, ToSchema)]
#[schema(as = Summary)]
pub struct ConversationSummary {
    #[serde(flatten)]
    pub conversation: Conversation,
    /// Both participants, by user id.
    pub participants: BTreeMap<String, Participant>,
}

#[derive(Serialize, ToSchema)]
pub struct Participant {
    #[serde(flatten)]
    pub read_mark: ReadMark,
    /// `null` if presence is not shared with the caller.
    #[schema(required)]
    pub online: Option<bool>,
    #[schema(required)]
    pub last_seen_at: Option<Time>,
}

#[derive(Serialize, ToSchema)]
pub struct ReadMark {
    /// The number of the other participant's messages after `read_seq`.
    pub unread: u32,
    pub read_seq: u32,
}
