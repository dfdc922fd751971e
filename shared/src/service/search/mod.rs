//! Searching the archive's messages, notices and notes.
//!
//! The index applies the caller's permissions as the archive knows them. Redis may know of a later
//! erasure, retraction or reassignment, so each candidate is then checked against it, and rendered
//! by the code that renders a history. A rejected candidate is replaced by querying again, so a page
//! is never short. A conversation that was just assigned to the caller is found through their list
//! in Redis.

mod index;
mod search_events;
mod verify_candidates;

pub use self::{
    index::{Candidate, SearchFilter, SearchIndex},
    search_events::search_events,
};
