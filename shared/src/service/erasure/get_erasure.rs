//! Reads an erasure's record.

use chat_rounds_schema::{keys, records::ErasureRecord};

use crate::{
    Result,
    model::{EntryId, Time},
    service::{RequestContext, events::parse_entry_id},
};

pub struct Erasure {
    pub(super) key: String,
    pub(super) conversation_count: u32,
    /// Empty if the erasure is done or its record is lost. The fields below are then unset too.
    pub user_id: String,
    /// The admin who requested it, unless they are the erased user.
    pub actor: Option<String>,
    pub requested_at: Time,
    /// The request's position in the feed.
    pub feed_entry_id: EntryId,
}

pub async fn get_erasure(context: RequestContext<'_>, erasure_key: &str) -> Result<Erasure> {
    let hash_key = context.build_key(keys::ERASURES, "");
    let record: Option<ErasureRecord> =
        context.query(redis::cmd("HGET").arg(hash_key).arg(erasure_key)).await?;
    let record = record.unwrap_or_default();
    let actor = record.get_actor().map(Into::into);
    let ErasureRecord { user_id, requested_at, feed_entry, conversation_count, .. } = record;
    let feed_entry_id = match user_id.is_empty() {
        true => EntryId::default(),
        false => parse_entry_id(&feed_entry)?,
    };
    Ok(Erasure {
        key: erasure_key.into(),
        conversation_count,
        actor,
        user_id,
        requested_at: Time(requested_at),
        feed_entry_id,
    })
}
