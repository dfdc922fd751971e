//! Pushes inbox events to WebSockets. `docs/push.md` describes the protocol for clients.
//!
//! # Data
//!
//! A socket goes through three states, each of which has a timer in `keys::TIMERS` that ends it:
//!
//! 1. **Ticket.** [`create_socket_ticket`] stores the token's permissions, as a `SocketSession`, in
//!    `keys::TICKETS` under the hash of a random secret.
//! 2. **Connected.** [`connect_socket`] redeems the ticket, and moves the session to a key that is
//!    named by the socket's id alone, since API Gateway's later events carry nothing else. It also
//!    lists the socket in its user's account as pending, where it counts towards their limit.
//! 3. **Subscribed.** The client's first valid frame ([`handle_frame`]) clears that
//!    flag. Every write reads its participants' accounts anyway, so its reply has all that
//!    `broadcast_events` needs, and a push takes no further Redis command.
//!
//! # Recovery
//!
//! Delivery is best effort, and a failed push never fails the write. Each page names the cursor that
//! it follows, so a client detects a gap at the next page or heartbeat and requests what it missed.
//!
//! - If a push fails, a resync timer makes the sweep send `behind`, until that succeeds.
//! - If a function dies between its write and its push, the sender's retry is a duplicate, which
//!   sends `behind`.
//! - If a socket closes without a disconnect event, the next push to it or its timer removes it.
//! - If Redis loses a socket's records, its next frame closes it. A server that holds its own sockets
//!   finds them sooner, with [`find_lost_subscriptions`].

mod broadcast_events;
mod close_socket;
mod close_user_sockets;
mod connect_socket;
mod create_socket_ticket;
mod disconnect_socket;
mod failures;
mod find_lost_subscriptions;
mod handle_frame;
mod resync;
mod session;
mod subscribers;
mod ticket;

pub(super) use self::{
    broadcast_events::broadcast_events, close_socket::close_socket,
    close_user_sockets::close_user_sockets, resync::run_scheduled_resync,
    subscribers::push_to_subscribers, ticket::delete_ticket,
};
pub use self::{
    close_socket::close_unknown_socket,
    connect_socket::connect_socket,
    create_socket_ticket::create_socket_ticket,
    disconnect_socket::disconnect_socket,
    find_lost_subscriptions::{Subscription, find_lost_subscriptions},
    handle_frame::handle_frame,
};
