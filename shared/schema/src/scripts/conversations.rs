//! The scripts in `lua/conversations`. A `content` is the encoded content of the event to append.

use crate::{
    layout,
    records::{ConversationState, IndexEntry},
    reply,
    script::FlatList,
    scripts,
};

scripts! {
    /// Opens a consultation. A term that is `None` takes the policy's value.
    transaction "conversations/open": pub struct OpenConversation {
        pub incarnation: u64,
        /// Of the request. A retry has the same one.
        pub digest: [u8; 8],
        pub queue: String,
        /// -1 for no budget.
        pub rounds: Option<i64>,
        pub ttl_seconds: Option<u64>,
        pub answer_within_seconds: Option<u64>,
        pub messages_per_turn: Option<u64>,
        pub remind_before_seconds: Option<u64>,
        pub content: Vec<u8>,
    } -> OpenReply;

    /// Assigns a consultation to a responder or a queue. An absent id is empty.
    transaction "conversations/assign": pub struct AssignConversation {
        pub idempotency_key: [u8; 14],
        /// Of the request. A retry has the same one.
        pub digest: [u8; 8],
        pub responder: String,
        pub queue: String,
        /// The responder whom the caller expects the consultation to have.
        pub replaces: String,
        pub content: Vec<u8>,
    } -> ConversationSnapshot;

    /// Adds rounds or time to a consultation, once for each grant id.
    transaction "conversations/grant": pub struct GrantRounds {
        pub idempotency_key: [u8; 14],
        /// Replaces `idempotency_key` for a responder who is not the consultation's first.
        pub later_responder_key: [u8; 14],
        pub amounts: GrantAmounts,
        pub content: Vec<u8>,
    } -> ConversationSnapshot;

    /// Closes a consultation.
    transaction "conversations/close": pub struct CloseConversation {
        pub content: Vec<u8>,
    } -> ConversationSnapshot;

    /// Erases a conversation.
    transaction "conversations/erase": pub struct EraseConversation {
        pub contents: ErasureContents,
    } -> ();

    /// Upgrades a conversation from an earlier format.
    transaction "conversations/upgrade": pub struct UpgradeConversation {} -> ();

    /// Replaces `Timer::Upgrade { after_entry }` with the timer of the next batch, if there is one.
    tenant "conversations/advance_upgrade": pub struct AdvanceUpgrade {
        pub after_entry: String,
        pub next_after_entry: Option<String>,
    } -> ();

    /// Returns the position of each consultation in its queue, from 1.
    tenant "conversations/get_queue_positions": pub struct GetQueuePositions {
        pub consultations: Vec<QueuedConsultation>,
    } -> Vec<u32>;

    /// Reads the details of the conversations in `KeyScope::each`.
    tenant "conversations/describe": pub struct DescribeConversations {} -> DescribeReply;

    /// Reads one page of the subject's conversation list.
    tenant "conversations/list_for_user": pub struct ListUserConversations {
        /// The exclusive upper bound of the scores' absolute values. It is decimal text, because
        /// Lua would format a number of this size with too few digits.
        pub before_score: String,
        /// The limit for open conversations, and separately for closed ones.
        pub count: usize,
        pub includes_open: bool,
        pub includes_closed: bool,
        /// Whether the subject is the acting user. Only then is an empty inbox created.
        pub is_own_list: bool,
    } -> UserListReply;

    /// Reads one page of an index of open consultations.
    tenant "conversations/list_for_tenant": pub struct ListTenantConversations {
        /// An `IndexMember` with an empty entry.
        pub index_prefix: String,
        /// The packed [`IndexEntry`] that ended the previous page, or empty.
        pub after_entry: Vec<u8>,
        pub count: usize,
    } -> IndexPageReply;

    /// Reads one page of the consultations that need an answer from the subject.
    tenant "conversations/list_for_responder": pub struct ListResponderConversations {
        /// The subject's id.
        pub user_id: String,
        /// The packed [`IndexEntry`] that ended the previous page, or empty.
        pub after_entry: Vec<u8>,
        pub count: usize,
    } -> IndexPageReply;
}

layout! {
    passed "queued_consultation": pub struct QueuedConsultation {
        pub queue: String,
        /// Its packed [`IndexEntry`].
        pub entry: Vec<u8>,
    }
}

layout! {
    /// The packed record is also stored under the grant's idempotency key, so it cannot change.
    passed "grant_amounts": pub struct GrantAmounts {
        pub rounds: u32,
        pub extend_seconds: u32,
    }
}

layout! {
    /// The contents of the events that erasing a conversation may append.
    passed "erasure_contents": pub struct ErasureContents {
        /// For `closed`, if the consultation is open.
        pub closed_content: Vec<u8>,
        /// For `closed`, if the consultation is past its deadline.
        pub expired_content: Vec<u8>,
        pub erased_content: Vec<u8>,
    }
}

reply! {
    /// A conversation as a script left it.
    "snapshot": pub struct ConversationSnapshot {
        pub state: ConversationState,
        /// A consultation's oldest stored event, which has the metadata if it is `opened`.
        pub first_event: Option<Vec<u8>>,
    }
}

reply! {
    "open_reply": pub struct OpenReply {
        /// False if an earlier request opened the conversation.
        pub is_created: bool,
        pub snapshot: ConversationSnapshot,
    }
}

reply! {
    "describe_reply": pub struct DescribeReply {
        /// The policy's `share_presence`.
        pub shares_presence: bool,
        /// How many of the ids the script processed before the reply was full. At least one.
        pub processed_count: usize,
        pub conversations: FlatList<ConversationDetails>,
        /// Whether any erasure of a user is under way in the tenant.
        pub has_active_erasures: bool,
    }
}

reply! {
    "conversation_details": pub struct ConversationDetails {
        /// The position of the conversation's id in `KeyScope::each`.
        pub index: usize,
        pub state: ConversationState,
        /// As in [`ConversationSnapshot`].
        pub first_event: Option<Vec<u8>>,
        pub last_message: Option<Vec<u8>>,
        pub asker_unread_count: u32,
        pub responder_unread_count: u32,
    }
}

reply! {
    "user_list_reply": pub struct UserListReply {
        /// The id of the inbox's last entry.
        pub last_entry_id: Option<String>,
        /// Conversation ids with their scores, latest activity first.
        pub open: Vec<(String, f64)>,
        /// As `open`, with negative scores.
        pub closed: Vec<(String, f64)>,
    }
}

reply! {
    "index_page_reply": pub struct IndexPageReply {
        /// The id of the last entry of the feed, or for a responder's list of their inbox.
        pub last_entry_id: Option<String>,
        pub entries: Vec<IndexEntry>,
    }
}
