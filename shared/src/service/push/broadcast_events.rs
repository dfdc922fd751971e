//! Pushes the events of a write to its participants' sockets, using only its script's reply.

use std::sync::OnceLock;

use bytes::Bytes;
use chat_rounds_schema::{
    keys,
    records::{Account, ConversationState},
    script::ReplyReader,
    scripts::push::Subscribers,
};
use futures_util::future::join_all;

use super::{
    failures::log_cleanup_failure,
    resync::{request_resync, schedule_resync},
    subscribers::push_to_subscribers,
};
use crate::{
    Error, Result,
    auth::Permission,
    db::stored_event::{EventPayload, StoredEvent},
    model::{EntryId, Frame, JsonItems, MAX_FRAME_EVENT_BYTES},
    service::{
        context::RequestContext,
        events::encode_cursor,
        visibility::{View, render_event},
    },
};

/// What `build_reply` in `lua/lib/transaction.lua` appends to a result, before the recipients.
struct PushPayload<'a> {
    conversation_id: &'a str,
    is_single_login: bool,
    state: ConversationState,
    encoded_events: Vec<Vec<u8>>,
    /// Caches [`Self::render_events`] for each [`View`].
    rendered_events: [OnceLock<Option<JsonItems>>; 3],
}

/// A participant who has subscribed sockets.
struct Recipient {
    user_id: String,
    /// As it was before the write.
    account: Account,
    /// The last entry that the write added to the user's inbox. `None` for a duplicate.
    new_entry_id: Option<EntryId>,
}

/// Failures are only logged, because the write has already succeeded.
pub async fn broadcast_events(
    context: RequestContext<'_>,
    conversation_id: &str,
    reader: ReplyReader,
) {
    let (payload, recipients) = match decode_payload(conversation_id, reader) {
        Ok(decoded) => decoded,
        Err(error) => return log_cleanup_failure(Err(error)),
    };
    let pushes = recipients.into_iter().map(|recipient| push_to_user(context, recipient, &payload));
    join_all(pushes).await.into_iter().for_each(log_cleanup_failure);
    // In the harness, this lets the sockets' tasks write the frames before the HTTP response is sent.
    tokio::task::yield_now().await;
}

fn decode_payload(
    conversation_id: &str,
    mut reader: ReplyReader,
) -> Result<(PushPayload<'_>, Vec<Recipient>)> {
    let payload = PushPayload {
        conversation_id,
        is_single_login: reader.read()?,
        state: reader.read()?,
        encoded_events: reader.read_list()?,
        rendered_events: Default::default(),
    };
    let mut recipients = Vec::new();
    while !reader.is_empty() {
        recipients.push(Recipient {
            user_id: reader.read()?,
            account: reader.read()?,
            new_entry_id: reader.read::<String>()?.parse().ok(),
        });
    }
    Ok((payload, recipients))
}

async fn push_to_user(
    context: RequestContext<'_>,
    recipient: Recipient,
    payload: &PushPayload<'_>,
) -> Result<()> {
    let Recipient { user_id, mut account, new_entry_id } = recipient;
    // The resync futures are boxed, so that they do not enlarge the future of every push.
    let Some(new_entry_id) = new_entry_id else {
        return Box::pin(request_resync(context, &user_id)).await;
    };
    let principal = context.principal;
    if user_id == context.user_id && !principal.has_permission(Permission::BypassLimits) {
        // This write may itself have replaced a login, after `account` was read.
        account.auth_time = account.auth_time.max(principal.auth_time().unwrap_or(0));
    }

    let inbox_key = context.build_key(keys::INBOX, &user_id);
    let previous_entry_id = account.get_last_inbox_entry().parse().map_err(Error::decode)?;
    let after = encode_cursor(inbox_key, previous_entry_id);
    let cursor = encode_cursor(inbox_key, new_entry_id);
    let build_frame =
        |view| Some(payload.build_frame(payload.refine_view(view, &user_id), &after, &cursor));
    let subscribers = Subscribers { is_single_login: payload.is_single_login, account };
    if !push_to_subscribers(context, &user_id, &subscribers, &build_frame).await {
        Box::pin(schedule_resync(context, &user_id)).await?;
    }
    Ok(())
}

impl PushPayload<'_> {
    /// `socket_view` knows only the socket's token, and not whether its user is the responder. That
    /// matters only for a note, so other events are rendered once for both participants.
    fn refine_view(&self, socket_view: View, user_id: &str) -> View {
        let is_note = |encoded: &Vec<u8>| {
            StoredEvent::decode(encoded)
                .is_ok_and(|event| matches!(event.content.payload, EventPayload::Note { .. }))
        };
        match (socket_view, View::for_user(&self.state, user_id)) {
            (View::Participant, View::Responder) if self.encoded_events.iter().any(is_note) => {
                View::Responder
            }
            _ => socket_view,
        }
    }

    /// Returns a page with all of the write's events, or else `behind`.
    fn build_frame(&self, view: View, after: &str, cursor: &str) -> Bytes {
        let frame =
            match self.rendered_events[view as usize].get_or_init(|| self.render_events(view)) {
                Some(events) => {
                    Frame::Page { after: Some(after), cursor, events, more: false, reset: false }
                }
                None => Frame::Behind,
            };
        frame.to_json()
    }

    /// Returns `None` if the events do not fit in one frame, or one of them cannot be rendered.
    fn render_events(&self, view: View) -> Option<JsonItems> {
        let mut events = JsonItems::default();
        for encoded in &self.encoded_events {
            let stored = StoredEvent::decode(encoded).ok()?;
            let event = render_event(stored, self.conversation_id, &self.state, view).ok()??;
            if !events.try_push(&event, MAX_FRAME_EVENT_BYTES) {
                return None;
            }
        }
        Some(events)
    }
}
