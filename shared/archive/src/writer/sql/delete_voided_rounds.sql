-- Deletes the billing row of each voided answer.
DELETE FROM chat_rounds.rounds AS r
USING json_to_recordset($1::json) AS void (
    tenant text, conversation text, incarnation bigint, seq bigint, voided_at timestamptz
)
WHERE (r.tenant, r.conversation, r.incarnation, r.seq) = (void.tenant, void.conversation, void.incarnation, void.seq)
    AND r.at <= void.voided_at
