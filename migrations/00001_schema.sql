-- +goose Up

-- Times are microseconds since 1970. docs/storage-format.md describes the sealed columns.

CREATE TABLE store (
    singleton  INTEGER PRIMARY KEY CHECK (singleton = 1),
    id         TEXT    NOT NULL,
    paired     BOOLEAN NOT NULL, -- the blobs carry this ID
    created_at BIGINT  NOT NULL
);

CREATE TABLE filling (
    singleton     INTEGER PRIMARY KEY CHECK (singleton = 1),
    origin        TEXT    NOT NULL,
    pattern       TEXT    NOT NULL,
    unfinished    BOOLEAN NOT NULL,
    only_patterns TEXT    NOT NULL
);

CREATE TABLE moves (
    target  TEXT   NOT NULL, -- a store's ID
    pattern TEXT   NOT NULL,
    url     TEXT   NOT NULL,
    at      BIGINT NOT NULL,
    PRIMARY KEY (target, pattern)
);

CREATE TABLE stacks (
    id             TEXT PRIMARY KEY,
    org            TEXT   NOT NULL,
    project        TEXT   NOT NULL,
    name           TEXT   NOT NULL,
    tool           TEXT   NOT NULL,
    tags           TEXT   NOT NULL,
    head           BIGINT NOT NULL,
    head_id        TEXT,
    head_at        BIGINT,
    head_resources BIGINT NOT NULL,
    head_encrypted BOOLEAN NOT NULL DEFAULT FALSE,
    head_unclean   BOOLEAN NOT NULL DEFAULT FALSE,
    pins           TEXT   NOT NULL DEFAULT 'null',
    complete_from  BIGINT NOT NULL DEFAULT 0,
    former_name    TEXT   NOT NULL DEFAULT '',
    restrictions   TEXT   NOT NULL DEFAULT '{}',
    created_at     BIGINT NOT NULL,
    deleted_at     BIGINT
);
CREATE UNIQUE INDEX stacks_by_name ON stacks (org, project, name) WHERE deleted_at IS NULL;
CREATE INDEX deleted_stacks_by_name ON stacks (org, project, name) WHERE deleted_at IS NOT NULL;
CREATE INDEX stacks_by_former_name ON stacks (former_name);
CREATE INDEX stacks_by_project ON stacks (project, org, name) WHERE deleted_at IS NULL;
CREATE INDEX marked_stacks ON stacks (id) WHERE head_unclean OR restrictions <> '{}';

-- Names are bytes, so that both databases sort them alike.
CREATE TABLE blobs (
    name BYTEA PRIMARY KEY,
    size BIGINT NOT NULL
);

CREATE TABLE blob_parts (
    name    BYTEA  NOT NULL REFERENCES blobs (name) ON DELETE CASCADE,
    part    BIGINT NOT NULL,
    content BYTEA  NOT NULL,
    PRIMARY KEY (name, part)
);

CREATE TABLE key_ring (
    singleton INTEGER PRIMARY KEY CHECK (singleton = 1),
    revision  BIGINT NOT NULL,
    ring      BYTEA  NOT NULL
);

CREATE TABLE stack_keys (
    stack_id   TEXT   NOT NULL REFERENCES stacks (id) ON DELETE CASCADE,
    generation BIGINT NOT NULL,
    wrapped    BYTEA  NOT NULL,
    PRIMARY KEY (stack_id, generation)
);

CREATE TABLE ledger (
    singleton INTEGER PRIMARY KEY CHECK (singleton = 1),
    newest    BIGINT NOT NULL,
    published BIGINT NOT NULL,
    recovery  TEXT -- set from the start of a recovery to its end
);
INSERT INTO ledger (singleton, newest, published) VALUES (1, 0, 0);

-- No foreign key: the record of a purge outlives its stack.
CREATE TABLE stack_records (
    number     BIGINT PRIMARY KEY,
    stack_id   TEXT NOT NULL,
    version_id TEXT,
    retired_at BIGINT,
    record     BYTEA -- NULL once a retired record has left the blobs
);
CREATE INDEX stack_records_by_stack ON stack_records (stack_id, number);

