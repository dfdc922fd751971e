-- Removes a user's id from up to 100 of the conversations that they had when their erasure was requested, and inserts
-- an `erased` event into each. Returns the input rows for apply_erasures.sql, and their number.
-- Conversations that Redis held were anonymized through the feed. The exception is a direct conversation that has been
-- written to since the request: it names the user again, and is excluded here.
WITH batch AS (
    SELECT c.*, new.user_id, new.requested_at, new.actor
    FROM json_to_record($1::json) AS new (
        tenant text, user_id text, entry bigint[], requested_at timestamptz, actor text
    )
    JOIN chat_rounds.conversations AS c USING (tenant)
    WHERE (asker = user_id OR responder = user_id AND expires_at IS NULL) AND first_entry < entry
        AND (expires_at IS NULL AND erased_at >= requested_at AND last_seq > erased_seq) IS NOT TRUE
    LIMIT 100
    FOR UPDATE OF c
), inserted_events AS (
    INSERT INTO chat_rounds.events (tenant, conversation, incarnation, seq, at, kind, actor, rounds_left, expires_at)
    SELECT tenant, id, incarnation, last_seq + 1, greatest(updated_at, requested_at),
        'erased', actor, rounds - rounds_used, expires_at
    FROM batch
    ON CONFLICT DO NOTHING
), anonymized_conversations AS (
    UPDATE chat_rounds.conversations AS c
    SET asker = nullif(c.asker, user_id), responder = nullif(c.responder, user_id)
    FROM batch
    WHERE (c.tenant, c.id, c.incarnation) = (batch.tenant, batch.id, batch.incarnation)
)
SELECT json_agg(json_build_object('tenant', tenant, 'conversation', id))::text, count(*)::integer FROM batch
