-- Returns the first 100 gaps of each given tenant.
SELECT tenant, conversation, next_seq
FROM unnest($1::text[]) AS tenants (name)
CROSS JOIN LATERAL (SELECT * FROM chat_rounds.gaps WHERE tenant = name ORDER BY conversation LIMIT 100) AS first_gaps
