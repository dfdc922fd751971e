//! Trims a tenant's feed.

use chat_rounds_schema::scripts::retention::TrimFeed;

use super::bounds::PurgeBounds;
use crate::{Result, service::RequestContext};

/// Deletes one batch of the entries that are past retention and that every consumer has processed.
pub async fn trim_feed(context: RequestContext<'_>, bounds: PurgeBounds) -> Result<u64> {
    let script = TrimFeed {
        consumed_through_id: bounds.consumed_through.to_string(),
        eviction_cutoff: bounds.eviction_cutoff,
    };
    context.run_script(&script).await
}
