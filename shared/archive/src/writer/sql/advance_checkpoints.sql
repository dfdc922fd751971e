-- Compare-and-swap of each tenant's checkpoint: updates it only if it still has the expected value, or inserts the
-- tenant's first. Returns one row per checkpoint that was written.
WITH new AS (
    SELECT * FROM json_to_recordset($1::json) AS new (
        tenant text, expected_entry text, expected_is_listed boolean, entry text, is_listed boolean,
        expected_version bigint, version bigint, policy jsonb
    )
), updated AS (
    UPDATE chat_rounds.positions AS p
    SET (entry, is_listed, version, policy) = (new.entry, new.is_listed, new.version, new.policy)
    FROM new
    WHERE (p.tenant, p.entry, p.is_listed, p.version) = (new.tenant, expected_entry, expected_is_listed, expected_version)
    RETURNING p.tenant
), inserted AS (
    INSERT INTO chat_rounds.positions (tenant, entry, is_listed, version, policy)
    SELECT tenant, entry, is_listed, version, policy FROM new WHERE NOT expected_is_listed
    ON CONFLICT DO NOTHING
    RETURNING tenant
)
SELECT FROM (TABLE updated UNION TABLE inserted) AS written
