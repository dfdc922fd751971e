-- Nothing here may scan or rewrite an existing table: the locks are held until the commit, however large the table is.

-- The packed state that Redis held, without the participants' ids and the digest of the opening request. If it is null,
-- the reader rebuilds the state from the events.
ALTER TABLE chat_rounds.conversations ADD state bytea;

-- The latest migration that the row's first writer knew. Having no default, it fails the writes of an older sweep that is
-- still connected, which would leave `state` stale. Existing rows get their value without being rewritten.
ALTER TABLE chat_rounds.conversations ADD writer_version smallint NOT NULL DEFAULT 2;
ALTER TABLE chat_rounds.conversations ALTER writer_version DROP DEFAULT;

-- Identifies the content of an imported conversation. Null for any other.
ALTER TABLE chat_rounds.conversations ADD import_digest bytea;

-- What unfinished imports have stored: a part of a conversation in `messages`, or a file's key in the bucket.
CREATE TABLE chat_rounds.import_staging (
    tenant       text        NOT NULL,
    conversation text        NOT NULL,
    digest       bytea       NOT NULL,
    item         text        NOT NULL,
    asker        text        NOT NULL,
    messages     text,
    object_key   text,
    staged_at    timestamptz NOT NULL,
    PRIMARY KEY (tenant, conversation, digest, item)
);

-- The search index: one row for each message, notice and note that has text. It is a table of its own, because a new
-- index on `events` would block writes while it is built.
CREATE TABLE chat_rounds.search_documents (
    tenant       text        NOT NULL,
    conversation text        NOT NULL,
    incarnation  bigint      NOT NULL,
    seq          bigint      NOT NULL,
    at           timestamptz NOT NULL,
    -- The normalized body and file names, and their keys in the inverted index.
    content      text        NOT NULL,
    lexemes      tsvector    NOT NULL,
    PRIMARY KEY (tenant, conversation, incarnation, seq, at)
);
CREATE INDEX ON chat_rounds.search_documents (tenant, at);
-- Every search reads the whole pending list, so it is smaller than the default of 4,096 kB.
CREATE INDEX ON chat_rounds.search_documents USING gin (lexemes) WITH (gin_pending_list_limit = 1024);

-- One row: the key of the last event that the background indexing has reached with this version of the tokenizer.
CREATE TABLE chat_rounds.search_index_progress (
    tokenizer_version integer NOT NULL,
    is_complete       boolean NOT NULL,
    last_event        jsonb
);
INSERT INTO chat_rounds.search_index_progress VALUES (0, false, NULL);

-- Deleting an event deletes its document, whether an erasure or an operator does it. A foreign key would cost a row lock
-- for each insert. The advisory lock waits for a batch of background indexing, which may have read the deleted events.
CREATE FUNCTION chat_rounds.delete_search_documents() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF EXISTS (TABLE deleted_events) THEN
        PERFORM pg_advisory_xact_lock_shared(hashtext('chat_rounds.search_documents'));
        DELETE FROM chat_rounds.search_documents AS d
        USING deleted_events AS e
        WHERE (d.tenant, d.conversation, d.incarnation, d.seq, d.at) = (e.tenant, e.conversation, e.incarnation, e.seq, e.at);
    END IF;
    RETURN NULL;
END $$;
CREATE TRIGGER delete_search_documents AFTER DELETE ON chat_rounds.events REFERENCING OLD TABLE AS deleted_events
    FOR EACH STATEMENT EXECUTE FUNCTION chat_rounds.delete_search_documents();

-- The digest of the opening request, by which a retry of it is still a duplicate after a repair. An erasure clears it.
ALTER TABLE chat_rounds.conversations ADD open_digest bytea;

-- The tenant's `archive_version` and policy at its last commit. Redis has lost data if its version is lower.
ALTER TABLE chat_rounds.positions ADD version bigint NOT NULL DEFAULT 0, ADD policy jsonb;
