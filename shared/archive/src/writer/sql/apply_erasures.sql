-- For each given conversation id, clears the metadata and deletes the events before the latest `erased` event, except
-- `closed`. If the asker has been anonymized, also removes their id from `closed`.
-- Returns the object keys of the deleted messages' files, by tenant and by the users whom those belong to.
WITH latest_erasures AS (
    SELECT DISTINCT ON (tenant, conversation, incarnation) tenant, conversation, incarnation, at, seq
    FROM json_to_recordset($1::json) AS new (tenant text, conversation text)
    JOIN chat_rounds.events USING (tenant, conversation)
    WHERE kind = 'erased'
    ORDER BY tenant, conversation, incarnation, at DESC, seq DESC
), erased_conversations AS (
    UPDATE chat_rounds.conversations AS c
    SET metadata = NULL, open_digest = NULL, erased_at = erasure.at, erased_seq = erasure.seq,
        last_seq = greatest(last_seq, erasure.seq), updated_at = greatest(updated_at, erasure.at)
    FROM latest_erasures AS erasure
    WHERE (c.tenant, c.id, c.incarnation) = (erasure.tenant, erasure.conversation, erasure.incarnation)
    RETURNING c.tenant, c.id, c.incarnation, c.asker, c.responder, c.expires_at
), anonymized_events AS (
    UPDATE chat_rounds.events AS e
    SET sender = NULL
    FROM erased_conversations AS c
    WHERE (e.tenant, e.conversation, e.incarnation, e.kind) = (c.tenant, c.id, c.incarnation, 'closed')
        AND c.asker IS NULL AND e.sender IS DISTINCT FROM c.responder
), deleted_events AS (
    DELETE FROM chat_rounds.events AS e
    USING latest_erasures AS erasure
    WHERE (e.tenant, e.conversation, e.incarnation) = (erasure.tenant, erasure.conversation, erasure.incarnation)
        AND e.kind <> 'closed' AND (e.at, e.seq) < (erasure.at, erasure.seq)
    RETURNING e.tenant, e.conversation, e.incarnation, e.files
)
SELECT c.tenant, array_agg(file ->> 'key') AS object_keys,
    CASE WHEN c.expires_at IS NULL THEN ARRAY[c.asker, c.responder] ELSE ARRAY[c.asker] END AS owners
FROM deleted_events AS e
JOIN erased_conversations AS c ON (c.tenant, c.id, c.incarnation) = (e.tenant, e.conversation, e.incarnation)
CROSS JOIN jsonb_array_elements(e.files) AS file
GROUP BY c.tenant, owners
