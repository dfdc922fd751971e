SELECT conversation, d.incarnation, seq, at
FROM chat_rounds.conversations AS c
CROSS JOIN LATERAL (
    SELECT conversation, incarnation, seq, at FROM chat_rounds.search_documents
    WHERE (tenant, conversation, incarnation) = (c.tenant, c.id, c.incarnation) AND content LIKE ALL ($2) AND {time_condition}
    OFFSET 0
) AS d
WHERE {conversation_condition}
ORDER BY at DESC, conversation DESC, d.incarnation DESC, seq DESC
OFFSET 0
