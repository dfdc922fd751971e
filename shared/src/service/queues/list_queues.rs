//! Lists queues with their lengths.

use chat_rounds_schema::scripts::queues::{ListQueues, QueueDetails};

use crate::{
    Result,
    auth::Permission,
    model::{QueueList, QueueSummary, Time},
    service::RequestContext,
};

/// Bounds the time for which one script blocks Redis.
const BATCH_SIZE: usize = 100;
/// Keeps the response well within Lambda's limit.
const MAX_QUEUE_COUNT: usize = 10_000;

/// Returns every non-empty queue to an admin or a reader, and to a user the queues of their token.
pub async fn list_queues(context: RequestContext<'_>) -> Result<QueueList> {
    let details = if context.principal.has_permission(Permission::ReadAll) {
        read_all_queues(context).await?
    } else {
        read_token_queues(context).await?
    };
    let mut queues: Vec<_> = details.into_iter().map(render_queue).collect();
    queues.sort_unstable_by(|left, right| left.name.cmp(&right.name));
    Ok(QueueList { queues })
}

async fn read_all_queues(context: RequestContext<'_>) -> Result<Vec<QueueDetails>> {
    let mut queues: Vec<QueueDetails> = Vec::new();
    loop {
        let after_name = queues.last().map(|queue| queue.name.clone()).unwrap_or_default();
        let script = ListQueues { names: Vec::new(), after_name, count: BATCH_SIZE };
        let batch = context.run_script(&script).await?.0;
        let is_last_batch = batch.len() < BATCH_SIZE;
        queues.extend(batch);
        if is_last_batch || queues.len() >= MAX_QUEUE_COUNT {
            return Ok(queues);
        }
    }
}

async fn read_token_queues(context: RequestContext<'_>) -> Result<Vec<QueueDetails>> {
    let names = &context.principal.require_identity()?.queues;
    let mut queues = Vec::new();
    // A token without queues also runs the script once, which checks its login and its quota.
    for batch in names.chunks(BATCH_SIZE).chain(names.is_empty().then_some(&names[..])) {
        let names = batch.iter().map(|name| name.0.clone()).collect();
        let script = ListQueues { names, after_name: String::new(), count: 0 };
        queues.extend(context.run_script(&script).await?.0);
    }
    Ok(queues)
}

fn render_queue(QueueDetails { name, waiting_count, first_entry }: QueueDetails) -> QueueSummary {
    let oldest_waiting_since = first_entry.map(|entry| Time(entry.since));
    QueueSummary { name, waiting_count, oldest_waiting_since }
}
