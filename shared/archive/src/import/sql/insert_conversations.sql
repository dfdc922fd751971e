-- Inserts imported conversations, and deletes their parts and the staging rows of the objects that they attach. Returns
-- the number of conversations and of objects. A first_entry before every feed entry makes every erasure apply to them.
WITH new AS (
    SELECT * FROM json_to_recordset($2::json) AS new (
        id text, incarnation bigint, digest text, asker text, responder text, metadata_text text, last_seq bigint,
        opened_at timestamptz, closed_at timestamptz, object_keys text[]
    )
), inserted AS (
    INSERT INTO chat_rounds.conversations (
        tenant, id, incarnation, asker, responder, metadata, rounds_used, last_seq,
        opened_at, updated_at, expires_at, closed_at, close_reason, first_entry, import_digest, writer_version
    )
    SELECT $1, id, incarnation, asker, responder, metadata_text::json, 0, last_seq,
        opened_at, closed_at, closed_at, closed_at, 'ended', '{0,0}', decode(digest, 'hex'), 3
    FROM new
    -- In one order, so that concurrent imports do not deadlock.
    ORDER BY id
    ON CONFLICT DO NOTHING
    RETURNING 1
), unstaged AS (
    DELETE FROM chat_rounds.import_staging AS s
    USING new
    WHERE (s.tenant, s.conversation, s.digest) = ($1, new.id, decode(new.digest, 'hex'))
        AND (s.object_key IS NULL OR s.object_key = ANY (new.object_keys))
    RETURNING s.object_key
)
SELECT (SELECT count(*) FROM inserted) AS conversation_count, (SELECT count(object_key) FROM unstaged) AS object_count
