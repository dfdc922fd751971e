-- Advances each gap whose first event has been copied. A null `next_seq` means that the copy reached the end of the
-- conversation, which deletes the gap.
WITH new AS (
    SELECT * FROM json_to_recordset($1::json) AS new (tenant text, conversation text, first_seq bigint, next_seq bigint)
), deleted_gaps AS (
    DELETE FROM chat_rounds.gaps AS g
    USING new
    WHERE (g.tenant, g.conversation) = (new.tenant, new.conversation) AND first_seq <= g.next_seq AND new.next_seq IS NULL
)
UPDATE chat_rounds.gaps AS g SET next_seq = new.next_seq
FROM new
WHERE (g.tenant, g.conversation) = (new.tenant, new.conversation) AND first_seq <= g.next_seq AND g.next_seq < new.next_seq
