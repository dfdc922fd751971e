-- Returns the events after the key $1, in key order: at most 1,000, and no more once their bodies exceed 512 KiB.
SELECT jsonb_build_object('tenant', tenant, 'conversation', conversation, 'incarnation', incarnation, 'seq', seq, 'at', at) AS key,
    tenant, coalesce(body_exact, convert_to(body, 'UTF8')) AS body,
    ARRAY(SELECT file ->> 'name' FROM jsonb_array_elements(files) AS file) AS file_names
FROM (
    SELECT *, sum(octet_length(body)) OVER (
        ORDER BY tenant, conversation, incarnation, seq, at ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
    ) AS preceding_bytes
    FROM (
        SELECT tenant, conversation, incarnation, seq, at, body, body_exact, files
        FROM chat_rounds.events
        WHERE $1::jsonb IS NULL OR (tenant, conversation, incarnation, seq, at) > (
            $1 ->> 'tenant', $1 ->> 'conversation', ($1 ->> 'incarnation')::bigint, ($1 ->> 'seq')::bigint, ($1 ->> 'at')::timestamptz
        )
        ORDER BY tenant, conversation, incarnation, seq, at
        LIMIT 1000
    ) AS next_events
) AS sized_events
WHERE coalesce(preceding_bytes, 0) < 524288
ORDER BY tenant, conversation, incarnation, seq, at
