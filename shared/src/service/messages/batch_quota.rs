//! Limits the large batches that a sender submits, whether or not they are stored.
//!
//! The other quotas count only what is stored, but a duplicate or a rejected batch costs Redis
//! almost as much.

use chat_rounds_schema::scripts::messages::ChargeBatch;

use crate::{Result, auth::Permission, service::RequestContext};

/// A batch up to this size costs Redis about as much as any other rejected request.
const MAX_UNCHARGED_BYTES: u32 = 4 * 1024;
/// Merely receiving a larger batch is most of its cost to Redis, so a separate script charges it
/// first. A smaller one is charged by its own script, which saves a round trip.
const MAX_INLINE_CHARGE_BYTES: u32 = 48 * 1024;
/// The least that `bytes_per_day` charges for an event beside its content.
const OVERHEAD_BYTES: u32 = 240;

/// Charges a very large batch. Returns the bytes that the batch's own script must still charge, or
/// 0. `contents` are the encoded contents of the batch's events.
pub(super) async fn precharge_batch(
    context: RequestContext<'_>,
    contents: &[&[u8]],
) -> Result<u32> {
    let byte_count = contents.iter().map(|content| content.len() as u32 + OVERHEAD_BYTES).sum();
    if byte_count <= MAX_UNCHARGED_BYTES
        || context.principal.has_permission(Permission::BypassLimits)
    {
        return Ok(0);
    }
    if byte_count <= MAX_INLINE_CHARGE_BYTES {
        return Ok(byte_count);
    }
    // Boxed, so that it does not enlarge the future of every send.
    Box::pin(context.run_script(&ChargeBatch { byte_count })).await?;
    Ok(0)
}
