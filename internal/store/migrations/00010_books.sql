-- +goose Up

-- One row is one movement of money at a gateway account. Its id is derived from the
-- account, the gateway's ID and the type, so a movement is booked only once.
CREATE TABLE IF NOT EXISTS ledger_entries (
    id          text COLLATE "C" PRIMARY KEY,
    tenant_id   text COLLATE "C" NOT NULL,
    account_id  text COLLATE "C" NOT NULL,
    type        text NOT NULL,
    amount      bigint NOT NULL CHECK (amount <> 0), -- ISO 4217 minor units, positive for money to the merchant
    currency    text NOT NULL,
    object_id   text COLLATE "C" NOT NULL, -- empty for an entry about the account itself
    payment_id  text COLLATE "C",
    gateway_id  text NOT NULL,
    occurred_at timestamptz NOT NULL,
    recorded_at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX IF NOT EXISTS ledger_entries_by_time ON ledger_entries (tenant_id, account_id, occurred_at, id);
-- This index finds a rare type among millions of charges. It leaves the charges out, so that a payment does not write to it.
CREATE INDEX IF NOT EXISTS ledger_entries_by_type ON ledger_entries (account_id, type, occurred_at, id) WHERE type <> 'charge';
CREATE INDEX IF NOT EXISTS ledger_entries_by_payment ON ledger_entries (payment_id) WHERE payment_id IS NOT NULL;

-- +goose StatementBegin
CREATE OR REPLACE FUNCTION refuse_ledger_change() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE restrict_violation USING MESSAGE = 'ledger entries cannot be changed or deleted: a correction is another entry';
END $$;
-- +goose StatementEnd
CREATE OR REPLACE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON ledger_entries EXECUTE FUNCTION refuse_ledger_change();
ALTER TABLE ledger_entries ENABLE ALWAYS TRIGGER append_only;

-- A dispute is stored in its payment's progress. This table only finds that payment.
CREATE TABLE disputes (
    id         text COLLATE "C" PRIMARY KEY,
    tenant_id  text COLLATE "C" NOT NULL,
    payment_id text COLLATE "C" NOT NULL,
    status     text NOT NULL,
    created_at timestamptz NOT NULL
);
CREATE INDEX disputes_by_age ON disputes (tenant_id, created_at, id);
CREATE INDEX disputes_by_payment ON disputes (payment_id);

-- The operations that a binary without books has written. `sekali migrate` books them,
-- and the sweep books those that an older process writes later, during a rolling upgrade.
CREATE TABLE unbooked_operations (
    position     bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    tenant_id    text COLLATE "C" NOT NULL,
    operation_id text COLLATE "C" NOT NULL
);

-- The lock waits for the writes that still use the old function.
LOCK TABLE operations IN SHARE MODE;
-- +goose StatementBegin
CREATE OR REPLACE FUNCTION guard_format() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    new_format constant integer := format_of(NEW.progress);
BEGIN
    IF new_format < format_of(OLD.progress) THEN
        RAISE check_violation USING MESSAGE = format('%s is stored in format %s, and this process writes the older format %s: upgrade sekali',
            OLD.id, format_of(OLD.progress), new_format);
    END IF;
    IF new_format < 4 THEN
        INSERT INTO unbooked_operations (tenant_id, operation_id) VALUES (NEW.tenant_id, NEW.id);
    END IF;
    RETURN NEW;
END $$;
-- +goose StatementEnd

-- +goose Down

-- The entries stay, and the next upgrade books only what is new.
-- +goose StatementBegin
CREATE OR REPLACE FUNCTION guard_format() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF format_of(NEW.progress) < format_of(OLD.progress) THEN
        RAISE check_violation USING MESSAGE = format('%s is stored in format %s, and this process writes the older format %s: upgrade sekali',
            OLD.id, format_of(OLD.progress), format_of(NEW.progress));
    END IF;
    RETURN NEW;
END $$;
-- +goose StatementEnd
ALTER TABLE operations DISABLE TRIGGER guard_format;
UPDATE operations SET version = version + 1, progress = regexp_replace(progress::text, '"format": ?4', '"format":3')::json
WHERE format_of(progress) = 4;
ALTER TABLE operations ENABLE TRIGGER guard_format;
DROP TABLE unbooked_operations, disputes;
