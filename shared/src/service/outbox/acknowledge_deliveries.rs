//! Records the results of delivery attempts.

use chat_rounds_schema::{
    layout::Layout,
    script::Packed,
    scripts::outbox::{AcknowledgeDeliveries, AttemptResult, ConcurrencyLimit, PendingDelivery},
};

use crate::{
    Result,
    model::Time,
    service::{RequestContext, feed::WEBHOOKS_CONSUMER},
};

pub struct Acknowledgement {
    pub delivery: PendingDelivery,
    /// `None` removes the delivery from the outbox: it has succeeded, or was skipped or given up.
    pub retry_at: Option<Time>,
}

pub async fn acknowledge_deliveries(
    context: RequestContext<'_>,
    acknowledgements: Vec<Acknowledgement>,
    concurrency_limit: &ConcurrencyLimit,
) -> Result<()> {
    let to_result = |Acknowledgement { delivery, retry_at }| AttemptResult {
        retry_at: retry_at.map_or(0, |time| time.0),
        delivery: delivery.pack(),
    };
    let script = AcknowledgeDeliveries {
        consumer: WEBHOOKS_CONSUMER.into(),
        concurrency_limit: Packed(concurrency_limit.clone()),
        results: acknowledgements.into_iter().map(to_result).collect(),
    };
    context.run_script(&script).await
}
