-- Inserts events. Skips those that precede their conversation's erasure, which a restored Redis can deliver again.
INSERT INTO chat_rounds.events (
    tenant, conversation, incarnation, seq, at, kind, sender, actor, rounds_left, expires_at, reply_invited,
    recipient, id, type, body, body_exact, data, files, free, details
)
SELECT tenant, conversation, incarnation, seq, at, kind, sender, actor, rounds_left, expires_at, reply_invited,
    recipient, id, type, body, decode(body_base64, 'base64'), data_text::json, files, free, details
FROM json_to_recordset($1::json) AS new (
    tenant text, conversation text, incarnation bigint, seq bigint, at timestamptz, kind text, sender text,
    actor text, rounds_left integer, expires_at timestamptz, reply_invited boolean, recipient text, id text,
    type text, body text, body_base64 text, data_text text, files jsonb, free boolean, details jsonb
)
WHERE kind = 'closed' OR (
    SELECT erased_at IS NULL OR (new.at, new.seq) >= (erased_at, erased_seq)
    FROM chat_rounds.conversations AS c
    WHERE (c.tenant, c.id, c.incarnation) = (new.tenant, new.conversation, new.incarnation)
)
ON CONFLICT DO NOTHING
