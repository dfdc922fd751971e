-- A tombstone applies to the latest conversation with its id and to the earlier ones of the same asker; for a direct
-- conversation, to all incarnations. Inserts an `erased` event into each of those that Redis did not hold and that has
-- events after its last erasure. apply_erasures.sql then deletes the content.
-- It also makes the staging rows of an unfinished import of that id expire.
WITH expired_staging AS (
    UPDATE chat_rounds.import_staging AS s
    SET staged_at = '-infinity'
    FROM json_to_recordset($1::json) AS new (tenant text, conversation text, at timestamptz)
    WHERE (s.tenant, s.conversation) = (new.tenant, new.conversation) AND s.staged_at <= new.at
)
INSERT INTO chat_rounds.events (tenant, conversation, incarnation, seq, at, kind, actor, rounds_left, expires_at)
SELECT DISTINCT ON (c.tenant, c.id, c.incarnation)
    c.tenant, c.id, c.incarnation, c.last_seq + 1, greatest(c.updated_at, new.at),
    'erased', new.actor, c.rounds - c.rounds_used, c.expires_at
FROM json_to_recordset($1::json) AS new (
    tenant text, conversation text, live_incarnation bigint, entry bigint[], at timestamptz, actor text
)
CROSS JOIN LATERAL (
    SELECT incarnation, asker
    FROM chat_rounds.conversations
    WHERE (tenant, id) = (new.tenant, new.conversation)
        AND (incarnation = live_incarnation OR live_incarnation = 0 AND first_entry < entry)
    ORDER BY first_entry DESC
    LIMIT 1
) AS latest
JOIN chat_rounds.conversations AS c ON (c.tenant, c.id) = (new.tenant, new.conversation)
WHERE (c.incarnation = latest.incarnation OR c.asker = latest.asker OR c.expires_at IS NULL)
    AND c.incarnation <> live_incarnation AND c.first_entry < entry AND c.erased_seq IS DISTINCT FROM c.last_seq
    -- A repair may have applied the tombstone already, and a direct conversation may have continued since.
    AND NOT EXISTS (
        SELECT FROM chat_rounds.events AS e
        WHERE (e.tenant, e.conversation, e.incarnation, e.kind) = (c.tenant, c.id, c.incarnation, 'erased')
            AND e.at >= new.at
    )
ORDER BY c.tenant, c.id, c.incarnation, entry
ON CONFLICT DO NOTHING
