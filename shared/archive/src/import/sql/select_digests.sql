-- Returns each of the ids in $2 that the tenant $1 has used, with the digest of its import if it has one.
SELECT DISTINCT ON (id) id, import_digest
FROM chat_rounds.conversations
WHERE tenant = $1 AND id = ANY ($2)
ORDER BY id, import_digest NULLS LAST
