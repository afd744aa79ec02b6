-- +goose Up

-- One row is one reason for which a person must look at an operation. It commits
-- with its operation, whose review_reason repeats the gravest open one. An
-- operation from before format 3 gets its rows when it is next written.
CREATE TABLE reviews (
    operation_id       text COLLATE "C" NOT NULL,
    number             integer NOT NULL,
    reason             text NOT NULL,
    related_payment_id text NOT NULL,
    about              text NOT NULL, -- a digest of the fact behind it
    opened_in          bigint NOT NULL, -- a version of the operation
    opened_at          timestamptz NOT NULL,
    closed_in          bigint NOT NULL,
    closed_at          timestamptz, -- NULL while it is open
    operator           text NOT NULL, -- empty unless a person closed it
    outcome            text NOT NULL,
    why                text NOT NULL,
    told_to            text NOT NULL,
    PRIMARY KEY (operation_id, number)
);

CREATE INDEX callbacks_dismissed ON callbacks (dismissed_at) WHERE dismissed_at IS NOT NULL;

-- The same guard as before. Its refusal now has a code of its own, so that a
-- process can tell it from an outage.
-- +goose StatementBegin
CREATE OR REPLACE FUNCTION guard_operation() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF NEW.version <> OLD.version + 1 THEN
        PERFORM stale();
    END IF;
    IF NEW.status <> OLD.status AND (
        NEW.status = 'processing'
        OR OLD.status = 'authorized' AND NEW.status = 'pending'
        OR OLD.status = 'succeeded' AND NEW.status NOT IN ('reversed', 'uncertain')
        OR NOT holds_order(OLD.status) AND NEW.status NOT IN ('succeeded', 'reversed', 'uncertain')
    ) THEN
        RAISE SQLSTATE 'SK001' USING MESSAGE = format('%s cannot go from %s to %s', OLD.id, OLD.status, NEW.status);
    END IF;
    RETURN NEW;
END $$;
-- +goose StatementEnd

-- +goose Down

-- An older binary would send a lost operation blind.
-- +goose StatementBegin
DO $$
BEGIN
    IF EXISTS (SELECT FROM operations WHERE status = 'uncertain' AND progress::text LIKE '%"loss":{%') THEN
        RAISE 'some operations that a restore lost are still uncertain: resolve them before you go back';
    END IF;
END $$;
-- +goose StatementEnd

-- Each row keeps its gravest flag, and the timeline keeps the decisions. The
-- first release ignores the fields that it does not know. The guard's new code can stay.
ALTER TABLE operations DISABLE TRIGGER guard_format;
UPDATE operations SET version = version + 1, progress = regexp_replace(progress::text, '"format": ?3', '"format":2')::json
WHERE format_of(progress) = 3;
ALTER TABLE operations ENABLE TRIGGER guard_format;
DROP INDEX callbacks_dismissed;
DROP TABLE reviews;
