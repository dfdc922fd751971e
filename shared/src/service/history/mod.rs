//! Reading one conversation's events, from Redis, the archive or both.

mod get_history;
mod read_events;

pub use self::{
    get_history::get_history,
    read_events::{EventsRead, read_events},
};
pub(super) use self::{
    get_history::{look_up_event, look_up_events},
    read_events::read_file_message,
};
