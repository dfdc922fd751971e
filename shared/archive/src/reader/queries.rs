//! The queries behind `ArchiveReader`.

use chat_rounds_schema::constants::MAX_PAGE_BYTES;
use chat_rounds_shared::{
    Result,
    db::archive::{
        ArchiveReader, ArchivedConversation, ConversationKey, ConversationOutline, EventRange,
        EventSlice,
    },
    model::ArchiveListCursor,
};
use futures_util::future::BoxFuture;
use tokio_postgres::types::Type;

use super::{
    columns::{get_integer, get_time, to_timestamp},
    conversation_row::decode_conversation,
    event_row::encode_event,
    pool::ArchivePool,
};

impl ArchiveReader for ArchivePool {
    fn get_shared_limit(&self) -> Option<usize> {
        self.shared_limit
    }

    fn load_conversations<'a>(
        &'a self,
        tenant: &'a str,
        ids: &'a [&'a str],
    ) -> BoxFuture<'a, Result<Vec<ArchivedConversation>>> {
        Box::pin(async move {
            let sql = include_str!("sql/select_conversations.sql");
            let rows = self.query(sql, &[(&tenant, Type::TEXT), (&ids, Type::TEXT_ARRAY)]).await?;
            rows.iter().map(decode_conversation).collect()
        })
    }

    fn list_conversations<'a>(
        &'a self,
        tenant: &'a str,
        user_id: &'a str,
        after: &'a ArchiveListCursor,
        count: usize,
    ) -> BoxFuture<'a, Result<Vec<ArchiveListCursor>>> {
        Box::pin(async move {
            let (opened_at, incarnation) =
                (to_timestamp(after.opened_at), after.incarnation as i64);
            let count = count as i64;
            let parameters = [
                (&tenant as _, Type::TEXT),
                (&user_id as _, Type::TEXT),
                (&opened_at as _, Type::TIMESTAMPTZ),
                (&after.conversation_id as _, Type::TEXT),
                (&incarnation as _, Type::INT8),
                (&count as _, Type::INT8),
            ];
            let rows = self.query(include_str!("sql/list_conversations.sql"), &parameters).await?;
            let positions = rows.iter().map(|row| ArchiveListCursor {
                opened_at: get_time(row, "opened_at"),
                conversation_id: row.get("id"),
                incarnation: get_integer(row, "incarnation"),
            });
            Ok(positions.collect())
        })
    }

    fn list_outlines<'a>(
        &'a self,
        tenant: &'a str,
        after_id: &'a str,
        count: usize,
    ) -> BoxFuture<'a, Result<Vec<ConversationOutline>>> {
        Box::pin(async move {
            let (sql, count) = (include_str!("sql/list_outlines.sql"), count as i64);
            let rows = self
                .query(sql, &[(&tenant, Type::TEXT), (&after_id, Type::TEXT), (&count, Type::INT8)])
                .await?;
            let outlines = rows.iter().map(|row| ConversationOutline {
                id: row.get("id"),
                incarnation: get_integer(row, "incarnation"),
                last_event_seq: get_integer(row, "last_event_seq"),
                updated_at: get_time(row, "updated_at"),
                is_direct: row.get("is_direct"),
                is_open_consultation: row.get("is_open_consultation"),
            });
            Ok(outlines.collect())
        })
    }

    fn load_policy<'a>(
        &'a self,
        tenant: &'a str,
    ) -> BoxFuture<'a, Result<Option<serde_json::Value>>> {
        Box::pin(async move {
            let sql = "SELECT policy FROM chat_rounds.positions WHERE tenant = $1";
            let rows = self.query(sql, &[(&tenant, Type::TEXT)]).await?;
            Ok(rows.first().and_then(|row| row.get("policy")))
        })
    }

    fn read_events<'a>(
        &'a self,
        ConversationKey { tenant, id, incarnation }: ConversationKey<'a>,
        range: EventRange,
        file_id: Option<&'a str>,
    ) -> BoxFuture<'a, Result<EventSlice>> {
        Box::pin(async move {
            let direction = if range.is_newest_first { "DESC" } else { "ASC" };
            let sql = include_str!("sql/select_events.sql").replace("{direction}", direction);
            let [incarnation, after_seq, before_seq] =
                [incarnation, range.after_seq, range.before_seq].map(u64::cast_signed);
            let [count, max_bytes] = [range.count, MAX_PAGE_BYTES].map(|number| number as i64);
            let parameters = [
                (&tenant as _, Type::TEXT),
                (&id as _, Type::TEXT),
                (&incarnation as _, Type::INT8),
                (&after_seq as _, Type::INT8),
                (&before_seq as _, Type::INT8),
                (&file_id as _, Type::TEXT),
                (&count as _, Type::INT8),
                (&max_bytes as _, Type::INT8),
            ];
            let rows = self.query(&sql, &parameters).await?;
            let events = rows.iter().filter_map(|row| encode_event(row).transpose());
            Ok(EventSlice {
                events: events.collect::<Result<_>>()?,
                has_more: !rows.is_empty() && rows.iter().all(|row| row.get("has_next")),
            })
        })
    }
}
