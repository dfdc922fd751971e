//! Runs one tenant's repair from wherever it has got to.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use chat_rounds_schema::scripts::recovery::{
    FinishRepair, GetRepairProgress, RepairProgress, SkipConversations,
};
use futures_util::future::try_join_all;

use super::{
    candidates::{Candidate, find_candidates},
    restore_conversation::{prepare_restore, restore_conversation},
    staging::{Repair, RepairError},
    verification::{ArchiveVersion, begin_repair},
};
use crate::{Result, db::archive::ArchiveReader, service::RequestContext};

/// The number of conversations whose first page of events is read concurrently.
const PREFETCH_COUNT: usize = 8;

/// Repairs the tenant, and adds the number of conversations that it restores to `restored_count`.
/// Call [`verify_tenant`](super::verify_tenant) afterwards. The future may be dropped at any point.
pub async fn repair_tenant(
    context: RequestContext<'_>,
    reader: &dyn ArchiveReader,
    archived: ArchiveVersion,
    restored_count: &AtomicU64,
) -> Result<()> {
    begin_repair(context, reader, archived).await?;
    while let Some(progress) = get_progress(context).await? {
        match run_repair(&mut Repair::new(context, progress), reader, restored_count).await {
            Ok(()) | Err(RepairError::Conflict) => {}
            Err(RepairError::Failed(error)) => return Err(error),
        }
    }
    Ok(())
}

/// Ends a repair without restoring anything more, for a tenant whose archive has been turned off.
pub async fn abandon_repair(context: RequestContext<'_>) -> Result<()> {
    while let Some(progress) = get_progress(context).await? {
        if let Err(RepairError::Failed(error)) =
            finish_repair(&mut Repair::new(context, progress)).await
        {
            return Err(error);
        }
    }
    Ok(())
}

async fn get_progress(context: RequestContext<'_>) -> Result<Option<RepairProgress>> {
    context.with_new_deadline().run_script(&GetRepairProgress {}).await
}

async fn run_repair(
    repair: &mut Repair<'_>,
    reader: &dyn ArchiveReader,
    restored_count: &AtomicU64,
) -> Result<(), RepairError> {
    let mut after_id = repair.progress.repair.through_id.clone();
    while let Some((candidates, last_id)) = find_candidates(repair, reader, &after_id).await? {
        for chunk in candidates.chunks(PREFETCH_COUNT) {
            restore_candidates(repair, reader, chunk, restored_count).await?;
        }
        let script = SkipConversations { step: repair.take_step(), through_id: last_id.clone() };
        repair.run_step(&script).await?;
        after_id = last_id;
    }
    finish_repair(repair).await
}

async fn restore_candidates(
    repair: &mut Repair<'_>,
    reader: &dyn ArchiveReader,
    candidates: &[Candidate],
    restored_count: &AtomicU64,
) -> Result<(), RepairError> {
    let context = repair.context();
    let preparations =
        candidates.iter().map(|candidate| prepare_restore(context, reader, candidate));
    for plan in try_join_all(preparations).await?.into_iter().flatten() {
        restore_conversation(repair, reader, plan).await?;
        restored_count.fetch_add(1, Relaxed);
    }
    Ok(())
}

async fn finish_repair(repair: &mut Repair<'_>) -> Result<(), RepairError> {
    loop {
        let script = FinishRepair { step: repair.take_step() };
        if repair.run_step(&script).await? {
            return Ok(());
        }
    }
}
