//! Bounded concurrency within one task.

use futures_util::{Stream, StreamExt, stream};

/// Runs `operation` on each of `items`, with at most `limit` in progress at a time, and yields the
/// outputs in completion order. Dropping the stream cancels the operations in progress.
pub fn map_concurrently<Items, Operation>(
    items: Items,
    limit: usize,
    operation: impl FnMut(Items::Item) -> Operation + Send,
) -> impl Stream<Item = Operation::Output> + Send
where
    Items: IntoIterator<IntoIter: Send>,
    Operation: Future + Send,
{
    stream::iter(items).map(operation).buffer_unordered(limit)
}
