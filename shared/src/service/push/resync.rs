//! Tells a user's sockets that they may have missed events. They are sent `behind` instead of the
//! events, which may have been retracted or erased since they were written.

use chat_rounds_schema::scripts::push::{
    ClaimResync, CompleteResync, RequestResync, ScheduleResync, Subscribers,
};

use super::{session::create_cleanup_context, subscribers::push_to_subscribers};
use crate::{Result, model::Frame, service::context::RequestContext};

/// How long until a claimed resync is due again. This is shorter than the sweep's period on AWS, and
/// longer than most sweeps take.
const RESYNC_LEASE_MS: u64 = 20_000;

/// Resyncs after a duplicate write, whose first attempt may have died before it pushed.
pub(super) async fn request_resync(context: RequestContext<'_>, user_id: &str) -> Result<()> {
    let context = create_cleanup_context(context, user_id);
    if let Some(subscribers) = context.run_script(&RequestResync {}).await?
        && !push_behind_frame(context, user_id, &subscribers).await
    {
        schedule_resync(context, user_id).await?;
    }
    Ok(())
}

/// Leaves the resync to the sweep, after a push has failed.
pub(super) async fn schedule_resync(context: RequestContext<'_>, user_id: &str) -> Result<()> {
    create_cleanup_context(context, user_id).run_script(&ScheduleResync {}).await
}

/// Runs a resync whose timer is due. If a push fails, the timer fires again when the lease expires.
pub async fn run_scheduled_resync(context: RequestContext<'_>, user_id: &str) -> Result<()> {
    let context = context.as_system().act_as(user_id).with_new_deadline();
    let lease_expires_at = context.now() + RESYNC_LEASE_MS;
    if let Some(subscribers) = context.run_script(&ClaimResync { lease_expires_at }).await?
        && push_behind_frame(context, user_id, &subscribers).await
    {
        context.with_new_deadline().run_script(&CompleteResync { lease_expires_at }).await?;
    }
    Ok(())
}

/// Returns whether every open socket accepted the frame.
async fn push_behind_frame(
    context: RequestContext<'_>,
    user_id: &str,
    subscribers: &Subscribers,
) -> bool {
    push_to_subscribers(context, user_id, subscribers, &|_| Some(Frame::Behind.to_json())).await
}
