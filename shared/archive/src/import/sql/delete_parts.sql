-- Deletes the parts of imports that turned out to be unnecessary.
DELETE FROM chat_rounds.import_staging AS s
USING json_to_record($1::json) AS input (tenant text, rows json),
    json_to_recordset(rows) AS old (conversation text, digest text)
WHERE (s.tenant, s.conversation, s.digest) = (input.tenant, old.conversation, decode(old.digest, 'hex'))
    AND messages IS NOT NULL
