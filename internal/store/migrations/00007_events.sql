-- +goose Up

-- A restore takes the sequence of positions back, and each operation's count of
-- events with it. The clock does not go back. So positions follow the clock, in
-- microseconds, and an event's ID holds its position.

-- next_event_position is above every position that was given out before, even
-- those that a restore lost. Nearly every call is one index probe and one nextval.
-- +goose StatementBegin
CREATE FUNCTION next_event_position(tenant text) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    one_second constant bigint := 1000000;
    -- The stored events count too, in case they were copied from a host with a faster clock.
    lowest bigint := greatest(
        (extract(epoch FROM clock_timestamp()) * one_second)::bigint - one_second,
        (SELECT position + 1 FROM events WHERE tenant_id = tenant ORDER BY position DESC LIMIT 1));
    next_position bigint := nextval('events_position_seq');
BEGIN
    IF next_position >= lowest THEN
        RETURN next_position;
    END IF;
    BEGIN
        -- The lock keeps a slow caller from undoing a later jump. The exception
        -- frees it at once, not at the commit, and cannot undo setval.
        PERFORM pg_advisory_xact_lock(3, 0);
        IF nextval('events_position_seq') < lowest THEN
            PERFORM setval('events_position_seq', lowest + one_second);
        END IF;
        RAISE raise_exception;
    EXCEPTION WHEN raise_exception THEN
        RETURN nextval('events_position_seq');
    END;
END $$;
-- +goose StatementEnd

-- database_run changes with every restore, whether from a dump, a copy or a disk
-- snapshot. It also changes when PostgreSQL restarts.
CREATE FUNCTION database_run() RETURNS text LANGUAGE sql STABLE
    RETURN concat_ws(' ', extract(epoch FROM pg_postmaster_start_time()), current_database(), 'events'::regclass::oid);

-- An older process neither shows nor accepts an ID that holds a position. If one
-- may be connected now, IDs stay short for the rest of this run. That is safe,
-- because an ID can recur only after a restore, which ends the run.
CREATE TABLE short_event_ids (run text PRIMARY KEY);
INSERT INTO short_event_ids
SELECT database_run() WHERE EXISTS (SELECT FROM tenants) AND EXISTS (
    SELECT FROM pg_stat_activity other, pg_stat_activity own
    WHERE own.pid = pg_backend_pid() AND other.datid = own.datid AND other.usesysid = own.usesysid
        AND other.backend_start < own.backend_start);

CREATE FUNCTION event_ids_are_short() RETURNS boolean LANGUAGE plpgsql STABLE
    AS 'BEGIN RETURN EXISTS (SELECT FROM short_event_ids WHERE run = database_run()); END';

-- The position as the event's ID shows it, or 0 if the ID is short.
ALTER TABLE events ADD COLUMN IF NOT EXISTS id_position bigint NOT NULL DEFAULT 0;

-- This is a trigger so that it also places the events of an older process.
-- +goose StatementBegin
CREATE FUNCTION place_event() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    NEW.position := next_event_position(NEW.tenant_id);
    IF NOT event_ids_are_short() THEN
        NEW.id_position := NEW.position;
    END IF;
    RETURN NEW;
END $$;
-- +goose StatementEnd
CREATE TRIGGER place BEFORE INSERT ON events FOR EACH ROW EXECUTE FUNCTION place_event();

-- +goose Down

-- The column stays, so that events get their long IDs back at the next upgrade.
DROP TRIGGER place ON events;
DROP FUNCTION place_event, event_ids_are_short, database_run, next_event_position;
DROP TABLE short_event_ids;
