//! Push over WebSocket.

mod broadcast;
mod closing;
mod functions;
mod local_transport;
mod quotas;
mod sync;
mod tickets;
