-- The prefix lets these tables share a file with the host's. For the same reason the schema's
-- version is a row, not `user_version`, and the SQL is old enough for any reader of the file.
CREATE TABLE capability_schema (version INTEGER NOT NULL);
INSERT INTO capability_schema VALUES (0);

CREATE TABLE capability_heads (
    org       TEXT    NOT NULL PRIMARY KEY,
    sequence  INTEGER NOT NULL,
    commit_id TEXT    NOT NULL,
    format    INTEGER NOT NULL
) WITHOUT ROWID;

CREATE TABLE capability_log (
    org       TEXT    NOT NULL,
    sequence  INTEGER NOT NULL,
    commit_id TEXT    NOT NULL,
    format    INTEGER NOT NULL,
    at        INTEGER NOT NULL,
    actor     TEXT    NOT NULL,
    summary   TEXT    NOT NULL,
    PRIMARY KEY (org, sequence)
);

-- A deleted record stays, without its JSON, for readers that are behind.
CREATE TABLE capability_records (
    id       INTEGER PRIMARY KEY,
    org      TEXT    NOT NULL,
    kind     TEXT    NOT NULL,
    key      TEXT    NOT NULL,
    revision INTEGER NOT NULL,
    json     TEXT,
    UNIQUE (org, kind, key)
);
CREATE INDEX capability_records_by_revision ON capability_records (org, kind, revision);

CREATE TABLE capability_blobs (
    id     INTEGER PRIMARY KEY,
    org    TEXT    NOT NULL,
    digest BLOB    NOT NULL,
    staged INTEGER NOT NULL,
    bytes  BLOB    NOT NULL,
    UNIQUE (org, digest)
);

CREATE TABLE capability_references (
    record INTEGER NOT NULL,
    blob   INTEGER NOT NULL,
    PRIMARY KEY (record, blob)
) WITHOUT ROWID;
CREATE INDEX capability_references_by_blob ON capability_references (blob);

CREATE TABLE capability_cells (
    org     TEXT NOT NULL,
    key     TEXT NOT NULL,
    expires INTEGER,
    value   BLOB NOT NULL,
    PRIMARY KEY (org, key)
);
CREATE INDEX capability_cells_by_expiry ON capability_cells (org, expires)
WHERE expires IS NOT NULL;

-- Read-only views for reports. PostgreSQL has the same ones.

CREATE VIEW capability_members AS
SELECT org, key AS id, json_extract(json, '$.admin') AS admin,
       json_extract(json, '$.email') AS email
FROM capability_records WHERE kind = 'member' AND json IS NOT NULL;

CREATE VIEW capability_teams AS
SELECT org, key AS id FROM capability_records WHERE kind = 'team' AND json IS NOT NULL;

CREATE VIEW capability_team_members AS
SELECT org, team.value AS team, record.key AS member
FROM capability_records AS record, json_each(record.json, '$.teams') AS team
WHERE kind = 'member';

CREATE VIEW capability_marketplaces AS
SELECT org, key AS id, json_extract(json, '$.name') AS name,
       json_extract(json, '$.archived') AS archived
FROM capability_records WHERE kind = 'marketplace' AND json IS NOT NULL;

CREATE VIEW capability_plugins AS
SELECT org, key AS id, json_extract(json, '$.name') AS name,
       json_extract(json, '$.description') AS description,
       json_extract(json, '$.origin.repository') AS repository,
       json_extract(json, '$.origin.version') AS version,
       json_extract(json, '$.archived') AS archived
FROM capability_records WHERE kind = 'plugin' AND json IS NOT NULL;

CREATE VIEW capability_marketplace_plugins AS
SELECT org, marketplace.value AS marketplace, record.key AS plugin
FROM capability_records AS record, json_each(record.json, '$.marketplaces') AS marketplace
WHERE kind = 'plugin';

CREATE VIEW capability_objects AS
SELECT org, key AS id, json_extract(json, '$.plugin') AS plugin,
       json_extract(json, '$.kind') AS kind, json_extract(json, '$.path') AS path,
       json_extract(json, '$.title') AS title, json_extract(json, '$.description') AS description,
       json_extract(json, '$.version') AS version,
       coalesce(json_extract(json, '$.archived'), 0) AS archived
FROM capability_records AS record WHERE record.kind = 'object' AND json IS NOT NULL;

CREATE VIEW capability_versions AS
SELECT org, json_extract(json, '$.object') AS object, json_extract(json, '$.number') AS number,
       json_extract(json, '$.content.digest') AS digest, json_extract(json, '$.at') AS at,
       json_extract(json, '$.by') AS author
FROM capability_records WHERE kind = 'version' AND json IS NOT NULL;

CREATE VIEW capability_connections AS
SELECT org, key AS id, json_extract(json, '$.name') AS name, json_extract(json, '$.auth') AS auth,
       json_extract(json, '$.enabled') AS enabled
FROM capability_records WHERE kind = 'connection' AND json IS NOT NULL;

CREATE VIEW capability_grants AS
SELECT org, json_extract(json, '$.subject') AS subject, json_extract(json, '$.target') AS target,
       json_extract(json, '$.role') AS role
FROM capability_records WHERE kind = 'grant' AND json IS NOT NULL;

CREATE VIEW capability_events AS
SELECT org, sequence AS revision, strftime('%Y-%m-%dT%H:%M:%fZ', at / 1000.0, 'unixepoch') AS at,
       actor, json_extract(event.value, '$.action') AS action,
       json_extract(event.value, '$.what') AS what
FROM capability_log, json_each(summary) AS event;
