-- +goose Up
-- A Terraform stack keeps every address that it has had, as a JSON list. Names hold nothing that JSON escapes.
ALTER TABLE stacks ADD COLUMN former_names TEXT NOT NULL DEFAULT 'null';
UPDATE stacks SET former_names = '["' || former_name || '"]' WHERE former_name <> '';
DROP INDEX stacks_by_former_name;
ALTER TABLE stacks DROP COLUMN former_name;
CREATE INDEX renamed_stacks ON stacks (id) WHERE former_names <> 'null';

-- A transfer notes the former addresses of the stacks that it leaves behind.
ALTER TABLE filling ADD COLUMN former_names TEXT NOT NULL DEFAULT 'null';

-- Every change of format 1 writes an audit entry, so this fails the next one of a server that still runs.
ALTER TABLE audit_entries RENAME COLUMN address TO client_address;

ALTER TABLE tokens ADD COLUMN suspended BOOLEAN NOT NULL DEFAULT FALSE;
ALTER TABLE trust_rules ADD COLUMN suspended BOOLEAN NOT NULL DEFAULT FALSE;
ALTER TABLE updates ADD COLUMN crossings TEXT NOT NULL DEFAULT 'null';

-- A receiver's Retry-After holds for all of its deliveries.
ALTER TABLE webhooks ADD COLUMN rests_until BIGINT;

-- The stamp changes with every user, token, grant and trust rule.
CREATE TABLE team (
    singleton INTEGER PRIMARY KEY CHECK (singleton = 1),
    stamp     TEXT
);
INSERT INTO team (singleton) VALUES (1);

CREATE TABLE doubt (
    singleton INTEGER PRIMARY KEY CHECK (singleton = 1),
    cause     TEXT   NOT NULL,
    as_of     BIGINT NOT NULL,
    accepted  TEXT   NOT NULL
);

-- The tables ledger and stack_records stay for the upgrade, which empties the second.
CREATE TABLE log (
    singleton   INTEGER PRIMARY KEY CHECK (singleton = 1),
    format      BIGINT  NOT NULL DEFAULT 1,
    newest      BIGINT  NOT NULL DEFAULT 0,
    published   BIGINT  NOT NULL DEFAULT 0,
    snapshots   BIGINT  NOT NULL DEFAULT 0, -- the newest one's index
    takeover    BIGINT  NOT NULL DEFAULT 0,
    lineage     TEXT    NOT NULL DEFAULT '', -- as of the last mark
    recovery    TEXT,                        -- set from the start of a recovery to its end
    lost        BOOLEAN NOT NULL DEFAULT FALSE, -- the recovery began with an empty catalog
    resumed_at  BIGINT,                      -- after the last outage or takeover
    pruned_at   BIGINT,                      -- older receipts are gone
    inquiry     TEXT    NOT NULL DEFAULT '', -- the break that servers are reporting on
    inquiry_at  BIGINT,
    cut_id      TEXT,
    segment     BYTEA                        -- the newest, until it is published
);
INSERT INTO log (singleton) VALUES (1);

-- No foreign key: the record of a purge outlives its stack.
CREATE TABLE commits (
    id       TEXT PRIMARY KEY,
    stack_id TEXT,
    at       BIGINT NOT NULL,
    segment  BIGINT NOT NULL, -- 0 without a record, and above every segment until the record is cut
    place    BIGINT NOT NULL DEFAULT 0,
    record   BYTEA
);
CREATE INDEX commits_by_segment ON commits (segment);
CREATE INDEX commits_by_time ON commits (at);

CREATE TABLE snapshots (
    number   BIGINT PRIMARY KEY,
    manifest TEXT NOT NULL
);

CREATE TABLE lost_segments (
    blob_key TEXT PRIMARY KEY
);

CREATE TABLE servers (
    id       TEXT PRIMARY KEY,
    seen_at  BIGINT NOT NULL,
    reported TEXT   NOT NULL DEFAULT '' -- the last inquiry that it answered
);

CREATE TABLE addresses (
    address TEXT PRIMARY KEY
);

CREATE TABLE standing_rules (
    kind       TEXT   NOT NULL,
    pattern    TEXT   NOT NULL,
    setting    TEXT   NOT NULL,
    created_by TEXT   NOT NULL,
    created_at BIGINT NOT NULL,
    PRIMARY KEY (kind, pattern)
);

-- The addresses of Terraform stacks that were purged while they had resources.
CREATE TABLE tombstones (
    name TEXT PRIMARY KEY
);

-- A rename leaves the old name on earlier entries, and an entry can be about a name that no stack has.
CREATE INDEX audit_entries_by_stack ON audit_entries (stack_id, at, id) WHERE stack_id IS NOT NULL;
CREATE INDEX audit_entries_by_stack_name ON audit_entries (stack_name, at, id);

CREATE TABLE duties (
    name       TEXT PRIMARY KEY,
    holder     TEXT,
    renewed_at BIGINT NOT NULL
);

CREATE TABLE schedules (
    name         TEXT PRIMARY KEY,
    every        BIGINT NOT NULL, -- in nanoseconds
    since        BIGINT NOT NULL,
    announced_at BIGINT NOT NULL
);

-- Format 1 does not say whether a drill was of a backup that was kept, so its passes are no proof.
ALTER TABLE outcomes RENAME TO format1_outcomes;
CREATE TABLE outcomes (
    action  TEXT   NOT NULL,
    verdict TEXT   NOT NULL,
    at      BIGINT NOT NULL,
    file    TEXT   NOT NULL DEFAULT '',
    as_of   BIGINT,
    cause   TEXT   NOT NULL DEFAULT '',
    detail  TEXT   NOT NULL
);
INSERT INTO outcomes (action, verdict, at, detail)
SELECT action, CASE WHEN NOT passed THEN 'failed' WHEN action = 'backup.drill' THEN 'unproven' ELSE 'passed' END, at, detail
FROM format1_outcomes;
DROP TABLE format1_outcomes;

-- The stamp changes with the names and tags of the stacks, so that a server knows when its copy of them is old.
CREATE TABLE directory (
    singleton INTEGER PRIMARY KEY CHECK (singleton = 1),
    stamp     TEXT
);
INSERT INTO directory (singleton) VALUES (1);
