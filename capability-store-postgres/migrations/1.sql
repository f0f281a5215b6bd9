-- `{schema}` stands for the store's schema. Strings are bytea, which holds NUL and orders by bytes.
CREATE TABLE {schema}.schema_version (version bigint NOT NULL);
INSERT INTO {schema}.schema_version VALUES (0);

CREATE TABLE {schema}.heads (
    org       bytea  PRIMARY KEY,
    sequence  bigint NOT NULL,
    commit_id bytea  NOT NULL,
    format    bigint NOT NULL
) WITH (fillfactor = 50);

CREATE TABLE {schema}.log (
    org       bytea  NOT NULL,
    sequence  bigint NOT NULL,
    commit_id bytea  NOT NULL,
    format    bigint NOT NULL,
    at        bigint NOT NULL,
    actor     bytea  NOT NULL,
    summary   bytea  NOT NULL,
    PRIMARY KEY (org, sequence)
);

-- A deleted record stays, without its JSON, for readers that are behind. `blobs` holds the digests
-- that the record refers to, end to end.
CREATE TABLE {schema}.records (
    org      bytea  NOT NULL,
    kind     bytea  NOT NULL,
    key      bytea  NOT NULL,
    revision bigint NOT NULL,
    json     bytea,
    blobs    bytea  NOT NULL,
    PRIMARY KEY (org, kind, key)
);
CREATE INDEX records_by_revision ON {schema}.records (org, revision);

CREATE TABLE {schema}.blobs (
    org    bytea  NOT NULL,
    digest bytea  NOT NULL,
    staged bigint NOT NULL,
    uses   bigint NOT NULL DEFAULT 0,
    bytes  bytea  NOT NULL,
    PRIMARY KEY (org, digest)
);

CREATE TABLE {schema}.cells (
    org     bytea NOT NULL,
    key     bytea NOT NULL,
    expires bigint,
    value   bytea NOT NULL,
    PRIMARY KEY (org, key)
);
CREATE INDEX cells_by_expiry ON {schema}.cells (org, expires) WHERE expires IS NOT NULL;

-- Read-only views for reports. SQLite has the same ones.

-- jsonb refuses NUL, so it reads as U+FFFD. Escaped backslashes are moved out of the way first.
CREATE FUNCTION {schema}.as_json(bytea) RETURNS jsonb LANGUAGE sql STABLE AS $$
    SELECT replace(
        replace(convert_from($1, 'UTF8'), E'\\\\', E'\\u005c'), E'\\u0000', E'\\ufffd'
    )::jsonb
$$;

-- The join keeps PostgreSQL from making the views above this one writable.
CREATE VIEW {schema}.documents AS
SELECT convert_from(org, 'UTF8') AS org, kind, document
FROM {schema}.records, {schema}.as_json(json) AS document WHERE json IS NOT NULL;

CREATE VIEW {schema}.members AS
SELECT org, document->>'id' AS id, (document->>'admin')::boolean AS admin,
       document->>'email' AS email
FROM {schema}.documents WHERE kind = 'member';

CREATE VIEW {schema}.teams AS
SELECT org, document->>'id' AS id FROM {schema}.documents WHERE kind = 'team';

CREATE VIEW {schema}.team_members AS
SELECT org, jsonb_array_elements_text(document->'teams') AS team, document->>'id' AS member
FROM {schema}.documents WHERE kind = 'member';

CREATE VIEW {schema}.marketplaces AS
SELECT org, document->>'id' AS id, document->>'name' AS name,
       (document->>'archived')::boolean AS archived
FROM {schema}.documents WHERE kind = 'marketplace';

CREATE VIEW {schema}.plugins AS
SELECT org, document->>'id' AS id, document->>'name' AS name,
       document->>'description' AS description, document#>>'{origin,repository}' AS repository,
       document#>>'{origin,version}' AS version, (document->>'archived')::boolean AS archived
FROM {schema}.documents WHERE kind = 'plugin';

CREATE VIEW {schema}.marketplace_plugins AS
SELECT org, jsonb_array_elements_text(document->'marketplaces') AS marketplace,
       document->>'id' AS plugin
FROM {schema}.documents WHERE kind = 'plugin';

CREATE VIEW {schema}.objects AS
SELECT org, document->>'id' AS id, document->>'plugin' AS plugin, document->>'kind' AS kind,
       document->>'path' AS path, document->>'title' AS title,
       document->>'description' AS description, (document->>'version')::bigint AS version,
       coalesce((document->>'archived')::boolean, false) AS archived
FROM {schema}.documents WHERE documents.kind = 'object';

CREATE VIEW {schema}.versions AS
SELECT org, document->>'object' AS object, (document->>'number')::bigint AS number,
       document#>>'{content,digest}' AS digest, (document->>'at')::timestamptz AS at,
       document->>'by' AS author
FROM {schema}.documents WHERE kind = 'version';

CREATE VIEW {schema}.connections AS
SELECT org, document->>'id' AS id, document->>'name' AS name, document->>'auth' AS auth,
       (document->>'enabled')::boolean AS enabled
FROM {schema}.documents WHERE kind = 'connection';

CREATE VIEW {schema}.grants AS
SELECT org, document->>'subject' AS subject, document->>'target' AS target,
       document->>'role' AS role
FROM {schema}.documents WHERE kind = 'grant';

CREATE VIEW {schema}.events AS
SELECT convert_from(org, 'UTF8') AS org, sequence AS revision, to_timestamp(at / 1000.0) AS at,
       convert_from(actor, 'UTF8') AS actor, event->>'action' AS action, event->>'what' AS what
FROM {schema}.log, jsonb_array_elements({schema}.as_json(summary)) AS event;
