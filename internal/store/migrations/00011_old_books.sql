-- +goose Up

-- This reads every operation, so it is apart from the migration before it, which stops writes for a moment.
INSERT INTO unbooked_operations (tenant_id, operation_id)
SELECT tenant_id, id FROM operations
WHERE kind IN ('charge', 'refund', 'payout') AND status IN ('succeeded', 'reversed', 'uncertain') ORDER BY id;

-- +goose Down

DELETE FROM unbooked_operations;
