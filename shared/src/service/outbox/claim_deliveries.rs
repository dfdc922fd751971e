//! Leases deliveries to a worker.

use std::time::Duration;

use chat_rounds_schema::scripts::outbox::{Claim, ClaimDeliveries};

use crate::{Result, model::Time, service::RequestContext};

pub struct ClaimRequest {
    /// When webhooks were enabled. Only later events are delivered.
    pub enabled_at: Time,
    /// The maximum number of deliveries. With 0, the claim only reports whether any are due.
    pub count: usize,
    /// No other worker gets the deliveries until this has elapsed.
    pub lease: Duration,
    /// A deferred delivery with a higher rank is not claimed.
    pub max_deferred_rank: u32,
    /// If so, nothing is claimed until a sweep has compared the tenant with the archive.
    pub has_archive: bool,
}

pub async fn claim_deliveries(context: RequestContext<'_>, request: ClaimRequest) -> Result<Claim> {
    let ClaimRequest { enabled_at: Time(enabled_at), count, lease, max_deferred_rank, has_archive } =
        request;
    let lease_ms = lease.as_millis() as u64;
    context
        .run_script(&ClaimDeliveries {
            enabled_at,
            count,
            lease_ms,
            max_deferred_rank,
            has_archive,
        })
        .await
}
