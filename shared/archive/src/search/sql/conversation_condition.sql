c.tenant = $1
AND ($4 IS NULL OR c.asker = $4 OR c.responder = $4 OR c.id = ANY ($5))
AND c.incarnation <> ALL ($6)
AND ($7 IS NULL OR c.asker = $7)
AND ($8 IS NULL OR c.id = $8)
