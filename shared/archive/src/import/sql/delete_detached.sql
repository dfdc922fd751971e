-- Deletes the rows that detach_staging.sql has detached. Returns their object keys by tenant and asker.
WITH deleted AS (DELETE FROM chat_rounds.import_staging WHERE digest = '' RETURNING tenant, asker, object_key)
SELECT tenant, asker, array_agg(object_key) AS object_keys FROM deleted GROUP BY tenant, asker
