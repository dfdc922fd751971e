//! Every operation on stored data, by feature. An operation is a function that takes a
//! [`RequestContext`] and runs the script at the same path under `lua/`. `docs/architecture.md`
//! describes the keys, the records and the reasons for the design.
//!
//! Shared by all features:
//! - `backend`: the clients that a process creates once.
//! - `context`: who is calling, and the call of a tenant's script.
//! - `transaction`: the call of a script that writes to a conversation.
//! - `erasure_backlog`: finds what a pending erasure of a user has yet to reach.
//! - `erase_before_read`: applies a pending erasure of a user to what a read would return.
//! - [`visibility`]: who may see which events, and with what masked. It does no I/O.
//!
//! Features:
//! - [`conversations`], [`messages`], [`files`], [`queues`], [`tenants`]: the API's resources.
//! - [`history`]: reading one conversation's events.
//! - [`events`]: reading inboxes and the feed.
//! - [`archive`]: reading what only the archive holds.
//! - [`search`]: finding messages in the archive.
//! - [`push`]: WebSocket connections, and the frames that they are sent.
//! - [`feed`], [`timers`], [`retention`]: the steps of the sweep.
//! - [`erasure`]: erasing a user.
//! - [`outbox`]: the events that webhooks have yet to deliver.

pub mod archive;
mod backend;
mod context;
pub mod conversations;
mod erase_before_read;
pub mod erasure;
mod erasure_backlog;
pub mod events;
pub mod feed;
pub mod files;
pub mod history;
pub mod messages;
pub mod outbox;
pub mod push;
pub mod queues;
pub mod recovery;
pub mod retention;
pub mod search;
pub mod tenants;
pub mod timers;
mod transaction;
pub mod visibility;

pub use self::{backend::Backend, context::RequestContext};
