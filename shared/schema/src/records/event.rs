//! An event's header, and the records that refer to an event.

use crate::layout;

layout! {
    /// What a script prepends to an event's content: a snapshot of the state just after the event.
    stored "header": pub struct EventHeader {
        pub asker_message_count: u32,
        pub responder_message_count: u32,
        pub seq: u32,
        pub created_at: u64,
        /// -1 without a budget.
        pub rounds_left: i32,
        pub expires_at: u64,
        /// The role that the event is attributed to.
        pub role: u8,
        // Format 1 ends here.
        pub reply_invited: bool,
        pub spent_round: bool,
        pub is_retracted: bool,
        // Format 2 ends here.
        /// Set only by a repair, whose replay of a void must tell free messages from answers.
        pub is_replayed_as_free: bool,
    }
}

layout! {
    /// The value of an entry in an inbox or the feed.
    stored "pointer": pub struct EventPointer {
        pub incarnation: u64,
        /// 0 if the entry refers to no event: in a tombstone, and in a sentinel entry, whose
        /// `conversation_id` is also empty.
        pub seq: u32,
        pub created_at: u64,
        /// The stored event's size in bytes.
        pub size: u16,
        pub conversation_id: String,
    }
}

layout! {
    /// Follows the pointer in the feed entry of an event that spent or voided a round of a
    /// consultation, so that the archive bills correctly even if the event is erased before it is
    /// copied. An `EventPointer` therefore cannot gain a field.
    passed "round_change": pub struct RoundChange {
        /// The pointer's own seq if the event spent the round, and an earlier one if it voided it.
        /// 0 in an entry that has only a pointer.
        pub answer_seq: u32,
    }
}

layout! {
    /// Identifies the message that a correction replaces.
    passed "correction": pub struct Correction {
        /// 0 if the request named an id that matches no message.
        pub seq: u32,
        /// The time that the message must have, because a restored Redis can reuse a seq. 0 if the
        /// request named the seq itself.
        pub created_at: u64,
        /// The content of the `retracted` event.
        pub retracted_content: Vec<u8>,
    }
}

layout! {
    /// The value under a message's or a notice's idempotency key. The reply of `send` concatenates
    /// these as they are stored, so a new field requires repacking them there.
    passed "receipt": pub struct StoredReceipt {
        pub seq: u32,
        pub created_at: u64,
        /// Of the content. A retry has the same one.
        pub digest: [u8; 8],
    }
}
