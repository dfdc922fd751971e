//! Indexes, for search, the events that an earlier release or tokenizer version archived.

use chat_rounds_archive::{Archive, ArchiveError, search::index_next_batch};

/// Runs until every event is indexed. It can be cancelled at any point.
pub async fn index_earlier_events(archive: &Archive) -> Result<(), ArchiveError> {
    let mut connection = archive.acquire_connection().await?;
    while index_next_batch(&mut connection).await? {}
    archive.release_connection(connection).await;
    Ok(())
}
