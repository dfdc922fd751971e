-- `WITH TIES` keeps the documents of one millisecond together, so the result is always a prefix of all the matches.
SELECT conversation, incarnation, seq, at
FROM (
    SELECT conversation, incarnation, seq, at, content FROM chat_rounds.search_documents
    WHERE tenant = $1 AND {time_condition}
    ORDER BY at DESC
    FETCH FIRST 100000 ROWS WITH TIES
) AS newest_documents
WHERE content LIKE ALL ($2)
ORDER BY at DESC, conversation DESC, incarnation DESC, seq DESC
OFFSET 0
