//! Queues of consultations that have no responder. A queue is a range of the tenant's index, and
//! exists only while it has members.

mod claim_conversation;
mod list_queues;

pub(super) use self::claim_conversation::expire_claim;
pub use self::{claim_conversation::claim_conversation, list_queues::list_queues};
