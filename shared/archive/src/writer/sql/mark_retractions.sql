-- Sets `retracted_at` on each retracted message or notice. If a restored Redis assigned the target's seq twice, the
-- retraction applies to the later event.
UPDATE chat_rounds.events AS e SET retracted_at = new.at
FROM json_to_recordset($1::json) AS new (tenant text, conversation text, incarnation bigint, target bigint, at timestamptz)
WHERE (e.tenant, e.conversation, e.incarnation, e.seq) = (new.tenant, new.conversation, new.incarnation, target)
    AND e.retracted_at IS NULL
    AND e.at = (
        SELECT max(at) FROM chat_rounds.events AS candidate
        WHERE (candidate.tenant, candidate.conversation, candidate.incarnation, candidate.seq)
                = (e.tenant, e.conversation, e.incarnation, e.seq)
            AND candidate.at <= new.at
    )
