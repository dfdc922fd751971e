DO $$ BEGIN
    IF current_setting('server_encoding') NOT IN ('UTF8', 'SQL_ASCII') THEN
        RAISE 'the archive holds any language, so its database needs ENCODING UTF8';
    END IF;
END $$;

CREATE TABLE chat_rounds.conversations (
    tenant       text        NOT NULL,
    id           text        NOT NULL,
    incarnation  bigint      NOT NULL,
    asker        text        NOT NULL,
    responder    text        NOT NULL,
    metadata     json,
    rounds       integer,
    rounds_used  integer     NOT NULL,
    last_seq     bigint      NOT NULL,
    opened_at    timestamptz NOT NULL,
    updated_at   timestamptz NOT NULL,
    expires_at   timestamptz,
    answered_at  timestamptz,
    closed_at    timestamptz,
    close_reason text,
    erased_at    timestamptz,
    -- The sweep's own: the latest `erased` event, and where the feed first spoke of the conversation.
    erased_seq   bigint,
    first_entry  bigint[]    NOT NULL,
    PRIMARY KEY (tenant, id, incarnation)
);
CREATE INDEX ON chat_rounds.conversations (tenant, asker, opened_at);
CREATE INDEX ON chat_rounds.conversations (tenant, responder, opened_at);

CREATE TABLE chat_rounds.events (
    tenant       text        NOT NULL,
    conversation text        NOT NULL,
    incarnation  bigint      NOT NULL,
    seq          bigint      NOT NULL,
    at           timestamptz NOT NULL,
    kind         text        NOT NULL,
    sender       text,
    actor        text,
    rounds_left  integer,
    expires_at   timestamptz,
    -- A message's; a grant has an id too.
    recipient    text,
    id           text,
    type         text,
    body         text,
    body_exact   bytea,
    data         json,
    free         boolean,
    -- The fields that only other kinds have.
    details      jsonb,
    -- With the time, because a Redis restored from a snapshot gives the lost events' seqs to new ones.
    PRIMARY KEY (tenant, conversation, incarnation, seq, at)
);

-- The feed entry up to which each tenant is copied.
CREATE TABLE chat_rounds.positions (
    tenant text PRIMARY KEY,
    entry  text NOT NULL
);
