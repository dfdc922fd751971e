//! The routes that poll for events, the queue counts and the health check.

mod events;
mod health;
mod queues;

chat_rounds_shared::routes! {
    queues::list_queues,
    events::poll_inbox,
    events::poll_feed,
    health::check_health,
}
