-- Inserts a billing row for each answer that spent a round. Redis format 1 has no `spent_round` flag: there, an answer
-- spent a round if the previous billable message was the asker's.
INSERT INTO chat_rounds.rounds
SELECT tenant, conversation, incarnation, seq, at, responder
FROM json_to_recordset($1::json) AS new (
    tenant text, conversation text, incarnation bigint, seq bigint, at timestamptz,
    responder text, asker text, spent_round boolean
)
-- A backfill can copy an answer after the event that voided it.
WHERE NOT EXISTS (
    SELECT FROM chat_rounds.events AS void
    WHERE (void.tenant, void.conversation, void.incarnation) = (new.tenant, new.conversation, new.incarnation)
        AND void.seq > new.seq AND void.at >= new.at
        AND void.details @> jsonb_build_object('target', new.seq, 'round_voided', true)
-- An erasure deletes that event, but the conversation's row still shows that all its rounds are billed.
) AND NOT EXISTS (
    SELECT FROM chat_rounds.conversations AS c
    WHERE (c.tenant, c.id, c.incarnation) = (new.tenant, new.conversation, new.incarnation)
        AND new.seq < c.erased_seq AND c.rounds_used <= (
            SELECT count(*) FROM chat_rounds.rounds AS r
            WHERE (r.tenant, r.conversation, r.incarnation) = (c.tenant, c.id, c.incarnation)
        )
) AND (spent_round OR (
    -- Requires every event between the two messages, because a missing one may have been the answer.
    SELECT sender = asker AND NOT reply_invited AND new.seq - e.seq - 1 = (
        SELECT count(DISTINCT seq)
        FROM chat_rounds.events AS later
        WHERE (later.tenant, later.conversation, later.incarnation) = (e.tenant, e.conversation, e.incarnation)
            AND later.seq > e.seq AND later.seq < new.seq
    )
    FROM chat_rounds.events AS e
    WHERE (e.tenant, e.conversation, e.incarnation) = (new.tenant, new.conversation, new.incarnation)
        AND e.seq < new.seq AND kind = 'message' AND NOT free
    ORDER BY e.seq DESC, e.at DESC
    LIMIT 1
))
ON CONFLICT DO NOTHING
