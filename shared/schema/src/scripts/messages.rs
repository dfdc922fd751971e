//! The scripts in `lua/messages`. A `content` is the encoded content of the event to append.

use crate::{
    layout,
    layout::Layout,
    records::StoredReceipt,
    reply,
    script::{Reply, ReplyType},
    scripts,
};

scripts! {
    /// Stores a batch of messages atomically.
    transaction "messages/send": pub struct SendMessages {
        /// The incarnation with which to create a direct conversation that does not exist. With
        /// `None`, the conversation must exist.
        pub new_incarnation: Option<u64>,
        /// The bytes to charge to the sender's batch quota first, or 0.
        pub batch_charge: u32,
        pub messages: Vec<EncodedMessage>,
    } -> SendReply;

    /// Charges a large batch to its sender's batch quota, before the batch itself goes to Redis.
    tenant "messages/charge_batch": pub struct ChargeBatch {
        pub byte_count: u32,
    } -> ();

    /// Appends a notice, once for each notice id.
    transaction "messages/send_notice": pub struct SendNotice {
        pub idempotency_key: [u8; 14],
        /// Of the notice. A retry has the same one.
        pub digest: [u8; 8],
        pub content: Vec<u8>,
    } -> ReceiptReply;

    /// Appends a note, once for each note id.
    transaction "messages/send_note": pub struct SendNote {
        pub idempotency_key: [u8; 14],
        /// Of the note. A retry has the same one.
        pub digest: [u8; 8],
        /// As in [`SendMessages`].
        pub batch_charge: u32,
        pub content: Vec<u8>,
    } -> ReceiptReply;

    /// Retracts the message, notice or note `seq`.
    transaction "messages/retract": pub struct RetractMessage {
        pub seq: u32,
        /// The time of the event that the caller checked. A restored Redis can reuse a seq.
        pub created_at: u64,
        pub is_message: bool,
        /// Whether the `retracted` event has no role, so that it does not reveal a note's author.
        pub is_anonymous: bool,
        /// Also returns the round that the message spent.
        pub void: Option<RoundVoid>,
        pub content: Vec<u8>,
    } -> ();

    /// Moves the acting user's read mark to the seq `up_to`.
    transaction "messages/mark_read": pub struct MarkRead {
        pub up_to: u64,
        pub content: Vec<u8>,
    } -> ReadMarkReply;
}

layout! {
    /// One message of [`SendMessages`].
    passed "message": pub struct EncodedMessage {
        pub idempotency_key: [u8; 14],
        /// Of the message. A retry has the same one.
        pub digest: [u8; 8],
        /// What the receipt has in place of `digest` if it was stored in format 1.
        pub format_v1_digest: [u8; 8],
        pub is_free: bool,
        pub invites_reply: bool,
        /// A packed `Correction`, or empty.
        pub correction: Vec<u8>,
        pub content: Vec<u8>,
        /// The `ObjectMember` of each attached file, each followed by a space.
        pub attachments: String,
    }
}

layout! {
    /// What voiding an answer needs to know of the messages around it. An answer is *withdrawn* if
    /// it is retracted and holds no round.
    #[derive(Debug)]
    passed "round_void": pub struct RoundVoid {
        pub idempotency_key: [u8; 14],
        /// If all later answers are withdrawn, the last of them or else this one. Otherwise 0.
        pub last_withdrawn_seq: u32,
        /// The last earlier answer that is not withdrawn, or 0.
        pub previous_answer_seq: u32,
        /// The time of the asker's first billable message after that answer.
        pub question_at: u64,
    }
}

layout! {
    /// The conversation's values after a send.
    passed "send_summary": pub struct SendSummary {
        /// -1 without a budget.
        pub rounds_left: i32,
        pub expires_at: u64,
        /// `last_seq` before the call. A message with this seq or a lower one is a duplicate.
        pub previous_last_seq: u32,
    }
}

/// On the wire this is one string, which costs Redis less than a list: the packed summary, and then
/// each message's packed receipt.
pub struct SendReply {
    pub summary: SendSummary,
    pub receipts: Vec<StoredReceipt>,
}

impl Reply for SendReply {
    const TYPE: ReplyType = ReplyType::Layout(SendSummary::DESCRIPTOR);
}

#[cfg(feature = "redis")]
impl redis::FromRedisValue for SendReply {
    fn from_redis_value(value: redis::Value) -> Result<Self, redis::ParsingError> {
        let packed = <Vec<u8>>::from_redis_value(value)?;
        let mut input = &packed[..];
        let summary = SendSummary::read(&mut input).ok_or("malformed send summary")?;
        let mut receipts = Vec::new();
        while !input.is_empty() {
            receipts.push(StoredReceipt::read(&mut input).ok_or("malformed receipt")?);
        }
        Ok(Self { summary, receipts })
    }
}

reply! {
    "receipt_reply": pub struct ReceiptReply {
        pub is_duplicate: bool,
        pub receipt: StoredReceipt,
    }
}

reply! {
    "read_mark_reply": pub struct ReadMarkReply {
        pub unread_count: u32,
        pub read_seq: u32,
    }
}
