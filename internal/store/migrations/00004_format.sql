-- +goose Up

-- A process writes an operation's progress whole, with the number of the format
-- that it knows. Format 1 has no number. PostgreSQL cannot look inside JSON that
-- holds an escaped NUL, so this function reads a copy without one.
CREATE FUNCTION format_of(progress json) RETURNS integer LANGUAGE sql IMMUTABLE
    RETURN coalesce((replace(progress::text, '\u0000', '\u0020')::json ->> 'format')::integer, 1);

-- An older process would drop the fields that it does not know. The check is here
-- because a binary that writes format 1 has none of its own.
-- +goose StatementBegin
CREATE FUNCTION guard_format() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF format_of(NEW.progress) < format_of(OLD.progress) THEN
        RAISE check_violation USING MESSAGE = format('%s is stored in format %s, and this process writes the older format %s: upgrade sekali',
            OLD.id, format_of(OLD.progress), format_of(NEW.progress));
    END IF;
    RETURN NEW;
END $$;
-- +goose StatementEnd
CREATE TRIGGER guard_format BEFORE UPDATE OF progress ON operations FOR EACH ROW EXECUTE FUNCTION guard_format();

-- +goose Down

-- Format 2 is format 1 with its number, so the rows can stay as they are.
DROP TRIGGER guard_format ON operations;
DROP FUNCTION guard_format, format_of;