CREATE TABLE users (
    name        TEXT PRIMARY KEY,
    group_names TEXT   NOT NULL, -- as of the last sign-in
    created_at  BIGINT NOT NULL
);

CREATE TABLE tokens (
    id           TEXT PRIMARY KEY,
    hash         BYTEA  NOT NULL UNIQUE,
    name         TEXT   NOT NULL,
    kind         TEXT   NOT NULL,
    user_name    TEXT   NOT NULL,
    subjects     TEXT   NOT NULL, -- whose grants it has
    parent_id    TEXT,
    note         TEXT   NOT NULL,
    created_by   TEXT   NOT NULL,
    created_at   BIGINT NOT NULL,
    expires_at   BIGINT,
    last_used_at BIGINT,
    revoked_at   BIGINT
);
CREATE UNIQUE INDEX tokens_by_name ON tokens (name) WHERE revoked_at IS NULL;
CREATE INDEX tokens_by_parent ON tokens (parent_id);

CREATE TABLE grants (
    subject    TEXT   NOT NULL,
    role       TEXT   NOT NULL,
    pattern    TEXT   NOT NULL,
    created_by TEXT   NOT NULL,
    created_at BIGINT NOT NULL,
    PRIMARY KEY (subject, role, pattern)
);

CREATE TABLE trust_rules (
    name       TEXT PRIMARY KEY,
    issuer     TEXT   NOT NULL,
    audience   TEXT   NOT NULL,
    claims     TEXT   NOT NULL,
    created_by TEXT   NOT NULL,
    created_at BIGINT NOT NULL
);

CREATE TABLE webhooks (
    id           TEXT PRIMARY KEY,
    name         TEXT    NOT NULL UNIQUE,
    pattern      TEXT    NOT NULL,
    events       TEXT    NOT NULL,
    endpoint     BYTEA   NOT NULL,
    paused       BOOLEAN NOT NULL,
    created_by   TEXT    NOT NULL,
    created_at   BIGINT  NOT NULL,
    delivered_at BIGINT,
    last_error   TEXT    NOT NULL
);

-- No foreign key: the removal of a webhook must not fail a commit that is queueing an event for it.
CREATE TABLE webhook_deliveries (
    id         TEXT PRIMARY KEY,
    webhook_id TEXT   NOT NULL,
    body       TEXT   NOT NULL,
    attempts   BIGINT NOT NULL,
    created_at BIGINT NOT NULL,
    due_at     BIGINT NOT NULL
);
CREATE INDEX webhook_deliveries_by_webhook ON webhook_deliveries (webhook_id, due_at);

-- The last backup, drill and verify that passed, and the last that failed.
CREATE TABLE outcomes (
    action TEXT    NOT NULL,
    passed BOOLEAN NOT NULL,
    at     BIGINT  NOT NULL,
    detail TEXT    NOT NULL,
    PRIMARY KEY (action, passed)
);

-- No foreign key: entries outlive a purged stack.
CREATE TABLE audit_entries (
    at         BIGINT NOT NULL,
    id         TEXT   NOT NULL,
    action     TEXT   NOT NULL,
    user_name  TEXT   NOT NULL,
    token_name TEXT   NOT NULL,
    address    TEXT   NOT NULL,
    request_id TEXT   NOT NULL,
    stack_id   TEXT,
    stack_name TEXT   NOT NULL,
    detail     TEXT   NOT NULL,
    PRIMARY KEY (at, id)
);

CREATE TABLE locks (
    stack_id     TEXT PRIMARY KEY REFERENCES stacks (id) ON DELETE CASCADE,
    id           TEXT   NOT NULL,
    operation    TEXT   NOT NULL,
    user_name    TEXT   NOT NULL,
    address      TEXT   NOT NULL,
    token_id     TEXT,
    base         BIGINT NOT NULL, -- the stack's head when it was taken
    taken_at     BIGINT NOT NULL,
    heartbeat_at BIGINT NOT NULL,
    reported_at  BIGINT,          -- as held for too long
    note         BYTEA
);

CREATE TABLE broken_locks (
    stack_id TEXT PRIMARY KEY REFERENCES stacks (id) ON DELETE CASCADE,
    id       TEXT NOT NULL,
    note     BYTEA
);

