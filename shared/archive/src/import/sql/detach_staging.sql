-- Applies to the rows staged before `cutoff`, or to those of the user `asker` in `tenant`. Deletes the parts. Detaches
-- each object's row from its import by emptying its digest, which delete_detached.sql looks for. A row that an earlier
-- run has detached matches every cutoff.
WITH filter AS (
    SELECT * FROM json_to_record($1::json) AS filter (cutoff timestamptz, tenant text, asker text)
), deleted_parts AS (
    DELETE FROM chat_rounds.import_staging AS s
    USING filter
    WHERE (s.staged_at < cutoff OR (s.tenant, s.asker) = (filter.tenant, filter.asker)) AND object_key IS NULL
)
UPDATE chat_rounds.import_staging AS s
SET digest = '', item = object_key, staged_at = '-infinity'
FROM filter
WHERE (s.staged_at < cutoff OR (s.tenant, s.asker) = (filter.tenant, filter.asker)) AND object_key IS NOT NULL
RETURNING 1
