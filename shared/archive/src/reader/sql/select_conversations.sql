-- Returns every incarnation of the tenant $1's conversations with the ids $2, the most recently opened first. The columns
-- from `seq` on are those of the last message, as in select_events.sql.
SELECT c.id AS conversation_id, c.incarnation, c.asker, c.responder, c.queue, c.metadata::text, c.rounds, c.rounds_used,
    c.last_seq, c.erased_seq, c.opened_at, c.updated_at, c.expires_at AS conversation_expires_at, c.answered_at,
    c.closed_at, c.close_reason, c.first_entry[1] AS first_entry_ms, c.first_entry[2] AS first_entry_sequence, c.state,
    c.open_digest,
    CASE WHEN c.state IS NULL THEN (
        SELECT json_agg(summary ORDER BY seq, at_ms)
        FROM (
            SELECT seq, round(extract(epoch FROM at) * 1000)::bigint AS at_ms, kind, sender, free, reply_invited, details
            FROM chat_rounds.events
            WHERE (tenant, conversation, incarnation) = (c.tenant, c.id, c.incarnation)
            ORDER BY seq DESC, at DESC
            -- A direct conversation can be very long, and its state depends only on its recent events.
            LIMIT CASE WHEN c.expires_at IS NULL THEN 2000 END
        ) AS summary
    ) END AS event_summaries,
    e.seq, e.at, e.kind, e.sender, e.actor, e.rounds_left, e.expires_at, e.reply_invited, e.retracted_at,
    e.id, e.type, e.body, e.body_exact, e.data::text, e.files, e.free, e.details, false AS spent_round
FROM chat_rounds.conversations AS c
LEFT JOIN LATERAL (
    SELECT *
    FROM chat_rounds.events
    WHERE (tenant, conversation, incarnation) = (c.tenant, c.id, c.incarnation) AND kind = 'message'
    ORDER BY seq DESC, at DESC
    LIMIT 1
) AS e ON true
WHERE c.tenant = $1 AND c.id = ANY ($2)
ORDER BY c.opened_at DESC, c.incarnation DESC
