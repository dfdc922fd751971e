-- Whether each conversation that Redis held before the position has been noted in `gaps`. Having no default, it also
-- fails the writes of an older sweep that is still connected, which would leave out the new columns and erase too much.
ALTER TABLE chat_rounds.positions ADD is_listed boolean NOT NULL DEFAULT false;
ALTER TABLE chat_rounds.positions ALTER is_listed DROP DEFAULT;

-- The conversations to copy without the feed, each from this event on.
CREATE TABLE chat_rounds.gaps (
    tenant       text   NOT NULL,
    conversation text   NOT NULL,
    next_seq     bigint NOT NULL,
    PRIMARY KEY (tenant, conversation)
);

-- Each answer that spent a round of a consultation. It outlasts an erasure, since doctors are paid by it.
CREATE TABLE chat_rounds.rounds (
    tenant       text        NOT NULL,
    conversation text        NOT NULL,
    incarnation  bigint      NOT NULL,
    seq          bigint      NOT NULL,
    at           timestamptz NOT NULL,
    responder    text        NOT NULL,
    PRIMARY KEY (tenant, conversation, incarnation, seq, at)
);

-- So far, a conversation has had one responder, who spent a round by writing when the asker wrote last.
INSERT INTO chat_rounds.rounds
SELECT e.tenant, conversation, e.incarnation, seq, at, sender
FROM (
    SELECT tenant, conversation, incarnation, seq, at, sender,
        lag(sender) OVER (PARTITION BY tenant, conversation, incarnation ORDER BY seq, at) AS wrote_last
    FROM chat_rounds.events
    WHERE kind = 'message' AND NOT free AND expires_at IS NOT NULL
) AS e
JOIN chat_rounds.conversations AS c ON (c.tenant, c.id, c.incarnation) = (e.tenant, conversation, e.incarnation)
WHERE (wrote_last, sender) = (asker, responder);
CREATE INDEX ON chat_rounds.rounds (tenant, at);

-- These come last, because they keep readers out until the commit.
ALTER TABLE chat_rounds.conversations
    ALTER asker DROP NOT NULL,
    ALTER responder DROP NOT NULL,
    ADD queue text;
CREATE INDEX ON chat_rounds.conversations (tenant, queue, opened_at) WHERE queue IS NOT NULL;

ALTER TABLE chat_rounds.events
    ADD reply_invited boolean NOT NULL DEFAULT false,
    ADD retracted_at timestamptz,
    ADD files jsonb;
