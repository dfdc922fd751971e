SELECT conversation, incarnation, seq, at
FROM (
    SELECT tenant, conversation, incarnation, seq, at, content FROM chat_rounds.search_documents
    WHERE lexemes @@ $3::tsquery
    OFFSET 0
) AS indexed_documents
WHERE tenant = $1 AND content LIKE ALL ($2) AND {time_condition}
ORDER BY at DESC, conversation DESC, incarnation DESC, seq DESC
OFFSET 0
