-- Inserts or updates conversations. A state that is older than the stored row, as from a restored Redis, is ignored.
INSERT INTO chat_rounds.conversations AS old (
    tenant, id, incarnation, asker, responder, queue, metadata, rounds, rounds_used, last_seq,
    opened_at, updated_at, expires_at, answered_at, closed_at, close_reason, first_entry, state, writer_version,
    open_digest
)
SELECT tenant, id, incarnation, asker, responder, queue, metadata_text::json, rounds, rounds_used, last_seq,
    opened_at, updated_at, expires_at, answered_at, closed_at, close_reason, first_entry, decode(state_base64, 'base64'), 3,
    decode(open_digest_base64, 'base64')
FROM json_to_recordset($1::json) AS new (
    tenant text, id text, incarnation bigint, asker text, responder text, queue text, metadata_text text,
    rounds integer, rounds_used integer, last_seq bigint, opened_at timestamptz, updated_at timestamptz,
    expires_at timestamptz, answered_at timestamptz, closed_at timestamptz, close_reason text, first_entry bigint[],
    state_base64 text, open_digest_base64 text
)
ON CONFLICT (tenant, id, incarnation) DO UPDATE SET
    (asker, responder, queue, rounds, rounds_used, last_seq) = (
        excluded.asker, excluded.responder, excluded.queue, excluded.rounds, excluded.rounds_used, excluded.last_seq
    ),
    (updated_at, expires_at, answered_at, closed_at, close_reason) = (
        excluded.updated_at, excluded.expires_at, excluded.answered_at, excluded.closed_at, excluded.close_reason
    ),
    state = excluded.state,
    open_digest = CASE WHEN old.erased_at IS NULL THEN excluded.open_digest END,
    -- Only the `opened` event carries the metadata, and a backfill can deliver that event after later ones.
    metadata = CASE WHEN old.erased_at IS NULL THEN coalesce(old.metadata, excluded.metadata) END
WHERE (excluded.updated_at, excluded.last_seq) > (old.updated_at, old.last_seq)
    OR (excluded.updated_at, excluded.last_seq) = (old.updated_at, old.last_seq) AND excluded.metadata IS NOT NULL
