-- Takes the advisory lock that serializes migrations, then creates the schema and the version table if they are missing.
-- `IF NOT EXISTS` would require CREATE on the database; this way a role that owns only the schema is sufficient.
SELECT pg_advisory_xact_lock(hashtext('chat_rounds.migrations'));
DO $$ BEGIN
    IF to_regnamespace('chat_rounds') IS NULL THEN
        CREATE SCHEMA chat_rounds;
    END IF;
    IF to_regclass('chat_rounds.migrations') IS NULL THEN
        CREATE TABLE chat_rounds.migrations (version integer PRIMARY KEY, applied_at timestamptz NOT NULL DEFAULT now());
    END IF;
END $$;
