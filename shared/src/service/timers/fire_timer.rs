//! Dispatches a due timer to the feature that set it.

use std::time::Duration;

use chat_rounds_schema::{
    members::Timer,
    scripts::timers::{CloseExpired, PostponeTimer, PostponeUpgrade, SendReminder},
};

use crate::{
    Result,
    db::stored_event::EventPayload,
    model::SocketCloseReason,
    service::{
        RequestContext,
        conversations::upgrade_waiting_batch,
        erasure::run_erasure_batch,
        files::{expire_upload, requeue_deletion},
        push::{close_socket, delete_ticket, run_scheduled_resync},
        queues::expire_claim,
        transaction::{run_transaction, upgrade_conversation},
    },
};

const FAILED_TIMER_DELAY: Duration = Duration::from_secs(5);
const UNKNOWN_TIMER_DELAY: Duration = Duration::from_mins(1);

#[derive(Debug, Clone)]
pub enum DueTimer {
    Known(Timer),
    /// A timer that a later version set. It is left for that version to fire.
    Unknown {
        member: String,
    },
    /// The deadline of a consultation in format 1, whether or not it has passed. Upgrading the
    /// consultation replaces it with a [`Timer::Deadline`].
    FormatV1Deadline {
        conversation_id: String,
    },
}

impl DueTimer {
    pub(crate) fn parse(member: String) -> Self {
        Timer::parse(&member).map_or(Self::Unknown { member }, Self::Known)
    }

    /// Whether a timer may be due immediately as a result of firing this one.
    pub(crate) fn has_follow_up(&self) -> bool {
        matches!(
            self,
            Self::Known(Timer::Erasure { .. } | Timer::Upgrade { .. })
                | Self::FormatV1Deadline { .. }
        )
    }
}

/// Returns the number of consultations that this call closed, 1 or 0. A timer that fails is
/// postponed, so that it does not block the timers behind it.
pub async fn fire_timer(context: RequestContext<'_>, timer: &DueTimer) -> Result<u64> {
    let result = match timer {
        DueTimer::Known(timer) => dispatch_timer(context, timer).await,
        DueTimer::Unknown { .. } => {
            postpone_timer(context, timer, UNKNOWN_TIMER_DELAY).await.map(|()| 0)
        }
        DueTimer::FormatV1Deadline { conversation_id } => {
            upgrade_conversation(context, conversation_id).await.map(|()| 0)
        }
    };
    if result.is_err() {
        // The timer's own error is the more informative one.
        _ = postpone_timer(context.with_new_deadline(), timer, FAILED_TIMER_DELAY).await;
    }
    result
}

async fn dispatch_timer(context: RequestContext<'_>, timer: &Timer) -> Result<u64> {
    match timer {
        Timer::Deadline { conversation_id } => {
            let script = CloseExpired { content: context.encode_content(EventPayload::Closed) };
            return run_transaction(context, conversation_id, &script).await.map(u64::from);
        }
        Timer::Reminder { conversation_id } => {
            let script = SendReminder { content: context.encode_content(EventPayload::Expiring) };
            run_transaction(context, conversation_id, &script).await?;
        }
        Timer::Upload { object_key, file_id, conversation_id } => {
            expire_upload(context, conversation_id, file_id, object_key).await?;
        }
        Timer::Redelete { attempt, object_key } => {
            requeue_deletion(context, attempt, object_key).await?;
        }
        Timer::Ticket { ticket_hash } => delete_ticket(context, ticket_hash).await?,
        Timer::Socket { socket_id, user_id } => {
            close_socket(context, user_id, socket_id, SocketCloseReason::TokenExpired).await?;
        }
        Timer::Resync { user_id } => run_scheduled_resync(context, user_id).await?,
        Timer::Erasure { erasure_key } => run_erasure_batch(context, erasure_key).await?,
        Timer::Claim { claim_key } => expire_claim(context, claim_key).await?,
        Timer::Upgrade { after_entry } => upgrade_waiting_batch(context, after_entry).await?,
    }
    Ok(0)
}

async fn postpone_timer(
    context: RequestContext<'_>,
    timer: &DueTimer,
    delay: Duration,
) -> Result<()> {
    let delay_ms = delay.as_millis() as u64;
    let member = match timer {
        DueTimer::Known(timer) => timer.to_string(),
        DueTimer::Unknown { member } => member.clone(),
        DueTimer::FormatV1Deadline { conversation_id } => {
            let conversation_id = conversation_id.clone();
            return context.run_script(&PostponeUpgrade { conversation_id, delay_ms }).await;
        }
    };
    context.run_script(&PostponeTimer { member, delay_ms }).await
}
