-- Returns one row: whether the search covers so few events that all can be read, and otherwise how many of the tenant's
-- newest documents match. The parameters are those of select_candidates.sql.
WITH scope AS MATERIALIZED (
    SELECT coalesce($4, $7, $8) IS NOT NULL AND count(*) <= 500 AND coalesce(sum(last_seq), 0) <= 25000 AS is_small
    FROM (
        SELECT last_seq FROM chat_rounds.conversations AS c
        WHERE coalesce($4, $7, $8) IS NOT NULL AND {conversation_condition}
        LIMIT 501
    ) AS first_conversations
)
SELECT (TABLE scope) AS has_few_conversations, count(*) AS document_count,
    count(*) FILTER (WHERE content LIKE ALL ($2)) AS match_count
FROM (
    SELECT content FROM chat_rounds.search_documents
    WHERE NOT (TABLE scope) AND tenant = $1 AND {time_condition}
    ORDER BY at DESC
    LIMIT {sample_size}
) AS newest_documents
