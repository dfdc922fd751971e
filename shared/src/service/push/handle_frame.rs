//! Responds to a client's frame, which is a [`SyncRequest`].

use bytes::Bytes;
use chat_rounds_schema::{
    records::{SocketRecord, SocketSession},
    script::Packed,
    scripts::push::{ChargeInvalidFrame, Subscribe, SubscribeReply},
};

use super::{
    close_socket::{close_socket, close_unknown_socket},
    disconnect_socket::disconnect_socket,
    failures::log_delivery_failure,
    find_lost_subscriptions::Subscription,
    session::load_session,
    subscribers::push_to_subscribers,
};
use crate::{
    Code, Result,
    auth::{Identity, Role},
    model::{Cursor, Frame, MAX_FRAME_EVENT_BYTES, SocketCloseReason, SyncRequest, Tenant, UserId},
    push_transport::DeliveryError,
    service::{backend::Backend, context::RequestContext, events::read_inbox_page},
};

/// Sends the socket a page, an `error` frame or a `closing` frame. Returns its subscription after a
/// page. An error is also returned, for the log.
pub async fn handle_frame(
    backend: &Backend,
    socket_id: &str,
    text: &str,
) -> Result<Option<Subscription>> {
    let session = match load_session(backend, socket_id).await {
        Ok(Some(session)) => session,
        Ok(None) => {
            close_unknown_socket(backend, socket_id).await;
            return Ok(None);
        }
        Err(error) => return send_response(backend, socket_id, Err(error)).await.map(|()| None),
    };
    let identity = build_identity(&session);
    let context = backend.request_context(&identity);
    let close = |reason| close_socket(context, &session.user_id, socket_id, reason);
    if session.expires_at <= context.now() {
        return close(SocketCloseReason::TokenExpired).await.map(|()| None);
    }
    match build_response(context, session.to_record(socket_id), text).await {
        Err(error) if matches!(error.code, Code::LoginReplaced | Code::Unauthorized) => {
            close(SocketCloseReason::LoginReplaced).await?;
            return Err(error);
        }
        response => send_response(backend, socket_id, response).await?,
    }
    let SocketSession { tenant, user_id, .. } = session;
    Ok(Some(Subscription { tenant, user_id, socket_id: socket_id.into() }))
}

/// Subscribes before it reads the inbox, so that every event is either in the response or pushed.
async fn build_response(
    context: RequestContext<'_>,
    socket: SocketRecord,
    text: &str,
) -> Result<Bytes> {
    let SyncRequest { after } = match validate_frame(text) {
        Ok(request) => request,
        Err(error) => return context.run_script(&ChargeInvalidFrame {}).await.and(Err(error)),
    };
    subscribe_socket(context, socket).await?;

    let cursor = after.clone().filter(|cursor| !cursor.is_empty());
    let page = read_inbox_page(context.with_new_deadline(), cursor, MAX_FRAME_EVENT_BYTES).await?;
    // The next event is too large for a frame.
    if page.more && page.events.items.is_empty() {
        return Ok(Frame::Behind.to_json());
    }
    let frame = Frame::Page {
        after: after.as_deref(),
        cursor: &page.cursor,
        events: &page.events,
        more: page.more,
        reset: page.reset,
    };
    Ok(frame.to_json())
}

fn validate_frame(text: &str) -> Result<SyncRequest> {
    let request = SyncRequest::parse(text)?;
    if let Some(cursor) = request.after.as_deref().filter(|cursor| !cursor.is_empty()) {
        Cursor::decode(cursor)?;
    }
    Ok(request)
}

async fn subscribe_socket(context: RequestContext<'_>, socket: SocketRecord) -> Result<()> {
    let SubscribeReply { subscribers, evicted_socket } =
        context.run_script(&Subscribe { socket: Packed(socket) }).await?;
    if let Some(evicted) = evicted_socket {
        let reason = SocketCloseReason::TooManySockets;
        close_socket(context, context.user_id, &evicted.id, reason).await?;
    }
    // This may be the first request of a new login. Pushing no frame closes the older logins' sockets.
    push_to_subscribers(context, context.user_id, &subscribers, &|_| None).await;
    Ok(())
}

/// A lost response needs no resync: the client repeats its request, or polls.
async fn send_response(backend: &Backend, socket_id: &str, response: Result<Bytes>) -> Result<()> {
    let frame = response.clone().unwrap_or_else(|error| Frame::from_error(&error).to_json());
    let delivery_result = backend.push_transport.send_frame(socket_id, &frame).await;
    log_delivery_failure(&delivery_result);
    if delivery_result == Err(DeliveryError::Gone) {
        disconnect_socket(backend, socket_id).await?;
    }
    response.map(drop)
}

/// A socket only reads, so an admin's has the role of a reader.
fn build_identity(session: &SocketSession) -> Identity {
    Identity {
        tenant: Tenant(session.tenant.clone()),
        user_id: UserId(session.user_id.clone()),
        role: if session.can_read_all { Role::Reader } else { Role::User },
        queues: Vec::new(),
        auth_time: Some(session.auth_time).filter(|&auth_time| auth_time > 0),
        expires_at: session.expires_at / 1000,
    }
}
