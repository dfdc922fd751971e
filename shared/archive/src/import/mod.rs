//! Imports finished conversations, each whole or not at all.
//!
//! # Data structures
//!
//! - An imported conversation has ordinary rows in `conversations` and `events`, and its
//!   `import_digest` identifies its content. It never enters Redis, so it causes no push or webhook.
//! - `import_staging` holds what an unfinished import has stored so far: the parts of a large
//!   conversation, and the key of each object that it may have uploaded.
//!
//! # Recovery
//!
//! - One transaction inserts a conversation and deletes its staging rows. The incarnation is derived
//!   from the id, so the primary key rejects the second of two concurrent imports.
//! - A key is staged before its upload URL is returned, and a retry gets the same key. So every
//!   object is named by either an event or a staging row.
//! - The sweep discards staging rows, with their objects, a day after their last use.

mod discard;
mod import_conversations;
mod insert;
mod staging;

pub use self::{
    discard::{discard_expired_staging, discard_user_staging},
    import_conversations::{import_conversations, stage_part},
};
