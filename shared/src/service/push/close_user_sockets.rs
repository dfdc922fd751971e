//! Removes a user's sockets and tickets when the user is erased, since both contain the user's id.

use chat_rounds_schema::{
    keys::{self, KeyKind},
    members::Timer,
    records::SocketSession,
};
use futures_util::future::try_join_all;
use redis::FromRedisValue;

use super::{close_socket::close_socket, ticket::delete_ticket};
use crate::{Result, model::SocketCloseReason, service::context::RequestContext};

/// The `COUNT` of each `ZSCAN` and `HSCAN`.
const SCAN_BATCH_SIZE: usize = 1000;

pub async fn close_user_sockets(context: RequestContext<'_>, user_id: &str) -> Result<()> {
    // The account lacks a socket that has sent no frame yet, but every socket has a timer.
    let select_socket_id = |member: String, _due_at: f64| match Timer::parse(&member)? {
        Timer::Socket { socket_id, user_id: owner_id } if owner_id == user_id => Some(socket_id),
        _ => None,
    };
    let socket_ids = scan_key(context, "ZSCAN", keys::TIMERS, select_socket_id).await?;
    let reason = SocketCloseReason::UnknownSocket;
    try_join_all(socket_ids.iter().map(|id| close_socket(context, user_id, id, reason))).await?;

    let select_ticket_hash =
        |hash: String, session: SocketSession| (session.user_id == user_id).then_some(hash);
    let ticket_hashes = scan_key(context, "HSCAN", keys::TICKETS, select_ticket_hash).await?;
    let context = context.with_new_deadline();
    try_join_all(ticket_hashes.iter().map(|hash| delete_ticket(context, hash))).await?;
    Ok(())
}

/// Scans one of the tenant's keys with `command`, and collects what `select` returns for its pairs
/// of a member and a score, or of a field and a value.
async fn scan_key<T: FromRedisValue>(
    context: RequestContext<'_>,
    command: &str,
    key_kind: KeyKind,
    select: impl Fn(String, T) -> Option<String>,
) -> Result<Vec<String>> {
    let mut selected = Vec::new();
    let mut cursor = 0;
    loop {
        let mut scan = redis::cmd(command);
        scan.arg((context.build_key(key_kind, ""), cursor, "COUNT", SCAN_BATCH_SIZE));
        let (next_cursor, pairs): (u64, Vec<(String, T)>) =
            context.with_new_deadline().query(&scan).await?;
        selected.extend(pairs.into_iter().filter_map(|(name, value)| select(name, value)));
        if next_cursor == 0 {
            return Ok(selected);
        }
        cursor = next_cursor;
    }
}
