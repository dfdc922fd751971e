//! The packed records that more than one script uses.
//!
//! Times are epoch milliseconds unless a field says otherwise. An absent time or seq is 0, and an
//! absent id is empty. A stored record may gain fields at its end; any other change to one is a new
//! format version.

mod call;
mod conversation;
mod deletion;
mod erasure;
mod event;
mod file;
mod outbox;
mod recovery;
mod socket;
mod tenant;
mod user;

pub use self::{
    call::{CallContext, WriteTarget},
    conversation::{AssignmentRecord, ClaimRecord, ConversationState, IndexEntry},
    deletion::DeletionRecord,
    erasure::ErasureRecord,
    event::{Correction, EventHeader, EventPointer, RoundChange, StoredReceipt},
    file::FileRecord,
    outbox::OutboxRecord,
    recovery::StalePointers,
    socket::{SocketRecord, SocketSession},
    tenant::{FORMAT_VERSION, TenantRecord},
    user::{Account, Presence, WaitingPoll},
};
use crate::layout::{Layout, LayoutDescriptor};

/// The layouts that any script may pack and unpack.
pub const LAYOUTS: &[&LayoutDescriptor] = &[
    CallContext::DESCRIPTOR,
    WriteTarget::DESCRIPTOR,
    TenantRecord::DESCRIPTOR,
    Account::DESCRIPTOR,
    // A script unpacks a layout through the last field that it uses anywhere. With this second name,
    // only a large batch pays for reaching the batch quota's fields at the end of the account.
    &LayoutDescriptor { name: "batch_account", ..*Account::DESCRIPTOR },
    SocketRecord::DESCRIPTOR,
    SocketSession::DESCRIPTOR,
    Presence::DESCRIPTOR,
    WaitingPoll::DESCRIPTOR,
    ConversationState::DESCRIPTOR,
    AssignmentRecord::DESCRIPTOR,
    ClaimRecord::DESCRIPTOR,
    IndexEntry::DESCRIPTOR,
    EventHeader::DESCRIPTOR,
    EventPointer::DESCRIPTOR,
    Correction::DESCRIPTOR,
    StoredReceipt::DESCRIPTOR,
    FileRecord::DESCRIPTOR,
    OutboxRecord::DESCRIPTOR,
    DeletionRecord::DESCRIPTOR,
    RoundChange::DESCRIPTOR,
    ErasureRecord::DESCRIPTOR,
    StalePointers::DESCRIPTOR,
];
