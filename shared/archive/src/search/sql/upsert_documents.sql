-- Inserts or replaces the search documents of the given events, except those that the writer skipped as erased.
-- `array_to_tsvector` takes the lexemes as they are, without PostgreSQL's parser or the database's locale.
INSERT INTO chat_rounds.search_documents AS old (tenant, conversation, incarnation, seq, at, content, lexemes)
SELECT DISTINCT ON (tenant, conversation, incarnation, seq, at)
    tenant, conversation, incarnation, seq, at, content, array_to_tsvector(string_to_array(lexemes, ' '))
FROM json_to_recordset($1::json) AS new (
    tenant text, conversation text, incarnation bigint, seq bigint, at timestamptz, content text, lexemes text
)
WHERE (
    SELECT body IS NOT NULL FROM chat_rounds.events AS e
    WHERE (e.tenant, e.conversation, e.incarnation, e.seq, e.at) = (new.tenant, new.conversation, new.incarnation, new.seq, new.at)
)
ON CONFLICT (tenant, conversation, incarnation, seq, at) DO UPDATE SET (content, lexemes) = (excluded.content, excluded.lexemes)
WHERE (old.content, old.lexemes) <> (excluded.content, excluded.lexemes)
