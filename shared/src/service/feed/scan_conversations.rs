//! Enumerates a tenant's conversations without the feed and without scanning the keyspace.

use std::collections::BTreeSet;

use chat_rounds_schema::{
    keys::{self, KeyKind},
    members::{RetentionMember, Timer},
};

use crate::{Result, service::RequestContext};

const BATCH_SIZE: usize = 1000;

/// Returns the conversation id in a sorted set's member, if it has one.
type MemberParser = fn(&str) -> Option<String>;

/// Every conversation is in one of these sorted sets. Closing moves it from the first to the
/// second, so a scan in this order misses none.
const SORTED_SETS: [(KeyKind, MemberParser); 2] = [
    (keys::TIMERS, |member| match Timer::parse(member)? {
        Timer::Deadline { conversation_id } => Some(conversation_id),
        _ => None,
    }),
    (keys::RETENTION_INDEX, |member| match RetentionMember::parse(member)? {
        RetentionMember::Conversation { conversation_id } => Some(conversation_id),
        RetentionMember::User { .. } => None,
    }),
];

/// The position of a scan. The default is its start.
#[derive(Clone, Copy, Default)]
pub struct ScanCursor {
    set_index: usize,
    zscan_cursor: u64,
}

/// Returns one batch of conversation ids, and the cursor of the next batch if there is one.
pub async fn scan_conversation_ids(
    context: RequestContext<'_>,
    mut cursor: ScanCursor,
) -> Result<(BTreeSet<String>, Option<ScanCursor>)> {
    let mut ids = BTreeSet::new();
    while let Some(&(key_kind, parse_member)) = SORTED_SETS.get(cursor.set_index) {
        if ids.len() >= BATCH_SIZE {
            return Ok((ids, Some(cursor)));
        }
        let mut command = redis::cmd("ZSCAN");
        command.arg((context.build_key(key_kind, ""), cursor.zscan_cursor, "COUNT", BATCH_SIZE));
        let (zscan_cursor, members): (u64, Vec<(String, String)>) =
            context.with_new_deadline().query(&command).await?;
        ids.extend(members.iter().filter_map(|(member, _score)| parse_member(member)));
        let set_index = cursor.set_index + usize::from(zscan_cursor == 0);
        cursor = ScanCursor { set_index, zscan_cursor };
    }
    Ok((ids, None))
}
