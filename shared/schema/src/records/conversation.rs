//! A conversation's state, and the records that derive from it.

use crate::{layout, layout::List};

layout! {
    /// The value of `keys::STATE`.
    stored "state": pub struct ConversationState {
        pub asker_message_count: u32,
        pub responder_message_count: u32,
        /// A random number, never 0, that distinguishes this conversation from an earlier one with
        /// the same id.
        pub incarnation: u64,
        /// The budget, grants included. -1 without a budget.
        pub rounds: i32,
        pub rounds_used: u32,
        /// 0 for no limit.
        pub messages_per_turn: u32,
        /// The asker's billable messages since the responder's last message.
        pub turn_message_count: u32,
        /// 0 in a direct conversation, and only there.
        pub ttl_seconds: u32,
        pub answer_within_seconds: u32,
        pub opened_at: u64,
        /// When the first round was spent.
        pub answered_at: u64,
        pub expires_at: u64,
        /// The time of the latest event. It never decreases.
        pub updated_at: u64,
        pub last_seq: u32,
        /// The role that sent the last billable message.
        pub last_sender_role: u8,
        pub last_message_seq: u32,
        /// The seq of the `closed` event.
        pub closed_seq: u32,
        pub asker: String,
        pub responder: String,
        /// The digest of the request that opened the conversation, which identifies a retry.
        pub open_digest: [u8; 8],
        /// The number of grants, assignments and notices in `keys::IDEMPOTENCY_KEYS`.
        pub request_count: u32,
        /// The rounds that count towards `responder_grant_limit`.
        pub responder_granted_rounds: u32,
        /// The seq of the latest `erased` event.
        pub erased_seq: u32,
        /// The number of the other participant's messages that are read or deleted.
        pub asker_read_count: u32,
        pub responder_read_count: u32,
        /// The read marks.
        pub asker_read_seq: u32,
        pub responder_read_seq: u32,
        pub closed_at: u64,
        pub close_reason: u8,
        /// The id of the latest event's entry in the feed.
        pub last_feed_entry: String,
        // Format 1 ends here.
        /// The format version that the record and its index entries follow. 0 for format 1.
        pub format: u8,
        /// When `last_sender_role` last changed; initially `opened_at`.
        pub waiting_since: u64,
        /// The seq of the responder's last billable message.
        pub last_answer_seq: u32,
        pub reply_invited: bool,
        /// Whether all of the asker's messages since `last_answer_seq` were invited replies.
        pub is_turn_invited: bool,
        /// Whether `keys::RETRACTED_SEQS` may have members.
        pub has_retractions: bool,
        /// The number of corrections sent after closing.
        pub late_correction_count: u8,
        pub remind_before_seconds: u32,
        pub queue: String,
        pub assignment_count: u8,
        /// Oldest first. With these, an event's seq determines who its responder was.
        pub past_assignments: List<AssignmentRecord>,
        /// When each participant's typing indicator was last pushed.
        pub asker_typed_at: u64,
        pub responder_typed_at: u64,
        // Format 2 ends here.
        /// The rounds voided after the `closed` event, which must go on reporting them as used.
        pub late_void_count: u32,
    }
}

layout! {
    /// The responder and the queue that a consultation had until it was reassigned.
    stored "assignment_record": pub struct AssignmentRecord {
        /// The seq of the `assigned` event that ended this assignment.
        pub end_seq: u32,
        pub responder: String,
        pub queue: String,
    }
}

layout! {
    /// A value of `keys::CLAIMS`: the consultation that a claim from a queue has assigned.
    stored "claim_record": pub struct ClaimRecord {
        /// Of the request. A retry has the same one.
        pub digest: [u8; 8],
        pub incarnation: u64,
        pub conversation_id: String,
    }
}

layout! {
    /// The end of an `IndexMember`. Its packed bytes sort by `since` and then by id.
    passed "index_entry": pub struct IndexEntry {
        pub since: u64,
        pub conversation_id: String,
    }
}

impl ConversationState {
    /// Only a consultation has a deadline.
    pub fn is_direct(&self) -> bool {
        self.ttl_seconds == 0
    }

    pub fn is_participant(&self, user_id: &str) -> bool {
        !user_id.is_empty() && (self.asker == user_id || self.responder == user_id)
    }

    /// Returns the responder just after the event `seq` was written. Empty if there was none.
    pub fn get_responder_at(&self, seq: u32) -> &str {
        self.find_past_assignment(seq).map_or(&self.responder, |past| &past.responder)
    }

    /// Returns the queue just after the event `seq` was written. Empty if there was none.
    pub fn get_queue_at(&self, seq: u32) -> &str {
        self.find_past_assignment(seq).map_or(&self.queue, |past| &past.queue)
    }

    /// Returns the seq of each `assigned` event that replaced `user_id` as the responder.
    pub fn find_unassignment_seqs(&self, user_id: &str) -> impl Iterator<Item = u32> {
        let assignments = self.past_assignments.0.iter();
        assignments.filter(move |past| past.responder == user_id).map(|past| past.end_seq)
    }

    fn find_past_assignment(&self, seq: u32) -> Option<&AssignmentRecord> {
        self.past_assignments.0.iter().find(|past| seq < past.end_seq)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn build_reassigned_state() -> ConversationState {
        let past_assignment = |end_seq, responder: &str, queue: &str| AssignmentRecord {
            end_seq,
            responder: responder.into(),
            queue: queue.into(),
        };
        ConversationState {
            asker: "patient".into(),
            responder: "surgeon".into(),
            queue: "surgery".into(),
            past_assignments: List(vec![
                past_assignment(2, "", "triage"),
                past_assignment(5, "nurse", "triage"),
            ]),
            ..ConversationState::default()
        }
    }

    #[test]
    fn assigned_event_belongs_to_the_new_assignment() {
        let state = build_reassigned_state();
        let responders = [1, 2, 4, 5].map(|seq| state.get_responder_at(seq));
        assert_eq!(responders, ["", "nurse", "nurse", "surgeon"]);
        assert_eq!([4, 5].map(|seq| state.get_queue_at(seq)), ["triage", "surgery"]);
    }

    #[test]
    fn former_responder_is_not_a_participant() {
        let state = build_reassigned_state();
        assert!(state.is_participant("patient") && state.is_participant("surgeon"));
        assert!(!state.is_participant("nurse"));
        assert_eq!(state.find_unassignment_seqs("nurse").collect::<Vec<_>>(), [5]);
    }

    #[test]
    fn empty_id_does_not_match_a_vacant_role() {
        assert!(!ConversationState::default().is_participant(""));
    }
}
