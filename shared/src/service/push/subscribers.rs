//! Sends a frame to all of a user's subscribed sockets. Every push goes through here, where each
//! socket's token expiry and login are checked.

use std::sync::OnceLock;

use bytes::Bytes;
use chat_rounds_schema::{records::SocketRecord, scripts::push::Subscribers};
use futures_util::future::join_all;

use super::{
    close_socket::close_socket,
    disconnect_socket::remove_socket,
    failures::{log_cleanup_failure, log_delivery_failure},
};
use crate::{
    model::SocketCloseReason,
    push_transport::DeliveryError,
    service::{context::RequestContext, visibility::View},
};

/// Returns the frame for the sockets with a given view, or `None` to send them nothing.
type FrameBuilder<'a> = &'a (dyn Fn(View) -> Option<Bytes> + Sync);

/// Pushes to `user_id`'s sockets concurrently. It closes those that are no longer authorized, and
/// removes those that are gone. Returns whether every other socket accepted its frame.
pub async fn push_to_subscribers(
    context: RequestContext<'_>,
    user_id: &str,
    subscribers: &Subscribers,
    build_frame: FrameBuilder<'_>,
) -> bool {
    // Sockets with the same view share one buffer, however long their clients leave it unread.
    let (own_frame, privileged_frame) = (OnceLock::new(), OnceLock::new());
    let get_frame = |view: View| {
        let frame = if matches!(view, View::Privileged) { &privileged_frame } else { &own_frame };
        frame.get_or_init(|| build_frame(view)).clone()
    };
    let sockets = subscribers.account.sockets.0.iter();
    let pushes =
        sockets.map(|socket| push_to_socket(context, user_id, subscribers, socket, &get_frame));
    !join_all(pushes).await.contains(&false)
}

/// Returns false if the socket may be open and has missed its frame.
async fn push_to_socket(
    context: RequestContext<'_>,
    user_id: &str,
    subscribers: &Subscribers,
    socket: &SocketRecord,
    build_frame: FrameBuilder<'_>,
) -> bool {
    // The cleanup futures are boxed, so that they do not enlarge the future of every push.
    if let Some(reason) = find_close_reason(subscribers, socket, context.now()) {
        log_cleanup_failure(Box::pin(close_socket(context, user_id, &socket.id, reason)).await);
        return true;
    }
    if socket.is_pending {
        return true;
    }
    let view = if socket.can_read_all { View::Privileged } else { View::Participant };
    let Some(frame) = build_frame(view) else { return true };

    let result = context.backend.push_transport.send_frame(&socket.id, &frame).await;
    log_delivery_failure(&result);
    match result {
        Ok(()) => true,
        Err(DeliveryError::Gone) => {
            log_cleanup_failure(Box::pin(remove_socket(context, user_id, &socket.id)).await);
            true
        }
        Err(DeliveryError::Failed { .. }) => false,
    }
}

/// Returns why `socket` is no longer authorized at `now`, if it is not.
fn find_close_reason(
    subscribers: &Subscribers,
    socket: &SocketRecord,
    now: u64,
) -> Option<SocketCloseReason> {
    let needs_latest_login = subscribers.is_single_login && !socket.can_read_all;
    let has_latest_login =
        socket.auth_time > 0 && socket.auth_time >= subscribers.account.auth_time;
    if socket.expires_at <= now {
        Some(SocketCloseReason::TokenExpired)
    } else if needs_latest_login && !has_latest_login {
        Some(SocketCloseReason::LoginReplaced)
    } else {
        None
    }
}

#[cfg(test)]
mod tests {
    use chat_rounds_schema::records::Account;

    use super::*;

    const EXPIRES_AT: u64 = 5000;
    const LATEST_AUTH_TIME: u64 = 100;

    fn build_subscribers(is_single_login: bool) -> Subscribers {
        let account = Account { auth_time: LATEST_AUTH_TIME, ..Account::default() };
        Subscribers { is_single_login, account }
    }

    fn build_socket(auth_time: u64, can_read_all: bool) -> SocketRecord {
        SocketRecord {
            id: "socket".into(),
            expires_at: EXPIRES_AT,
            auth_time,
            can_read_all,
            is_pending: false,
        }
    }

    #[test]
    fn socket_closes_at_its_expiry_time() {
        let (subscribers, socket) = (build_subscribers(false), build_socket(0, true));
        assert_eq!(find_close_reason(&subscribers, &socket, EXPIRES_AT - 1), None);
        let reason = find_close_reason(&subscribers, &socket, EXPIRES_AT);
        assert_eq!(reason, Some(SocketCloseReason::TokenExpired));
    }

    #[test]
    fn single_login_closes_only_a_users_socket_from_an_older_login() {
        let replaced = Some(SocketCloseReason::LoginReplaced);
        for (is_single_login, auth_time, can_read_all, expected) in [
            (true, LATEST_AUTH_TIME, false, None),
            (true, LATEST_AUTH_TIME - 1, false, replaced),
            (true, 0, false, replaced),
            (true, 0, true, None),
            (false, 0, false, None),
        ] {
            let subscribers = build_subscribers(is_single_login);
            let reason = find_close_reason(&subscribers, &build_socket(auth_time, can_read_all), 0);
            assert_eq!(reason, expected, "{is_single_login} {auth_time} {can_read_all}");
        }
    }
}
