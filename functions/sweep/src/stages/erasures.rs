//! Continues the erasures whose part in Redis is complete: erases each user from the archive, and
//! then marks the erasure as done. `service::erasure` describes the whole protocol.

use std::collections::VecDeque;

use chat_rounds_archive::{
    Archive, ArchiveError, ArchiveSetting, import::discard_user_staging, writer::erase_user_batch,
};
use chat_rounds_shared::service::{
    erasure::{Erasure, count_archived_conversations, finish_erasure, get_erasure},
    feed::{ARCHIVE_CONSUMER, Consumers},
};

use crate::run::{SweepRun, TenantWork};

pub struct TenantErasure {
    tenant: String,
    erasure: Erasure,
}

/// Adds to `ready` each erasure for which the archive has nothing left to erase.
pub async fn erase_users(
    run: &SweepRun<'_>,
    tenants: &[TenantWork],
    consumers: &Consumers,
    archive: &ArchiveSetting,
    ready: &mut Vec<TenantErasure>,
) {
    let mut queue = VecDeque::new();
    for TenantWork { name, pending, .. } in tenants {
        // Until the feed is copied, the archive could still receive rows that name the user.
        if consumers
            .find_lagging_offset(ARCHIVE_CONSUMER, &pending.offsets, pending.feed_end)
            .is_some()
        {
            continue;
        }
        for erasure_key in &pending.unfinished_erasure_keys {
            let result = get_erasure(run.backend.system_context(name), erasure_key).await;
            if let Some(erasure) = run.check_result(name, result) {
                queue.push_back(TenantErasure { tenant: name.clone(), erasure });
            }
        }
    }
    match archive {
        ArchiveSetting::Enabled(archive) if !queue.is_empty() => {
            let result = erase_from_archive(run, queue, archive, ready).await;
            result.unwrap_or_else(|outage| run.record_error(outage));
        }
        // Redis has an archive that this sweep cannot reach, so the erasures stay pending.
        _ if consumers.contains(ARCHIVE_CONSUMER) => {}
        _ => ready.extend(queue),
    }
}

/// Fails only on an outage. Any other error is recorded, and the other erasures continue.
async fn erase_from_archive(
    run: &SweepRun<'_>,
    mut queue: VecDeque<TenantErasure>,
    archive: &Archive,
    ready: &mut Vec<TenantErasure>,
) -> Result<(), ArchiveError> {
    let mut connection = archive.acquire_connection().await?;
    while let Some(mut item) = queue.pop_front() {
        let TenantErasure { tenant, erasure } = &mut item;
        // A concurrent sweep has finished it, or its record is lost.
        if erasure.user_id.is_empty() {
            ready.push(item);
            continue;
        }
        let erase_batch = async {
            discard_user_staging(&mut connection, run.backend, tenant, &erasure.user_id).await?;
            erase_user_batch(&mut connection, run.backend, tenant, erasure).await
        };
        match erase_batch.await {
            Ok(0) => ready.push(item),
            Ok(erased_count) => {
                let context = run.backend.system_context(tenant);
                let result = count_archived_conversations(context, erasure, erased_count).await;
                run.check_result(tenant, result);
                queue.push_back(item);
            }
            Err(error) if error.is_outage() => return Err(error),
            Err(error) => run.record_tenant_error(tenant, error),
        }
    }
    archive.release_connection(connection).await;
    Ok(())
}

pub async fn finish_erasures(run: &SweepRun<'_>, ready: Vec<TenantErasure>) {
    for TenantErasure { tenant, erasure } in ready {
        let result = finish_erasure(run.backend.system_context(&tenant), &erasure).await;
        run.check_result(&tenant, result);
    }
}
