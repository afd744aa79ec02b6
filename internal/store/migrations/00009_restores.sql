-- +goose Up

-- The identity changes when the data is restored from a dump or a copy, recovered
-- to a point in time, or taken over by a replica. A restart does not change it,
-- and neither does a disk snapshot.
CREATE FUNCTION database_identity() RETURNS text LANGUAGE sql
    RETURN concat_ws(' ', (pg_control_system()).system_identifier, (pg_control_checkpoint()).timeline_id,
        (SELECT oid FROM pg_database WHERE datname = current_database()), 'operations'::regclass::oid);

-- A backup holds the identity under which it was made, so a restore shows itself.
CREATE TABLE last_restore (
    only_row   boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    identity   text NOT NULL,
    noticed_at timestamptz NOT NULL
);
INSERT INTO last_restore VALUES (true, database_identity(), 'epoch');

-- +goose Down

DROP TABLE last_restore;
DROP FUNCTION database_identity;
