-- Returns the events of the conversation ($1, $2, $3) whose seq is between $4 and $5, both exclusive. If $6 is not null,
-- only those that have that file. The page ends after $7 events, or with the event that takes it past $8 bytes.
-- A restored Redis may have given one seq to several events. They stay on one page, because clients page by seq.
-- `parent` is read by subqueries, which run once. For a join, the planner looks it up again for each event.
WITH parent AS (
    SELECT asker, metadata::text FROM chat_rounds.conversations WHERE (tenant, id, incarnation) = ($1, $2, $3)
), candidates AS (
    SELECT seq, at, kind, sender, actor, rounds_left, expires_at, reply_invited, retracted_at,
        id, type, body, body_exact, files, free, details,
        CASE WHEN kind IN ('opened', 'assigned') THEN (SELECT metadata FROM parent) ELSE data::text END AS data
    FROM chat_rounds.events
    WHERE (tenant, conversation, incarnation) = ($1, $2, $3) AND seq > $4 AND seq < $5
        AND ($6 IS NULL OR files @> jsonb_build_array(jsonb_build_object('file', $6)))
    ORDER BY seq {direction}, at {direction}
    LIMIT $7 + 8
), numbered AS (
    SELECT *, rank() OVER by_seq AS position, lead(seq) OVER by_seq IS NOT NULL AS has_next,
        sum(coalesce(octet_length(body), 0) + coalesce(octet_length(data), 0)) OVER by_seq AS preceding_size
    FROM candidates
    WINDOW by_seq AS (ORDER BY seq {direction} RANGE BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)
)
SELECT *, (SELECT asker FROM parent),
    (seq, at) IN (
        SELECT seq, at FROM chat_rounds.rounds WHERE (tenant, conversation, incarnation) = ($1, $2, $3)
    ) AS spent_round
FROM numbered
WHERE position <= $7 AND coalesce(preceding_size, 0) < $8
ORDER BY seq {direction}, at {direction}
