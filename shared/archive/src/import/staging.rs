//! Stores and loads the parts and the object keys of unfinished imports.

use std::collections::{BTreeMap, HashMap};

use chat_rounds_shared::{
    Error, Result,
    model::{ImportPartRequest, ImportedConversation, ImportedFile, ImportedMessage, Time},
    service::{archive::ArchiveSession, files::ImportBucket},
};
use serde_json::{Value, json};
use tokio::time::timeout;
use tokio_postgres::{
    Row,
    types::{ToSql, Type},
};

use crate::{
    ArchiveError, ArchivePool,
    connection::{SET_TRANSACTION_LIMITS, TRANSACTION_TIMEOUT},
};

/// A conversation has one object for each distinct content.
pub struct StagedFile<'a> {
    pub file: &'a ImportedFile,
    pub object_key: String,
    pub is_uploaded: bool,
}

pub async fn store_part(
    session: &ArchiveSession<'_>,
    request: &ImportPartRequest,
) -> Result<(), ArchiveError> {
    let row = json!({
        "conversation": request.conversation, "digest": hex::encode(request.digest),
        "item": format!("part:{:02}", request.index.0), "asker": request.asker,
        "messages": serde_json::to_string(&request.messages).expect("the keys are strings"),
    });
    execute_statement(session, include_str!("sql/stage_items.sql"), vec![row]).await.map(drop)
}

/// Returns the messages of the conversation's parts in order, or `None` if a part is missing.
pub async fn load_parts(
    session: &ArchiveSession<'_>,
    conversation: &ImportedConversation,
) -> Result<Option<Vec<ImportedMessage>>> {
    let (tenant, id, digest) =
        (session.context().tenant(), &*conversation.id, &conversation.digest[..]);
    let end_item = format!("part:{:02}", conversation.part_count() - 1);
    let parameters: [(&(dyn ToSql + Sync), Type); 4] =
        [(&tenant, Type::TEXT), (&id, Type::TEXT), (&digest, Type::BYTEA), (&end_item, Type::TEXT)];
    let pool = ArchivePool::from_session(session);
    let rows = pool.query(include_str!("sql/select_parts.sql"), &parameters).await?;
    if rows.len() as u64 != conversation.part_count() {
        return Ok(None);
    }
    let mut messages = Vec::new();
    for row in rows {
        let part: Vec<ImportedMessage> = serde_json::from_str(row.get("messages"))
            .map_err(|_| Error::decode("a staged part is not valid JSON"))?;
        messages.extend(part);
    }
    Ok(Some(messages))
}

pub async fn delete_parts(
    session: &ArchiveSession<'_>,
    conversation: &ImportedConversation,
) -> Result<(), ArchiveError> {
    let row = json!({"conversation": conversation.id, "digest": hex::encode(conversation.digest)});
    execute_statement(session, include_str!("sql/delete_parts.sql"), vec![row]).await.map(drop)
}

/// Returns each conversation's files, with the keys that an earlier request staged or with new ones.
pub async fn stage_files<'a>(
    session: &ArchiveSession<'_>,
    conversations: &[&'a ImportedConversation],
) -> Result<Vec<Vec<StagedFile<'a>>>> {
    let mut staged_files: Vec<Vec<_>> = conversations.iter().map(|_| Vec::new()).collect();
    let mut files_by_item = BTreeMap::new();
    for (index, conversation) in conversations.iter().enumerate() {
        for file in conversation.files() {
            files_by_item.insert((&*conversation.id, hex::encode(file.sha256)), (index, file));
        }
    }
    if files_by_item.is_empty() {
        return Ok(staged_files);
    }
    let bucket = ImportBucket::new(session.context())?;
    let mut input_rows = Vec::new();
    for ((id, item), &(index, _)) in &files_by_item {
        input_rows.push(json!({
            "conversation": id, "digest": hex::encode(conversations[index].digest), "item": item,
            "asker": conversations[index].asker, "object_key": bucket.generate_object_key(),
        }));
    }
    let rows = execute_statement(session, include_str!("sql/stage_items.sql"), input_rows).await?;
    let object_keys: HashMap<(&str, &str), String> = rows
        .iter()
        .map(|row| ((row.get("conversation"), row.get("item")), row.get("object_key")))
        .collect();

    let uploaded_keys =
        bucket.find_existing_objects(object_keys.values().cloned().collect()).await?;
    for ((id, item), &(index, file)) in &files_by_item {
        let object_key = object_keys[&(*id, item.as_str())].clone();
        let is_uploaded = uploaded_keys.contains(&object_key);
        staged_files[index].push(StagedFile { file, object_key, is_uploaded });
    }
    Ok(staged_files)
}

/// Runs `sql` in a transaction of its own. Its parameter is `{"tenant", "now", "rows"}` as JSON.
async fn execute_statement(
    session: &ArchiveSession<'_>,
    sql: &str,
    rows: Vec<Value>,
) -> Result<Vec<Row>, ArchiveError> {
    let context = session.context();
    let input = json!({"tenant": context.tenant(), "now": Time(context.now()), "rows": rows});
    let mut connection = ArchivePool::from_session(session).acquire().await?;
    let rows = timeout(TRANSACTION_TIMEOUT, async {
        let transaction = connection.transaction().await?;
        transaction.batch_execute(SET_TRANSACTION_LIMITS).await?;
        let rows = transaction.query_typed(sql, &[(&input.to_string(), Type::TEXT)]).await?;
        transaction.commit().await.map(|()| rows)
    })
    .await??;
    connection.release();
    Ok(rows)
}
