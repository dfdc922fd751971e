//! Who may see which events, and what is masked for them.
//!
//! Everything here is a pure function of a conversation's state and the reader, so it applies to
//! events from any store. Histories, polls, pushed frames, downloads and the feed all use it.

mod conversation;
mod event;
mod view;

pub use self::{
    conversation::render_conversation,
    event::{render_erased_assignment, render_event},
    view::{InboxVisibility, View, get_inbox_visibility},
};
