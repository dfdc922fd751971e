//! The signature of every script in `lua/`, by feature.

pub mod activity;
pub mod archive;
pub mod conversations;
pub mod deletion_queue;
pub mod erasure;
pub mod events;
pub mod feed;
pub mod files;
pub mod messages;
pub mod outbox;
pub mod pending_work;
pub mod push;
pub mod queues;
pub mod recovery;
pub mod retention;
pub mod tenants;
pub mod timers;

use crate::script::ScriptDescriptor;

const FEATURES: &[&[&ScriptDescriptor]] = &[
    activity::SCRIPTS,
    archive::SCRIPTS,
    conversations::SCRIPTS,
    deletion_queue::SCRIPTS,
    erasure::SCRIPTS,
    events::SCRIPTS,
    feed::SCRIPTS,
    files::SCRIPTS,
    messages::SCRIPTS,
    outbox::SCRIPTS,
    pending_work::SCRIPTS,
    push::SCRIPTS,
    queues::SCRIPTS,
    recovery::SCRIPTS,
    retention::SCRIPTS,
    tenants::SCRIPTS,
    timers::SCRIPTS,
];

pub fn list_scripts() -> impl Iterator<Item = &'static ScriptDescriptor> {
    FEATURES.iter().copied().flatten().copied()
}
