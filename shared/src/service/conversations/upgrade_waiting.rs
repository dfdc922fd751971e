//! Upgrades a tenant's waiting consultations from format 2, which had no responder index.
//!
//! Any other conversation has the same index entries in both formats, and is upgraded by its next
//! write. The timer holds the position, so an interrupted sweep repeats at most one batch.

use chat_rounds_schema::{
    layout::Layout,
    members::IndexMember,
    records::IndexEntry,
    scripts::conversations::{AdvanceUpgrade, ListTenantConversations},
};
use futures_util::TryStreamExt;

use crate::{
    Error, Result,
    concurrency::map_concurrently,
    service::{RequestContext, transaction::upgrade_conversation},
};

const BATCH_SIZE: usize = 100;
const UPGRADE_CONCURRENCY: usize = 8;

/// Fires a `Timer::Upgrade`.
pub(in crate::service) async fn upgrade_waiting_batch(
    context: RequestContext<'_>,
    after_entry: &str,
) -> Result<()> {
    let script = ListTenantConversations {
        index_prefix: IndexMember::Waiting { entry: String::new() }.to_string(),
        after_entry: hex::decode(after_entry).map_err(Error::decode)?,
        count: BATCH_SIZE,
    };
    let entries = context.run_script(&script).await?.entries;
    let next_after_entry = entries.get(BATCH_SIZE - 1).map(|entry| hex::encode(entry.pack()));
    let upgrade = |entry: IndexEntry| async move {
        upgrade_conversation(context.with_new_deadline(), &entry.conversation_id).await
    };
    map_concurrently(entries, UPGRADE_CONCURRENCY, upgrade).try_collect::<()>().await?;

    let script = AdvanceUpgrade { after_entry: after_entry.into(), next_after_entry };
    context.with_new_deadline().run_script(&script).await
}
