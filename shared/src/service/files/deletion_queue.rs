//! Deletes objects from the bucket.
//!
//! Every operation that removes a file only adds it to the tenant's `keys::DELETION_QUEUE` (see
//! `lua/lib/deletion_queue.lua`), so none of them waits for the bucket. A member leaves the queue
//! after its deletion has succeeded, so a crash only repeats a deletion.

use chat_rounds_schema::{
    keys::{self, KeyScope},
    members::DeletionMember,
    scripts::deletion_queue::{
        ConfirmDeletion, EnqueueDeletions, EnqueueOrphanedObjects, HasPendingDeletions,
        RequeueDeletion,
    },
};
use futures_util::future::join_all;

use crate::{Error, Result, service::RequestContext};

/// The maximum number of objects that one script adds to the queue.
const ENQUEUE_BATCH_SIZE: usize = 100;
/// Each deletion needs a connection to the bucket.
const DELETION_CONCURRENCY: usize = 16;
const MISSING_BUCKET: &str = "objects are queued for deletion, but FILES_URL is not set";

/// Whether the acting user's erasure must wait for the bucket.
pub async fn has_pending_deletions(context: RequestContext<'_>) -> Result<bool> {
    context.run_script(&HasPendingDeletions {}).await
}

/// Queues objects that may have no record in Redis. The erasures of `owner_ids` wait for them, or
/// every erasure if there is no owner.
pub async fn enqueue_deletions(
    context: RequestContext<'_>,
    object_keys: &[String],
    owner_ids: &[&str],
) -> Result<()> {
    for batch in object_keys.chunks(ENQUEUE_BATCH_SIZE) {
        let owners = owner_ids.iter().flat_map(|user_id| [user_id, "\0"]).collect();
        let script = EnqueueDeletions { object_keys: batch.into(), owners };
        context.with_new_deadline().run_script(&script).await?;
    }
    Ok(())
}

/// Fires a `Timer::Redelete`.
pub async fn requeue_deletion(
    context: RequestContext<'_>,
    attempt: &str,
    object_key: &str,
) -> Result<()> {
    context
        .run_script(&RequeueDeletion { attempt: attempt.into(), object_key: object_key.into() })
        .await
}

/// Processes one batch of the queue, chosen at random so that a member which always fails blocks no
/// other. Returns the number of objects deleted for each member; the list is empty if the queue is.
pub async fn process_deletion_queue(context: RequestContext<'_>) -> Result<Vec<Result<u64>>> {
    let queue_key = context.build_key(keys::DELETION_QUEUE, "");
    let members: Vec<String> =
        context.query(redis::cmd("SRANDMEMBER").arg(queue_key).arg(DELETION_CONCURRENCY)).await?;
    let context = context.with_new_deadline();
    Ok(join_all(members.iter().map(|member| process_member(context, member))).await)
}

async fn process_member(context: RequestContext<'_>, member: &str) -> Result<u64> {
    match DeletionMember::parse(member) {
        Some(DeletionMember::Conversation { conversation_id }) => {
            let scope = KeyScope { conversation_id: &conversation_id, ..context.key_scope() };
            let script = EnqueueOrphanedObjects {
                conversation_id: conversation_id.clone(),
                batch_size: ENQUEUE_BATCH_SIZE,
            };
            context.run_scoped_script(&script, scope).await.map(|()| 0)
        }
        Some(DeletionMember::Object { object_key }) => {
            let bucket = (context.backend.bucket.as_ref())
                .ok_or_else(|| Error::unavailable(MISSING_BUCKET, MISSING_BUCKET))?;
            let started_at = context.now();
            bucket.delete_object(&object_key).await?;
            context
                .with_new_deadline()
                .run_script(&ConfirmDeletion { object_key, started_at })
                .await
        }
        None => Err(Error::decode("unknown member in the deletion queue")),
    }
}
