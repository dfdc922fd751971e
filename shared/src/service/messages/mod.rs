//! What participants and admins write in a conversation: messages, notices, notes, retractions,
//! read marks and typing indicators.

mod batch_quota;
mod encode_message;
mod mark_read;
mod receipts;
mod retract_message;
mod send_messages;
mod send_note;
mod send_notice;
mod typing;
mod void_round;

pub use self::{
    mark_read::mark_read, retract_message::retract_message, send_messages::send_messages,
    send_note::send_note, send_notice::send_notice, typing::send_typing,
};
