-- Returns the latest incarnation of each of the tenant $1's first $3 conversation ids after $2, in order of id.
-- An imported conversation, whose `first_entry` is 0-0, was never in Redis.
SELECT id, incarnation, updated_at, expires_at IS NULL AS is_direct,
    expires_at IS NOT NULL AND closed_at IS NULL AND erased_at IS NULL AS is_open_consultation,
    coalesce((
        SELECT max(seq) FROM chat_rounds.events WHERE (tenant, conversation, incarnation) = ($1, c.id, c.incarnation)
    ), 0) AS last_event_seq
FROM (
    SELECT DISTINCT ON (id) id, incarnation, updated_at, expires_at, closed_at, erased_at
    FROM chat_rounds.conversations
    WHERE tenant = $1 AND id > $2 AND first_entry <> '{0,0}'
    ORDER BY id, opened_at DESC, first_entry DESC
    LIMIT $3
) AS c
ORDER BY id
