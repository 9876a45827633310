-- One row for each entry of the history. `entry` has all of it, and the other columns repeat what is searched for.
CREATE TABLE driftwarden_history (
    cluster   text        NOT NULL,
    id        text        NOT NULL,
    revision  integer     NOT NULL,
    time      timestamptz NOT NULL,
    since     timestamptz NOT NULL,
    kind      text        NOT NULL,
    namespace text        NOT NULL,
    name      text        NOT NULL,
    exposed   boolean     NOT NULL,
    entry     jsonb       NOT NULL,
    PRIMARY KEY (cluster, id)
);
CREATE INDEX ON driftwarden_history (name, namespace, time);
CREATE INDEX ON driftwarden_history (namespace, time);
CREATE INDEX ON driftwarden_history (time);

-- One row for each changed field, for dashboards and for people.
CREATE VIEW driftwarden_changes AS
SELECT cluster, id, time, since, kind, namespace, name,
    entry ->> 'event' AS event,
    entry ->> 'resolution' AS resolution,
    (entry ->> 'count')::integer AS count,
    field ->> 'path' AS path,
    field ->> 'expected' AS old_value,
    field ->> 'actual' AS new_value,
    field ->> 'actor' AS actor,
    field ->> 'user' AS username,
    (field ->> 'exposes')::boolean AS exposes
FROM driftwarden_history, jsonb_array_elements(entry -> 'fields') AS field;
