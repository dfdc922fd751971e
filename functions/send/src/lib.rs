//! The routes with which participants write to a conversation.

mod files;
mod messages;
mod push;
mod read_marks;

chat_rounds_shared::routes! {
    messages::send_messages,
    messages::retract_message,
    messages::send_notice,
    messages::send_note,
    read_marks::mark_read,
    files::create_upload,
    push::create_socket_ticket,
    push::send_typing,
}
