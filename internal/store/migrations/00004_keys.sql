-- +goose Up

ALTER TABLE api_keys ADD COLUMN revoked_at timestamptz;
CREATE INDEX api_keys_by_tenant ON api_keys (tenant_id);

-- The few answers that hold a secret, which a change of master key must find.
CREATE INDEX idempotency_keys_sealed ON idempotency_keys (object_id) WHERE starts_with(object_id, 'whe_');
