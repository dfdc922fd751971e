//! Opening, changing, reading and listing conversations.

mod assign_conversation;
mod close_conversation;
mod describe;
mod erase_conversation;
mod grant_rounds;
mod list_archived;
mod list_conversations;
mod open_conversation;
mod presence;
mod queue_positions;
mod read_whole_conversation;
mod snapshot;
mod upgrade_waiting;

pub use self::{
    assign_conversation::assign_conversation,
    close_conversation::close_conversation,
    describe::get_conversation,
    erase_conversation::erase_conversation,
    grant_rounds::grant_rounds,
    list_conversations::list_conversations,
    open_conversation::{OpenedConversation, open_conversation},
    read_whole_conversation::{WholeConversation, read_whole_conversation},
};
pub(super) use self::{
    describe::get_summaries, snapshot::render_snapshot, upgrade_waiting::upgrade_waiting_batch,
};
