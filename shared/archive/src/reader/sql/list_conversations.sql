-- Returns up to $6 of the conversations of the user $2 in the tenant $1 that follow the position ($3, $4, $5), the most
-- recently opened first. Each branch reads one index in order; an OR would sort all of the user's rows.
(
    SELECT opened_at, id, incarnation
    FROM chat_rounds.conversations
    WHERE (tenant, asker) = ($1, $2) AND opened_at <= $3 AND (opened_at, id, incarnation) < ($3, $4, $5)
    ORDER BY opened_at DESC, id DESC, incarnation DESC
    LIMIT $6
) UNION ALL (
    SELECT opened_at, id, incarnation
    FROM chat_rounds.conversations
    WHERE (tenant, responder) = ($1, $2) AND opened_at <= $3 AND (opened_at, id, incarnation) < ($3, $4, $5)
    ORDER BY opened_at DESC, id DESC, incarnation DESC
    LIMIT $6
)
ORDER BY opened_at DESC, id DESC, incarnation DESC
LIMIT $6
