-- Stages parts or object keys, and restarts the expiry of those that exist. A file keeps its earlier key.
INSERT INTO chat_rounds.import_staging (tenant, conversation, digest, item, asker, messages, object_key, staged_at)
SELECT tenant, conversation, decode(digest, 'hex'), item, asker, messages, object_key, now
FROM json_to_record($1::json) AS input (tenant text, now timestamptz, rows json),
    json_to_recordset(rows) AS new (conversation text, digest text, item text, asker text, messages text, object_key text)
ON CONFLICT (tenant, conversation, digest, item) DO UPDATE SET messages = excluded.messages, staged_at = excluded.staged_at
RETURNING conversation, item, object_key
