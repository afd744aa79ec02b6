-- +goose Up

-- The tables that every payment writes have no foreign keys: each would take a
-- shared lock on its tenant's row, the hottest row there is.

CREATE TABLE master_key (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    id       bytea NOT NULL
);

CREATE TABLE tenants (
    id         text COLLATE "C" PRIMARY KEY,
    name       text NOT NULL,
    live       boolean NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now()
);

CREATE TABLE api_keys (
    id         text COLLATE "C" PRIMARY KEY,
    tenant_id  text COLLATE "C" NOT NULL REFERENCES tenants,
    hash       bytea NOT NULL UNIQUE,
    scopes     text[] NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now(),
    revoked_at timestamptz
);
CREATE INDEX api_keys_by_tenant ON api_keys (tenant_id);

-- While this has its row, no account sends.
CREATE TABLE sending_off (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row)
);

CREATE TABLE gateway_accounts (
    id                 text COLLATE "C" PRIMARY KEY,
    tenant_id          text COLLATE "C" NOT NULL REFERENCES tenants,
    provider           text NOT NULL,
    base_url           text NOT NULL,
    priority           integer NOT NULL,
    enabled            boolean NOT NULL DEFAULT true,
    sealed_credentials bytea NOT NULL,
    created_at         timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX gateway_accounts_by_tenant ON gateway_accounts (tenant_id);

-- A row is never deleted. Only its answer is pruned.
CREATE TABLE idempotency_keys (
    tenant_id   text COLLATE "C" NOT NULL,
    key         text COLLATE "C" NOT NULL,
    fingerprint bytea NOT NULL,
    object_id   text COLLATE "C" NOT NULL,
    answer      bytea,
    answered_at timestamptz,
    PRIMARY KEY (tenant_id, key)
);
CREATE INDEX idempotency_keys_to_prune ON idempotency_keys (answered_at) WHERE answer IS NOT NULL;
-- The few answers that hold a secret, which a change of master key must find.
CREATE INDEX idempotency_keys_sealed ON idempotency_keys (object_id) WHERE starts_with(object_id, 'whe_');

-- One row is one movement of money. Its attempts, send permits and gateway
-- transactions are in progress, so that one compare-and-set guards them all.
CREATE TABLE operations (
    id              text COLLATE "C" PRIMARY KEY,
    tenant_id       text COLLATE "C" NOT NULL,
    idempotency_key text NOT NULL,
    kind            text NOT NULL,
    live            boolean NOT NULL,
    order_id        text COLLATE "C" NOT NULL, -- a payout's reference
    payment_id      text COLLATE "C", -- what a capture, cancel or refund acts on
    amount          bigint NOT NULL CHECK (amount > 0), -- ISO 4217 minor units
    currency        text NOT NULL,
    details         json NOT NULL,
    sealed_token    bytea,
    created_at      timestamptz NOT NULL,
    status          text NOT NULL,
    review_reason   text NOT NULL DEFAULT '',
    review_related  text NOT NULL DEFAULT '',
    progress        json NOT NULL,
    updated_at      timestamptz NOT NULL,
    paid_at         timestamptz,
    due_at          timestamptz, -- NULL when no work is left
    version         bigint NOT NULL DEFAULT 0
);
CREATE INDEX operations_by_order ON operations (order_id, tenant_id);
CREATE INDEX operations_by_payment ON operations (payment_id) WHERE payment_id IS NOT NULL;
CREATE INDEX operations_by_age ON operations (tenant_id, kind, created_at, id);
CREATE INDEX operations_by_status ON operations (tenant_id, kind, status, created_at, id) WHERE status <> 'succeeded';
CREATE INDEX operations_by_paid_at ON operations (tenant_id, paid_at) WHERE paid_at IS NOT NULL;
CREATE INDEX operations_in_review ON operations (tenant_id, kind, created_at, id) WHERE review_reason <> '';
CREATE INDEX operations_due ON operations (due_at, id) WHERE due_at IS NOT NULL;

CREATE FUNCTION holds_order(status text) RETURNS boolean LANGUAGE sql IMMUTABLE
    RETURN status IN ('processing', 'uncertain', 'pending', 'authorized', 'succeeded');

-- stale aborts a commit that was decided on facts which have since changed.
-- +goose StatementBegin
CREATE FUNCTION stale() RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    RAISE serialization_failure USING MESSAGE = 'the operation changed since it was read';
END $$;
-- +goose StatementEnd

-- The second guard: the code never asks for these changes, and cannot make them.
-- +goose StatementBegin
CREATE FUNCTION guard_operation() RETURNS trigger LANGUAGE plpgsql AS $$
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
        RAISE check_violation USING MESSAGE = format('%s cannot go from %s to %s', OLD.id, OLD.status, NEW.status);
    END IF;
    RETURN NEW;
END $$;
-- +goose StatementEnd
CREATE TRIGGER guard BEFORE UPDATE ON operations FOR EACH ROW EXECUTE FUNCTION guard_operation();

CREATE TABLE events (
    operation_id text COLLATE "C" NOT NULL,
    sequence     integer NOT NULL,
    tenant_id    text COLLATE "C" NOT NULL,
    position     bigint GENERATED ALWAYS AS IDENTITY,
    type         text NOT NULL,
    created_at   timestamptz NOT NULL,
    data         json NOT NULL,
    PRIMARY KEY (operation_id, sequence)
);
CREATE INDEX events_in_order ON events (tenant_id, position);

-- Only what was verified and understood is kept: a raw body can hold a saved card token.
CREATE TABLE callbacks (
    account_id     text COLLATE "C" NOT NULL,
    key            text COLLATE "C" NOT NULL,
    tenant_id      text COLLATE "C" NOT NULL,
    operation_id   text COLLATE "C",
    reference      text NOT NULL,
    transaction_id text NOT NULL,
    label          text NOT NULL,
    -- A reference of our form that names no operation.
    needs_review   boolean NOT NULL,
    deliveries     bigint NOT NULL DEFAULT 1,
    first_at       timestamptz NOT NULL,
    last_at        timestamptz NOT NULL,
    PRIMARY KEY (account_id, key)
);
CREATE INDEX callbacks_by_operation ON callbacks (operation_id) WHERE operation_id IS NOT NULL;
CREATE INDEX callbacks_in_review ON callbacks (first_at) WHERE needs_review;

-- Timeline lines that no other table implies. Equal ones are counted.
CREATE TABLE notes (
    operation_id text COLLATE "C" NOT NULL,
    phase        integer NOT NULL,
    kind         text COLLATE "C" NOT NULL,
    detail       text COLLATE "C" NOT NULL,
    times        bigint NOT NULL,
    first_at     timestamptz NOT NULL,
    last_at      timestamptz NOT NULL,
    PRIMARY KEY (operation_id, phase, kind, detail)
);
