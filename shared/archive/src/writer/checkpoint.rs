//! The archive's record of how much of each tenant it has copied.

use std::collections::HashMap;

use chat_rounds_shared::{model::EntryId, service::recovery::ArchiveVersion};
use futures_util::{TryStreamExt, future::ready};
use tokio::time::timeout;
use tokio_postgres::SimpleQueryMessage;

use crate::{
    ArchiveError, Connection,
    connection::{SET_TRANSACTION_LIMITS, TRANSACTION_TIMEOUT},
};

const SELECT_CHECKPOINTS: &str = "SELECT tenant, entry, is_listed, version,
        (SELECT true FROM chat_rounds.gaps WHERE tenant = p.tenant LIMIT 1) AS has_gaps
    FROM chat_rounds.positions AS p";

#[derive(Clone, Copy, Default)]
pub struct Checkpoint {
    /// The last feed entry that has been copied.
    pub entry_id: EntryId,
    /// Whether the scan that records the gaps has finished. Stored as `is_listed`.
    pub is_scan_complete: bool,
    pub has_gaps: bool,
    /// The tenant's `archive_version` at the last commit.
    pub version: u64,
}

impl Checkpoint {
    pub fn get_version(self) -> ArchiveVersion {
        ArchiveVersion { version: self.version, entry_id: self.entry_id }
    }
}

/// Returns the checkpoints by tenant. A tenant that has never been archived has none.
pub async fn load_checkpoints(
    connection: &Connection,
) -> Result<HashMap<String, Checkpoint>, ArchiveError> {
    let query = format!("{SET_TRANSACTION_LIMITS} {SELECT_CHECKPOINTS}");
    let read_rows = async {
        let messages = connection.client.simple_query_raw(&query).await?;
        messages.try_filter_map(|message| ready(Ok(parse_row(message)))).try_collect().await
    };
    Ok(timeout(TRANSACTION_TIMEOUT, read_rows).await??)
}

fn parse_row(message: SimpleQueryMessage) -> Option<(String, Checkpoint)> {
    let SimpleQueryMessage::Row(row) = message else { return None };
    let checkpoint = Checkpoint {
        entry_id: row.get("entry")?.parse().ok()?,
        is_scan_complete: row.get("is_listed") == Some("t"),
        has_gaps: row.get("has_gaps") == Some("t"),
        version: row.get("version")?.parse().ok()?,
    };
    Some((row.get("tenant")?.into(), checkpoint))
}
