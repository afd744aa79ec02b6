-- +goose Up

-- When each waiting operation is next polled. The time is not a column of operations,
-- because changing an indexed column there writes to every index of that table.
-- An operation gets its row with its next commit, and its workflow polls until then.
CREATE TABLE polls (
    operation_id text COLLATE "C" PRIMARY KEY,
    tenant_id    text COLLATE "C" NOT NULL,
    account_id   text COLLATE "C" NOT NULL,
    due_at       timestamptz NOT NULL,
    -- The operation no longer waits, and the poller will only wake its workflow.
    only_wakes   boolean NOT NULL DEFAULT false
);
CREATE INDEX polls_due ON polls (account_id, due_at, operation_id);

-- Which process polls. Losing this row does no harm, so it is not written to the log.
CREATE UNLOGGED TABLE poller_lease (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    holder   text NOT NULL,
    since    timestamptz NOT NULL,
    until    timestamptz NOT NULL
);

-- +goose Down

-- An older binary has no poller. Its sweep wakes each workflow when its poll is due.
LOCK TABLE operations, polls IN SHARE ROW EXCLUSIVE MODE;
UPDATE operations o SET version = version + 1, due_at = least(o.due_at, p.due_at)
FROM polls p WHERE p.operation_id = o.id AND NOT p.only_wakes AND o.review_reason <> 'halted';
DROP TABLE polls, poller_lease;