-- No foreign key to stacks: a reservation can precede its stack, and a released object can outlive it.
CREATE TABLE objects (
    id         TEXT PRIMARY KEY,
    stack_id   TEXT   NOT NULL,
    status     TEXT   NOT NULL CHECK (status IN ('reserved', 'live', 'released', 'retired')),
    base_id    TEXT REFERENCES objects (id), -- the keyframe of a delta
    size       BIGINT NOT NULL,              -- as stored
    created_at BIGINT NOT NULL,
    retired_at BIGINT
);
CREATE INDEX objects_by_base ON objects (base_id);
CREATE INDEX objects_by_stack ON objects (stack_id, status);

CREATE TABLE versions (
    id            TEXT PRIMARY KEY,
    stack_id      TEXT   NOT NULL REFERENCES stacks (id) ON DELETE CASCADE,
    number        BIGINT, -- NULL for a refused write
    kind          TEXT   NOT NULL,
    result        TEXT   NOT NULL,
    author        TEXT   NOT NULL,
    started_at    BIGINT NOT NULL,
    ended_at      BIGINT NOT NULL,
    resources     BIGINT NOT NULL,
    flags         TEXT   NOT NULL,
    state_object  TEXT   NOT NULL REFERENCES objects (id),
    events_object TEXT REFERENCES objects (id),
    record        BYTEA  NOT NULL,
    UNIQUE (stack_id, number)
);
CREATE INDEX refused_writes ON versions (stack_id, ended_at) WHERE number IS NULL;
CREATE INDEX versions_by_state_object ON versions (state_object);
CREATE INDEX versions_by_events_object ON versions (events_object);

CREATE TABLE updates (
    id              TEXT PRIMARY KEY,
    stack_id        TEXT    NOT NULL REFERENCES stacks (id) ON DELETE CASCADE,
    kind            TEXT    NOT NULL,
    dry_run         BOOLEAN NOT NULL,
    status          TEXT    NOT NULL CHECK (status IN ('created', 'running', 'closed', 'folded')),
    result          TEXT    NOT NULL DEFAULT '',
    user_name       TEXT    NOT NULL,
    token_name      TEXT    NOT NULL,
    token_id        TEXT,
    lease_hash      BYTEA,
    number          BIGINT  NOT NULL DEFAULT 0, -- the version that a real update will become
    journal_version BIGINT  NOT NULL DEFAULT 0,
    journal_batches BIGINT  NOT NULL DEFAULT 0,
    sent_bytes      BIGINT  NOT NULL DEFAULT 0, -- of its journal and events, as text
    tickets         BIGINT  NOT NULL DEFAULT 0, -- checkpoint requests that have arrived
    working_ticket  BIGINT  NOT NULL DEFAULT 0,
    watch           TEXT    NOT NULL DEFAULT '{}', -- what the guard has seen of it
    working_object  TEXT REFERENCES objects (id),
    events_object   TEXT REFERENCES objects (id),
    created_at      BIGINT  NOT NULL,
    started_at      BIGINT,
    ended_at        BIGINT
);
CREATE INDEX updates_by_stack ON updates (stack_id);
CREATE INDEX updates_by_working_object ON updates (working_object);
CREATE INDEX updates_by_events_object ON updates (events_object);

-- Apart from updates, because SQLite rewrites a whole row and each batch changes the update's.
CREATE TABLE update_requests (
    update_id TEXT PRIMARY KEY REFERENCES updates (id) ON DELETE CASCADE,
    request   BYTEA NOT NULL
);

CREATE TABLE journal_batches (
    update_id TEXT   NOT NULL REFERENCES updates (id) ON DELETE CASCADE,
    number    BIGINT NOT NULL,
    entries   BYTEA  NOT NULL,
    PRIMARY KEY (update_id, number)
);

CREATE TABLE event_batches (
    update_id TEXT  NOT NULL REFERENCES updates (id) ON DELETE CASCADE,
    id        TEXT  NOT NULL,
    events    BYTEA NOT NULL,
    PRIMARY KEY (update_id, id)
);
