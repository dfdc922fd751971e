-- Returns the parts of the import ($1, $2, $3) in order, up to and including the item $4.
SELECT messages
FROM chat_rounds.import_staging
WHERE (tenant, conversation, digest) = ($1, $2, $3) AND messages IS NOT NULL AND item <= $4
ORDER BY item
