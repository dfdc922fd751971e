//! Returns claimed deliveries to the outbox without an attempt.

use chat_rounds_schema::{
    layout::Layout,
    scripts::outbox::{DeferDeliveries, Deferral, PendingDelivery},
};

use crate::{Result, service::RequestContext};

pub struct DeferredDelivery {
    pub delivery: PendingDelivery,
    /// Deferred deliveries are claimed in ascending order of this.
    pub rank: u32,
    /// If so, its retry period starts only when it is claimed again.
    pub is_first_attempt: bool,
}

pub async fn defer_deliveries(
    context: RequestContext<'_>,
    deliveries: Vec<DeferredDelivery>,
) -> Result<()> {
    let to_deferral = |DeferredDelivery { delivery, rank, is_first_attempt }| Deferral {
        rank,
        is_first_attempt,
        delivery: delivery.pack(),
    };
    let deferrals = deliveries.into_iter().map(to_deferral).collect();
    context.run_script(&DeferDeliveries { deferrals }).await
}
