-- +goose Up

-- One row is one movement that a settlement report has shown. The key begins with the payment or
-- payout, because an import works through them in order.
CREATE TABLE settled_movements (
    owner_id    text COLLATE "C" NOT NULL,
    movement    text COLLATE "C" NOT NULL, -- the type and the gateway's ID; for a dispute, the same as row_key
    row_key     text NOT NULL,
    amount      bigint NOT NULL,
    currency    text NOT NULL,
    occurred_at timestamptz NOT NULL,
    PRIMARY KEY (owner_id, movement)
);

-- One row is one difference between a settlement report and the books. Its review is on the
-- operation, or else it is the row of callbacks that has this id as its key.
CREATE TABLE settlement_differences (
    id            text COLLATE "C" PRIMARY KEY,
    tenant_id     text COLLATE "C" NOT NULL,
    account_id    text COLLATE "C" NOT NULL,
    owner_id      text COLLATE "C" NOT NULL,
    kind          text NOT NULL,
    reference     text NOT NULL,
    operation_id  text COLLATE "C" NOT NULL, -- empty if the reference names no operation
    review_number integer NOT NULL,
    cleared_by    text NOT NULL, -- the movement or row that a later report must match; empty if only a person can close it
    amount        bigint NOT NULL,
    currency      text NOT NULL,
    occurred_at   timestamptz NOT NULL,
    cleared_at    timestamptz
);
CREATE INDEX settlement_differences_by_owner ON settlement_differences (owner_id) WHERE cleared_at IS NULL;
CREATE INDEX settlement_differences_by_time ON settlement_differences (tenant_id, occurred_at) WHERE cleared_at IS NULL;

-- The entries of a payout have no payment_id.
CREATE INDEX ledger_entries_by_payout ON ledger_entries (object_id) WHERE payment_id IS NULL;

-- +goose Down

-- The ledger entries and the reviews stay. Importing the reports again books nothing twice.
DROP INDEX ledger_entries_by_payout;
DROP TABLE settlement_differences, settled_movements;
