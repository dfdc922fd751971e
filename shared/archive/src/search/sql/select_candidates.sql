-- Returns the newest matching events that the viewer may read, with the columns of reader/sql/select_events.sql.
--
--   $1 tenant            $4 viewer, or null for the tenant   $7 asker           $9 since    $11 to $14 the cursor
--   $2 LIKE patterns     $5 ids to include for the viewer    $8 conversation    $10 until   $15 the number of rows
--   $3 tsquery           $6 incarnations to exclude
--
-- Each `OFFSET 0` fixes the join order: the matches are checked one at a time, and only until the page is full.
SELECT e.*, c.asker, false AS spent_round
FROM ({matches}) AS d
CROSS JOIN LATERAL (
    SELECT asker FROM chat_rounds.conversations AS c
    WHERE (c.id, c.incarnation) = (d.conversation, d.incarnation) AND {conversation_condition}
    OFFSET 0
) AS c
CROSS JOIN LATERAL (
    SELECT conversation, incarnation, seq, at, kind, sender, actor, rounds_left, expires_at, reply_invited, retracted_at,
        id, type, body, body_exact, data::text, files, free, details
    FROM chat_rounds.events AS e
    WHERE (e.tenant, e.conversation, e.incarnation, e.seq, e.at) = ($1, d.conversation, d.incarnation, d.seq, d.at)
        AND ($4 IS NULL OR retracted_at IS NULL AND (kind <> 'note' OR c.asker IS DISTINCT FROM $4))
    OFFSET 0
) AS e
ORDER BY d.at DESC, d.conversation DESC, d.incarnation DESC, d.seq DESC
LIMIT $15
